"""The tree's questions, put to the editor: as a form if it has those, or else as a permission request."""

import asyncio
from collections.abc import Callable

from acpmux_actors.cli.editor import updates
from acpmux_actors.cli.editor.stdio import EditorConnection
from acpmux_actors.client import Refusal
from acpmux_actors.client.asynchronous import AsyncClient
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol.acp import dig
from acpmux_actors.view import asks
from acpmux_actors.view.asks import Question
from acpmux_actors.view.document import fenced
from acpmux_actors.view.swarm import Need
from acpmux_actors.view.text import harmless, one_line, parts

_TYPE, _DECLINE = "type an answer", "decline to answer"


class QuestionRelay:
    """`on_left` hears of a question that was put aside, and whether the person wants to type the answer."""

    def __init__(
        self,
        editor: EditorConnection,
        known_as: str,
        client: AsyncClient,
        shown: updates.ThreadUpdates,
        in_order: asyncio.Lock,
        on_left: Callable[[bool], None],
    ) -> None:
        self._editor, self._known_as, self._client, self._shown = editor, known_as, client, shown
        self._in_order, self._on_left = in_order, on_left
        self._open: dict[str, asyncio.Task[None]] = {}  # by questionId
        self._left: set[str] = set()
        self._typing: Question | None = None  # the next message answers it

    @property
    def is_asking(self) -> bool:
        return bool(self._open.keys() - self._left)

    def show(self, questions: list[Question]) -> bool:
        """Takes all that are open. Returns whether any has closed."""
        closed = self._open.keys() - {question.question_id for question in questions}
        for key in closed:
            self._open.pop(key).cancel()
            self._shown.emit(updates.tool_progress(key, "completed"))
        self._left -= closed
        if self._typing and self._typing.question_id in closed:
            self._typing = None
        for question in questions:
            if question.question_id not in self._open:
                self._shown.emit(_call(question))
                self._open[question.question_id] = asyncio.create_task(self._relay(question))
        return bool(closed)

    async def take_typed(self, blocks: list[Json]) -> bool:
        """Whether this message was an answer. If it is refused, the next one is taken for it."""
        if question := self._typing:
            text = "".join(str(block.get("text") or block.get("uri") or "") for block in blocks)
            await self._client.answer(question.session_id, text, question.question_id)
            self._typing = None
        return bool(question)

    async def _relay(self, question: Question) -> None:
        trouble = ""
        try:
            if await (self._by_form if self._editor.has_forms else self._by_request)(question):
                return
        except Refusal as refusal:
            if refusal.reason == "question.not_found":
                return
            trouble = refusal.message
        async with self._in_order:  # after the editor's cancel, if that is why
            self._leave(question, trouble)

    def _leave(self, question: Question, trouble: str) -> None:
        self._left.add(question.question_id)
        if is_for_typing := self._typing is question:
            self._shown.notice(f"Your next message here is your answer to `{question.name}`.")
        else:
            self._shown.notice(f"The question stays open. {Need.of_question(question).remedy}", trouble)
        self._on_left(is_for_typing)

    async def _by_form(self, question: Question) -> bool:
        schema = {"type": "object", "properties": _fields(question)}
        form = {"mode": "form", "message": f"{question.name} asks: {harmless(question.text)}"}
        params = {"sessionId": self._known_as, "toolCallId": question.question_id, "requestedSchema": schema}
        result = await self._editor.request("elicitation/create", form | params)
        text = _filled_in(question, result) if result.get("action") == "accept" else None
        if not text and result.get("action") != "decline":
            return False
        await self._client.answer(question.session_id, text, question.question_id)
        return True

    async def _by_request(self, question: Question) -> bool:
        labels = {key: each.label for key, each in asks.choices(question).items()}
        typing = {} if question.only_options and question.takes == "one" else {_TYPE: _TYPE.capitalize()}
        options = [
            {
                "optionId": key,
                "name": one_line(name),
                "kind": "reject_once" if key == _DECLINE else "allow_once",
            }
            for key, name in (labels | typing | {_DECLINE: _DECLINE.capitalize()}).items()
        ]
        call = _call(question)
        del call["sessionUpdate"]
        chosen = str((await self._editor.ask(self._known_as, call, options)).get("optionId"))
        if chosen == _TYPE:
            self._typing = question
        if chosen not in (*labels, _DECLINE):
            return False
        await self._client.answer(
            question.session_id, chosen if chosen in labels else None, question.question_id
        )
        return True


def _call(question: Question) -> Json:
    text = "".join(parts(span)[0] for span in asks.of_question(question)).rstrip()
    return updates.tool_call(question.question_id, f"{question.name} asks you", "pending", fenced(text))


def _fields(question: Question) -> Json:
    options = [
        {"const": key, "title": one_line(each.label), "description": one_line(each.description)}
        for key, each in asks.choices(question).items()
    ]
    one, several = {"type": "string", "oneOf": options}, {"type": "array", "items": {"anyOf": options}}
    choice = {"choice": {"title": "Answer", **(several if question.takes == "several" else one)}}
    words = {"words": {"type": "string", "title": "In your own words" if options else "Answer"}}
    return (choice if options else {}) | ({} if question.only_options else words)


def _filled_in(question: Question, result: Json) -> str:
    choice, words = dig(result, "content", "choice"), str(dig(result, "content", "words") or "").strip()
    keys = [str(each) for each in (choice if isinstance(choice, list) else [choice]) if each]
    labels = {key: each.label for key, each in asks.choices(question).items()}
    return ", ".join([*(labels.get(key, key) for key in keys), words] if words else keys)
