"""What is put to the editor as a permission request: the tree's requests, and consent to create it."""

import asyncio
import os
from contextlib import suppress

from acpmux_actors.cli.editor import updates
from acpmux_actors.cli.editor.stdio import EditorConnection
from acpmux_actors.client import Refusal
from acpmux_actors.client.asynchronous import AsyncClient
from acpmux_actors.client.results import PendingPermission
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.view import asks
from acpmux_actors.view.consent import Consent
from acpmux_actors.view.document import fenced
from acpmux_actors.view.text import harmless, one_line


async def ask_consent(editor: EditorConnection, known_as: str, consent: Consent) -> str | None:
    """The key of the answer, or None if the person declines."""
    call_id = f"consent {os.urandom(4).hex()}"
    call = updates.tool_call(call_id, consent.question, "pending", fenced(consent.listing))
    editor.update(known_as, call)
    del call["sessionUpdate"]
    options = [
        {"optionId": key, "name": words, "kind": "reject_once" if key == "n" else "allow_once"}
        for key, words in consent.answers.items()
    ]
    chosen = (await editor.ask(known_as, call, options)).get("optionId")
    answer = next((key for key in consent.answers if key == chosen != "n"), None)
    editor.update(known_as, updates.tool_progress(call_id, "completed" if answer else "failed"))
    return answer


class PermissionRelay:
    def __init__(
        self, editor: EditorConnection, known_as: str, client: AsyncClient, shown: updates.ThreadUpdates
    ):
        self._editor, self._known_as, self._client, self._shown = editor, known_as, client, shown
        self._open: dict[str, tuple[PendingPermission, asyncio.Task[None]]] = {}  # by permissionId

    def ask(self, requests: list[PendingPermission]) -> None:
        for request in requests:
            if request.permission_id not in self._open:
                call = request.tool_call
                if request.command:  # a title may say less, and none says where it runs
                    where = f" (in {one_line(request.directory)})" if request.directory else ""
                    call = call | {"title": harmless(request.command) + where}
                if request.name != self._shown.top:
                    # The editor has not seen this call, and its id is unique only within the asker's session.
                    title = f"{request.name}: {call['title'] if request.command else asks.subject(request)}"
                    call = call | {"toolCallId": request.permission_id, "title": title, "status": "pending"}
                    self._shown.emit(call | {"sessionUpdate": "tool_call"})
                self._open[request.permission_id] = request, asyncio.create_task(self._relay(request, call))

    async def _relay(self, request: PendingPermission, call: Json) -> None:
        options, for_tree = request.options, f"tree {request.permission_id}"
        if request.rules:
            name = f"Allow in the whole tree: {asks.rules(request.rules)}"
            options = [*options, {"optionId": for_tree, "name": name, "kind": "allow_always"}]
        outcome = await self._editor.ask(self._known_as, call, options)
        if outcome.get("outcome") == "cancelled":
            with suppress(Refusal):  # as a rule, the editor's cancel has closed it
                await self._client.deny(request.session_id, request.permission_id)
            return
        try:
            if not isinstance(option_id := outcome.get("optionId"), str):
                raise Refusal("params.invalid", "The editor chose no option.")
            if option_id == for_tree:
                await self._client.allow(request.session_id, request.permission_id, tree=True)
            else:
                await self._client.respond(request.session_id, request.permission_id, option_id)
        except Refusal as refusal:
            if refusal.reason != "permission.not_found":
                advice = f"`{request.name}` still waits for a permission. See `acpmux pending`."
                self._shown.notice(advice, refusal.message)

    def decided(self, permission_id: str, option_id: str | None) -> None:
        if permission_id in self._open:
            request, asking = self._open.pop(permission_id)
            asking.cancel()
            if request.name != self._shown.top:
                kinds = {option["optionId"]: option["kind"] for option in request.options}
                status = "completed" if kinds.get(option_id, "").startswith("allow") else "failed"
                self._shown.emit(updates.tool_progress(permission_id, status))

    def withdraw(self, session_id: str | None = None) -> None:
        """That session's requests, or all."""
        for permission_id, (request, _) in list(self._open.items()):
            if session_id in (None, request.session_id):
                self.decided(permission_id, None)
