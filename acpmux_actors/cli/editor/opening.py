"""A thread whose session cannot be created until the person has agreed to something.

An editor takes a permission request only for a session that it knows. So it gets the session's future name
as the thread's id, and the question with the first prompt.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable

from acpmux_actors.cli.editor import updates
from acpmux_actors.cli.editor.stdio import Editor
from acpmux_actors.cli.text.consent import DIRTY, Consent
from acpmux_actors.client import Record, Refusal
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol.acp import dig


class Unopened:
    def __init__(self, method: str, params: Json, consent: Consent) -> None:
        self.method, self.params, self._consent = method, params, consent
        self._options: Json = params["_meta"]["acpmux"]
        name = self._options.setdefault("name", f"thread-{os.urandom(3).hex()}")
        self.name: str = "/".join(filter(None, [self._options.get("parent"), name]))

    async def open(self, editor: Editor, call: Callable[[str, Json], Awaitable[Record]]) -> Record | None:
        """The daemon's answer, or None if the person declines."""
        while answer := await self._ask(editor):
            if self._consent.reason == DIRTY:
                self._options["withChanges"] = answer == "y"
            else:
                await call("_acpmux/trust", {"directory": self._consent.directory})
            try:
                return await call(self.method, self.params)
            except Refusal as refusal:
                if not (consent := Consent.asked_by(refusal)):
                    raise
                self._consent = consent
        return None

    async def _ask(self, editor: Editor) -> str | None:
        consent, call_id = self._consent, f"consent {os.urandom(4).hex()}"
        call = updates.tool_call(
            call_id, consent.question, "pending", updates.fenced("\n".join(consent.listing))
        )
        editor.update(self.name, dict(call))
        del call["sessionUpdate"]
        options = [
            {"optionId": key, "name": words, "kind": "reject_once" if key == "n" else "allow_once"}
            for key, words in consent.answers.items()
        ]
        answered: asyncio.Future[Json] = asyncio.Future()
        params = {"sessionId": self.name, "toolCall": call, "options": options}
        editor.ask("session/request_permission", params, answered.set_result)
        answer = dig(await answered, "outcome", "optionId")
        is_agreed = answer != "n" and answer in [*consent.answers]
        editor.update(self.name, updates.tool_progress(call_id, "completed" if is_agreed else "failed"))
        return str(answer) if is_agreed else None
