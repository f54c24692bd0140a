"""Agents' questions for the person, by our tool or by their own.

While an agent's own request is open, the answer goes there. Otherwise it is the person's mail.
"""

import re
from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta

from acpmux_actors.actors import hooks
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.actors.session.actor import HANDLERS
from acpmux_actors.actors.session.agent.agent_input import REQUESTS
from acpmux_actors.actors.session.context import Context
from acpmux_actors.core import questions
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Mail
from acpmux_actors.core.mailbox import check_text_size
from acpmux_actors.core.questions import Option, Question
from acpmux_actors.core.report import quoted
from acpmux_actors.core.state import SessionState
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import acp, events, jsonrpc, wire
from acpmux_actors.protocol.tools import Arguments

Text = Annotated[str, Meta(pattern=r"\S", max_length=questions.TEXT_CHARS)]


class Ask(m.Message, frozen=True):
    question: Question


class Reply(m.Message, frozen=True):
    question_id: str
    text: str | None


class AskPerson(Arguments):
    """Ask the person what only they can decide. A question in your final message alerts nobody. They may be
    away for hours: go on with what you can, then end your turn. The answer comes as mail."""

    question: Text
    options: Annotated[list[Text], Meta(max_length=questions.MOST_OPTIONS)] | None = None


@operation(tool="AskPerson", who="known")
def ask_person(call: Call, params: AskPerson) -> Json:
    options = [Option(label) for label in params.options or ()]
    question = Question(text=params.question, options=options, at=call.runtime.now)
    return {"questionId": call.ask(call.caller.id or "", Ask(question))}


class Choice(wire.Open):
    label: str
    description: str


class OpenQuestion(wire.Open):
    session_id: str
    name: str
    question_id: str
    text: str
    options: list[Choice]
    takes: Literal["text", "one", "several"]  # several are separated by commas
    only_options: bool
    blocks: bool  # its turn waits for the answer
    at: int


def listing(states: Iterable[SessionState]) -> list[OpenQuestion]:
    found = [
        OpenQuestion(
            state.id,
            state.name,
            question_id,
            each.text,
            [Choice(option.label, option.description) for option in each.options],
            each.takes,
            bool(each.options and each.field and not each.field.note),
            each.blocks,
            each.at,
        )
        for state in states
        for question_id, each in state.questions.items()
    ]
    return sorted(found, key=lambda question: question.at)


class AnswerQuestion(wire.Target):
    """By default to the oldest question. `text` is words, or an option's label or number. Null declines."""

    text: Annotated[str, Meta(pattern=r"\S")] | None
    question_id: str | None = None


class AnswerGiven(wire.Open):
    question_id: str
    question: str
    answer: str | None  # with an option's label in place of its number


@operation("_acpmux/answer")
def answer(call: Call, params: AnswerQuestion) -> AnswerGiven:
    call.begin_work(needs_settings=False)
    check_text_size(params.text or "")
    state = call.find(params.session_id)
    question_id = params.question_id or next(iter(state.questions), "")
    if question_id not in state.questions:
        advice = f"{state.name} has no open question{f' {question_id[:80]!r}' * bool(question_id)}."
        raise Refusal("question.not_found", f"{advice} `acpmux pending` lists them.")
    call.lend_environment(state.name)
    given = call.ask(state.id, Reply(question_id, params.text))
    return AnswerGiven(question_id, state.questions[question_id].text, given)


# The session's part


def ask(ctx: Context, message: Ask) -> str:
    state, question = ctx.state, message.question
    asked = (key for key, each in state.questions.items() if each.text == question.text and not each.field)
    if not question.field and (question_id := next(asked, None)):
        return question_id
    _check_room(state, 1)
    state.questions[question_id := ctx.runtime.new_id("q")] = question
    labels = [option.label for option in question.options]
    ctx.log("question_asked", events.QuestionAsked(question_id, question.text, labels))
    ctx.notify("needs_person", questionId=question_id, title=question.text, options=labels)
    return question_id


def _check_room(state: SessionState, count: int) -> None:
    if len(state.questions) + count > questions.MOST_OPEN:
        advice = (
            f"A session has at most {questions.MOST_OPEN} open questions. End your turn, and wait for "
            "answers."
        )
        raise Refusal("question.too_many", advice)


