"""A session's events one at a time, as what was said and done. `entries` makes a transcript of them."""

from typing import Any, Literal, NamedTuple

from acpmux_actors.client.exchange import reply_text
from acpmux_actors.client.results import Event
from acpmux_actors.view import board, tool_calls, words
from acpmux_actors.view.text import Span, clip, duration, indent, one_line, some
from acpmux_actors.view.tool_runs import ToolRun

LAST_WORDS = 120  # characters of a failed call's last line
_FAILURES = ("start_failed", "stalled", "agent_exited")
_MAIL_LABELS = {"steer": ", steered", "possibleRepeat": ", possibly a repeat"}
_PLAN_SIGNS = {"completed": ("✓", "dim"), "in_progress": ("▸", "bold"), "cancelled": ("✗", "dim")}
_TROUBLE = {
    "paused": ("paused", "yellow"),
    "start_failed": ("could not start", "red"),
    "stalled": ("stalled", "yellow"),
    "handed_over": ("handed over", "yellow"),
    "context_lost": ("lost its context", "yellow"),
    "worktree_replaced": ("lost its worktree", "yellow"),
    "agent_exited": ("agent exited", "red"),
}


class Passage(NamedTuple):
    """A `tool` is a call's start or its failure. Any other change to a call is `progress`, with no text."""

    kind: Literal["speech", "mail", "tool", "progress", "request", "plan", "step", "landing"]
    at: int
    text: str  # the agent's speech as it came, or else one harmless line
    style: str = ""
    body: tuple[Span, ...] = ()  # the text of mail, or else harmless lines that end in a newline
    subject: str = ""  # of news of the tree's work: the task or check that the text is about
    more: tuple[Span, ...] = ()  # further lines, for whoever asks to see all
    run: ToolRun | None = None  # the call that it is about, which later events change
    is_failure: bool = False


class PlanStep(NamedTuple):
    text: str
    status: str  # ACP's: pending, in_progress or completed


def plan_progress(plan: list[PlanStep]) -> str:
    done = sum(step.status == "completed" for step in plan)
    now = next((f", now: {step.text}" for step in plan if step.status == "in_progress"), "")
    return f"plan: {done:,} of {len(plan):,} done{now}" if plan else ""


def provenance(event: Event) -> dict[str, Any]:
    """Empty for the person's mail."""
    return event.msg.get("_meta", {}).get("provenance") or {}


class LogReader:
    """Reads one session's events, in order."""

    def __init__(self, cwd: str = "") -> None:
        self.runs: dict[str, ToolRun] = {}  # the open tool calls, by id
        self.plan: list[PlanStep] = []
        self.cwd = cwd
        self._requests: dict[str, tuple[ToolRun, list[str]]] = {}  # each with the options that allow it
        self._message: list[str] = []
        self._is_broken_off = False
        self._landed: set[str] = set()  # whose being done is no more news

    @property
    def message(self) -> str:
        """The agent's latest: a tool call ends one, and the next words begin another."""
        return "".join(self._message)

    def read(self, event: Event) -> Passage | None:
        """None for book-keeping."""
        if said := reply_text(event):
            if self._is_broken_off and said.strip():
                self._message, self._is_broken_off = [], False
            self._message.append(said)
            return Passage("speech", event.at, said)
        msg = event.msg
        match event.kind:
            case "session_update" if msg.get("sessionUpdate") in ("tool_call", "tool_call_update"):
                self._is_broken_off |= msg["sessionUpdate"] == "tool_call"
                return self._tool_news(msg, event.at)
            case "session_update" if msg.get("sessionUpdate") == "plan":
                return self._plan_news(msg.get("entries"), event.at)
            case "user_message":
                source = provenance(event)
                if source.get("kind") == "briefing":
                    return Passage("mail", event.at, "briefed by acpmux", "dim")
                labels = "".join(label for flag, label in _MAIL_LABELS.items() if msg.get(flag))
                heading = f"from {words.sender(source.get('kind'), source.get('from'))}{labels}"
                return Passage("mail", event.at, heading, "cyan", (msg.get("text") or "",))
            case "permission_request":
                run = self.runs.setdefault(str(msg.tool_call.get("toolCallId")), ToolRun(event.at, self.cwd))
                was_named = run.is_named
                run.ask(msg.tool_call, msg.get("command"), msg.get("directory"))
                allowing = [each["optionId"] for each in msg.options if each["kind"].startswith("allow")]
                self._requests[msg.permission_id] = run, allowing
                return _run_news(run, event.at, is_start=not was_named)
            case "permission_decision" if msg.permission_id in self._requests:
                run, allowing = self._requests.pop(msg.permission_id)
                run.decide(msg.by, msg.get("optionId") in allowing, event.at)
                return _run_news(run, event.at) if run.ended_at is None else None
            case "question_asked":
                options = tuple(f"  - {one_line(label)}\n" for label in msg.options)
                return Passage("request", event.at, f"asks you: {one_line(msg.text)}", "yellow", options)
            case "turn_result":
                while self.runs:
                    self.runs.popitem()[1].abandon(event.at)
                self._is_broken_off = True
            case "landed":
                self._landed.add(msg.name)
            case "task_moved" if msg.state == "done" and msg.name in self._landed:
                return None
        if not (step := _step(event)):
            return _work_news(event)
        is_failure = event.kind in _FAILURES or msg.get("outcome") == "errored"
        return Passage("step", event.at, *step, is_failure=is_failure)

    def _tool_news(self, update: dict[str, Any], at: int) -> Passage | None:
        key = str(update.get("toolCallId"))
        run = self.runs[key] = self.runs.get(key) or ToolRun(at, self.cwd)
        was_named = run.is_named
        run.take(update, at)
        if run.ended_at is not None:
            del self.runs[key]
        todos = tool_calls.within(run.call, "rawInput", "todos")  # OpenCode's plan is only a tool call
        if todos and not was_named and run.state in ("running", "done"):
            run.is_named = False
            return self._plan_news(todos, at)
        return _run_news(run, at, is_start=not was_named) if run.is_named else None

    def _plan_news(self, entries: object, at: int) -> Passage | None:
        """Its steps are listed when they are new, and not for each that is done."""
        before, self.plan = (
            self.plan,
            [
                PlanStep(one_line(each.get("content")), str(each.get("status")))
                for each in tool_calls.objects(entries)
            ],
        )
        if not self.plan or self.plan == before:
            return None
        signs = (_PLAN_SIGNS.get(step.status, ("·", "")) for step in self.plan)
        steps = tuple(
            (f"  {sign} {step.text}\n", style) for (sign, style), step in zip(signs, self.plan, strict=True)
        )
        if [step.text for step in self.plan] == [step.text for step in before]:
            return Passage("plan", at, plan_progress(self.plan), "cyan", more=steps)
        return Passage("plan", at, "plan", "cyan", steps)


