"""The tree's open permission requests, put to the editor."""

from collections.abc import Container
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from acpmux_actors.cli.editor import updates
from acpmux_actors.cli.editor.stdio import Editor
from acpmux_actors.cli.editor.view import View
from acpmux_actors.cli.text import permission
from acpmux_actors.client import Client, Record, Refusal
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol.acp import dig


class Question(NamedTuple):
    number: int  # of our request to the editor
    request: Record


class Questions:
    def __init__(self, editor: Editor, known_as: str, client: Client, view: View) -> None:
        self._editor, self._known_as, self._client, self._view = editor, known_as, client, view
        self._open: dict[str, Question] = {}  # by permissionId
        self.is_stale = True

    def take(self, event: Record) -> None:
        if event["kind"] == "permission_request":
            self.is_stale = True  # the policy may have answered it already, so the daemon's list decides
        elif event["kind"] == "permission_decision":
            self._close(event["msg"].permission_id, event["msg"].get("optionId"))

    def review(self, members: Container[str]) -> None:
        if not self.is_stale:
            return
        self.is_stale = False
        for request in self._client.pending():
            if request.session_id in members and request.permission_id not in self._open:
                self._ask(request)
        for permission_id, (_, request) in list(self._open.items()):
            if request.session_id not in members:
                self._close(permission_id, None)

    def withdraw_all(self) -> None:
        for permission_id in list(self._open):
            self._editor.withdraw(self._open.pop(permission_id).number)

    def _ask(self, request: Record) -> None:
        tool_call = request.tool_call
        if request.name != self._view.top:
            # The editor has not seen this call, and its id is unique only within the asker's session.
            title = f"{request.name}: {permission.title(tool_call)}"
            tool_call = tool_call | {"toolCallId": request.permission_id, "title": title, "status": "pending"}
            self._view.emit(tool_call | {"sessionUpdate": "tool_call"})
        params = {"sessionId": self._known_as, "toolCall": tool_call, "options": request.options}
        number = self._editor.ask("session/request_permission", params, partial(self._answered, request))
        self._open[request.permission_id] = Question(number, request)

    def _answered(self, request: Record, result: Json) -> None:
        asker, option_id = request.session_id, dig(result, "outcome", "optionId")
        if dig(result, "outcome", "outcome") == "cancelled":
            with suppress(Refusal):  # as a rule, the editor's cancel has closed it
                self._client.deny(asker, request.permission_id)
            return
        try:
            if not isinstance(option_id, str):
                raise Refusal("params.invalid", "The editor chose no option.")
            self._client.respond(asker, request.permission_id, option_id)
        except Refusal as refusal:
            if refusal.reason != "permission.not_found":
                advice = f"`{request.name}` still waits for a permission. See `acpmux pending`."
                self._view.notice(advice, refusal.message)

    def _close(self, permission_id: str, option_id: str | None) -> None:
        if question := self._open.pop(permission_id, None):
            self._editor.withdraw(question.number)
            if question.request.name != self._view.top:
                kinds = {option.option_id: option.kind for option in question.request.options}
                is_allowed = kinds.get(option_id, "").startswith("allow")
                self._view.emit(updates.tool_progress(permission_id, "completed" if is_allowed else "failed"))