def elicit(ctx: Context, request: jsonrpc.RpcMessage) -> None:
    params, turn, request_id = acp.loose(request.params), ctx.state.turn, bytes(request.id)
    schema = params.get("requestedSchema")
    if params.get("mode", "form") != "form" or not isinstance(schema, dict) or (turn and turn.cancelled):
        return _respond(ctx, request_id, "cancel")
    asked = questions.of_form(request_id, str(params.get("message") or ""), schema, ctx.runtime.now)
    try:
        _check_room(ctx.state, len(asked))
    except Refusal as refusal:
        return ctx.write(jsonrpc.response(request_id, refusal))
    if goes_on := ctx.preset.goes_on_asking(params):  # only mail may start a turn, since that takes a slot
        ctx.write(jsonrpc.response(request_id, Refusal("question.by_mail", "The answer will come as mail.")))
    for question in asked:
        question.field, question.blocks = None if goes_on else question.field, bool(turn) and not goes_on
        ask(ctx, Ask(question))
    return None


def reply(ctx: Context, message: Reply) -> str | None:
    state, text = ctx.state, message.text
    question = state.questions[message.question_id]
    given = text and questions.in_words(question, text)
    if field := question.field:
        if text:
            questions.filled_in(question, text)
            state.answered.append((question, text))
        if len(_questions_of(state, field.request_id)) == 1:
            parts = (questions.filled_in(*each) for each in _take_answers(state, field.request_id))
            filled = {name: value for part in parts for name, value in part.items()}
            is_accepted = filled.pop("") if "" in filled else bool(filled)
            _respond(ctx, field.request_id, "accept" if is_accepted else "decline", filled)
        ctx.tell_tree(m.PersonActed())
    else:
        _mail(ctx, question, text or "I will not answer that. Decide for yourself.")
    _close(ctx, message.question_id, given, "person")
    return given


def _mail(ctx: Context, question: Question, text: str) -> None:
    is_option = questions.chosen(question, text)
    answer = _inert(questions.in_words(question, text)) if is_option else text
    said = f"You asked: {_inert(quoted(question.text, 500))}\nMy answer: {answer}"
    ctx.runtime.tell(
        ctx.state.id, m.Deliver(Mail.of_text(ctx.runtime.new_id("answer"), said, None, steer=True))
    )


def _inert(words: str) -> str:
    """The agent's words go in the person's mail, from which agents take files and commands."""
    return re.sub(r"[@$]", lambda sign: sign[0] + "\N{ZERO WIDTH SPACE}", words)


def _take_answers(state: SessionState, request_id: bytes) -> list[tuple[Question, str]]:
    taken = [each for each in state.answered if each[0].field and each[0].field.request_id == request_id]
    state.answered = [each for each in state.answered if each not in taken]
    return taken


def _questions_of(state: SessionState, request_id: bytes | None) -> list[str]:
    """Of one request of the agent's, or of them all."""
    fields = {key: each.field for key, each in state.questions.items() if each.field}
    return [key for key, field in fields.items() if request_id in (None, field.request_id)]


def _close(ctx: Context, question_id: str, answer: str | None, by: str) -> None:
    del ctx.state.questions[question_id]
    ctx.log("question_closed", events.QuestionClosed(question_id, by, answer))
    if ctx.state.turn:
        ctx.turn.active_at = ctx.runtime.now


def _respond(ctx: Context, request_id: bytes, action: str, content: Json | None = None) -> None:
    result = {"action": action} | ({"content": content} if action == "accept" else {})
    ctx.write(jsonrpc.response(request_id, result))


@hooks.requests_ended
def end_requests(ctx: Context, request_id: bytes | None) -> None:
    """A question that the turn waited for goes with a cancel. Any other stays, to be answered by mail."""
    state, ended = ctx.state, set()
    for question_id in _questions_of(state, request_id):
        question = state.questions[question_id]
        assert question.field
        ended.add(question.field.request_id)
        if question.blocks and state.turn and state.turn.cancelled:
            _close(ctx, question_id, None, "cancel")
        question.field, question.blocks = None, False
    for each in sorted(ended):
        if state.process:
            _respond(ctx, each, "cancel")
        for question, text in _take_answers(state, each):
            _mail(ctx, question, text)


HANDLERS.update({Ask: ask, Reply: reply})
REQUESTS["elicitation/create"] = elicit