def _run_news(run: ToolRun, at: int, is_start: bool = False) -> Passage:
    if run.ended_at is not None and run.state != "done":
        sign, style = run.sign
        said = "".join(f": {clip(one_line(line), LAST_WORDS)}" for line in run.output[-1:])
        text = f"{sign} {run.label}  {run.outcome}{said * (run.state == 'failed')}"
        return Passage("tool", at, text, style, run=run)
    if is_start:
        return Passage("tool", at, f"• {run.label}", "dim", run=run)
    return Passage("progress", at, "", run=run)


def _work_news(event: Event) -> Passage | None:
    """What a root's log says of the tree's tasks and their landing."""
    msg = event.msg

    def news(subject: str, text: str, style: str, *body: Span) -> Passage:
        return Passage("landing", event.at, text, style, body, one_line(subject))

    match event.kind:
        case "task_moved" if msg.state not in ("waiting", "ready", "running", "landing"):
            reason = board.cause(msg.get("reason"))
            told = news(msg.name, f"{msg.state}: {reason}".removesuffix(": "), board.STATES[msg.state])
            return told._replace(is_failure=msg.state in ("blocked", "failed"))
        case "check_started":
            what = some(board.within_tree(msg.changes), 3) or f"the result, {board.short(msg.commit)}"
            return news(f"check {msg.number}", f"runs on {what}", "dim")
        case "check_finished":
            text = "passes" if msg.passes else "ran out of time" if msg.code is None else "fails"
            text += board.tests(msg.get("testsPassed"), msg.get("testsFailed"))
            style, log = "green" if msg.passes else "" if msg.is_good else "red", one_line(msg.log)
            told = news(f"check {msg.number}", text, style)
            return told._replace(more=((f"  Its output is in {log}\n", "dim"),), is_failure=not msg.passes)
        case "landed":
            lost = [(indent(f"gone or skipped: {some(msg.get('lostTests', []))}", "  ") + "\n", "yellow")]
            text = f"landed{' unjudged' * msg.get('unjudged', False)} as {board.short(msg.commit)}"
            text += f": {board.first_line(msg.summary)}"
            return news(msg.name, text, "green", *lost * bool(msg.get("lostTests")))
        case "sent_back":
            told = news(msg.name, f"sent back: {board.fault(event)}", "yellow")
            whole = indent(msg.reason, tool_calls.MARGIN) + "\n", "quoted"
            return told._replace(more=(whole,), is_failure=True)
        case "landing_note":
            said, _, rest = msg.text.partition("\n")
            return news(
                "landing:", one_line(said), "yellow", *[(indent(rest, "  ") + "\n", "dim")] * bool(rest)
            )
    return None


def _step(event: Event) -> tuple[str, str] | None:
    msg = event.msg
    match event.kind:
        case "turn_started" | "resumed":
            return event.kind.replace("_", " "), "dim"
        case "turn_result":
            text, cause = f"turn {msg.outcome}", msg.get("error") or msg.get("stopReason")
            if cause not in (None, "end_turn", "cancelled"):
                text += f": {one_line(cause)}"
            if msg.get("retryAt"):
                text += f"; retry in {duration(msg.retry_at - event.at)}"
            return text, words.OUTCOME_STYLES[msg.outcome]
        case "question_closed":
            answer = "declined" if msg.get("answer") is None else f"answered: {one_line(msg.answer)}"
            return f"question {answer if msg.by == 'person' else 'cancelled'}", "dim"
        case "steer_withdrawn":
            return f"mail {one_line(msg.prompt_id)} was not taken in this turn", "dim"
        case "offered":
            return f"offers {msg.offer_id}: {one_line(msg.title)}", "yellow"
        case kind if kind in _TROUBLE:
            return f"{_TROUBLE[kind][0]}: {one_line(msg.text)}", _TROUBLE[kind][1]
    return None
