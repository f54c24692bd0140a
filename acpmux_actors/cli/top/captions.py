"""The lines around the list and the transcript: totals, a tree's slots, a session's facts."""

from collections import Counter

from rich.text import Text

from acpmux_actors.cli.top import cells, look
from acpmux_actors.cli.top.outline import Outline
from acpmux_actors.client.results import Summary, Tasks
from acpmux_actors.view import board, spending, words
from acpmux_actors.view.swarm import Need, SwarmState, Unshown, Unstarted
from acpmux_actors.view.text import Span, count, duration, one_line, parts
from acpmux_actors.view.transcript import PlanStep, plan_progress

WIDEST_GAUGE = 12
_STATUSES = dict.fromkeys([*words.TROUBLES, *words.STATUSES.values(), *words.TASK_STATUSES.values()])
# Each key, its word in the bottom line, and its line in the help.
_KEYS = [
    ("↑ ↓ ← →", "", "select a session; fold or unfold its descendants"),
    ("a", "", "go through what needs you"),
    ("n", "", "select the next that has failed, is blocked or asks"),
    ("tab", "Read", "scroll the other pane, and show it if it is hidden"),
    ("d", "Diff", "show its diff there, or its transcript again"),
    ("w", "Tasks", "show its tree's tasks there"),
    ("m", "Message", "message it, for its next turn"),
    ("s", "Steer", "steer its running turn"),
    ("r", "Resume", "resume it, or else its descendants"),
    ("x", "Cancel", "cancel and pause it, or its whole subtree"),
    ("o", "Output", "unfold or fold long output"),
    ("b", "Mail", "open its mailbox, to Send now or delete"),
    ("t", "Cap", "set its turn cap"),
    ("c", "Slots", "set its tree's capacity"),
    ("/", "Find", "find by name; esc lists all again"),
    ("i", "Hide idle", "hide the idle"),
    ("z", "Zoom", "give the other pane the whole screen"),
    ("q", "", "quit; the agents go on"),
]


def totals(swarm: SwarmState, filters: Text) -> Text:
    """Trouble comes first, so that a narrow screen has it."""
    tasks = (Unstarted(task.name, task) for each in swarm.unstarted.values() for task in each if task.reason)
    listed: list[Summary | Unstarted] = [*swarm.summaries.values(), *tasks]
    counts = Counter(swarm.shown_status(each).label for each in listed)
    styles = {each.label: each.style for each in reversed(_STATUSES)}
    labels = dict.fromkeys(
        each.label for each in _STATUSES if counts[each.label] and styles[each.label] != "dim"
    )
    facts = {label: (words.tally(counts[label], label), styles[label]) for label in labels}
    troubles = look.dotted(*(facts.pop(each.label, "") for each in words.TROUBLES))
    quiet = "all quiet" if counts and swarm.is_quiet else ""
    rest = look.dotted((count(len(swarm.summaries), "session"), "dim"), (quiet, "dim"), *facts.values())
    hint: list[Span] = [("  n", "cyan"), (" Next", "dim"), ("  │  ", "faint")]
    return look.text(("acpmux  ", "bold"), *troubles, *hint * bool(troubles)) + (filters or look.text(*rest))


def banner(needs: list[Need]) -> Text:
    many = f" ({len(needs):,} open)" if len(needs) > 1 else ""
    return look.text((f"▲ Press a for what needs you{many}. ", "bold"), needs[0].line) if needs else Text()


def tree(root: str, swarm: SwarmState, now: int, is_brief: bool) -> Text:
    """Its slots, then any tasks, then any result and its check."""
    summary, work = swarm.trees[root][0], list[Span]()
    if tasks := swarm.boards.get(root):
        lines = [look.dotted(board.counts(tasks)), look.dotted(*_result(tasks, now))]
        if is_brief:
            check = (board.checking(tasks, now), "cyan") if tasks.checking else board.verdict(tasks)
            lines = [look.dotted(board.progress(tasks), check if tasks.branch else "")]
        for line in lines:
            work += ["\n", *line] * bool(line)
    (active, capacity, _), (slots, *spent) = swarm.slots(summary), swarm.tree_facts(summary)
    width = min(capacity, WIDEST_GAUGE)
    filled = min(width, -(-active * width // capacity))
    gauge: list[Span] = [("■" * filled, "green"), ("□" * (width - filled), "faint"), " "]
    if is_brief and summary.tree:
        spent = [spending.cost_in_words(summary.tree.spent), *spent[1:]]
    facts = look.dotted(slots, *((fact, "dim") for fact in spent))
    return look.text((f"{root} ", "bold"), *gauge, *facts, *work)


def _result(tasks: Tasks, now: int) -> list[Span]:
    """A running check comes first, so that a narrow screen has it."""
    running = board.checking(tasks, now)
    return sorted(board.result_lines(tasks, now), key=lambda line: parts(line)[0] != running)


def unstarted(entry: Unstarted | Unshown, swarm: SwarmState) -> Text:
    if isinstance(entry, Unshown):
        return look.text((board.more(entry.number, entry.name), "dim"))
    state = look.dotted(words.TASK_STATUSES[entry.task.state].badge, swarm.detail(entry.task))
    return look.text(
        *state, (f"\nIt has no session yet. To drop it: `acpmux task cancel {entry.name}`", "dim")
    )


def legend() -> list[Span]:
    rows = [((key, "cyan"), does) for key, _, does in _KEYS] + [(("", ""), "")]
    rows += [(each.badge, each.meaning) for each in _STATUSES if each.meaning]
    rows.append((("3 held", "yellow"), "past the turn cap, agents' mail waits for the next turn"))
    return [span for (sign, style), meaning in rows for span in ((f"{sign:<14}", style), f"{meaning}\n")]


def keys(width: int, can_resume: bool, is_zoomed: bool) -> Text:
    """As many as fit."""
    pairs = [(key, word) for key, word, _ in _KEYS if word and (can_resume or key != "r")]
    pairs[0] = ("tab", "Sessions") if is_zoomed else pairs[0]
    always = [("?", "Help"), ("q", "Quit")]
    while pairs and len(look.keys(*pairs, *always).plain.rstrip()) > width:
        pairs.pop()
    return look.keys(*pairs, *always)


def pane_title(name: str, shown: str) -> Text:
    tabs = ((each, "cyan" if each == shown else "dim") for each in ("transcript", "diff", "tasks"))
    return look.text((name, "bold"), "  ", *look.dotted(*tabs)) if name else look.text()


def filters(outline: Outline) -> Text:
    active = look.dotted(
        (outline.search and f"names with “{one_line(outline.search)}”", "yellow"),
        ("idle hidden" if outline.hides_idle else "", "yellow"),
    )
    return look.text(*active, (" · esc lists all", "dim")) if active else look.text()


def session(summary: Summary, swarm: SwarmState, now: int, plan: list[PlanStep]) -> Text:
    """Its state, then anything that explains why it is not getting on."""
    label, style = swarm.shown_status(summary).badge
    turn, cap = summary.turn, summary.effective_turn_cap_ms
    age = f" {duration(now - turn.started_at)}" if turn else ""
    is_past = turn and cap and now - turn.started_at >= cap
    facts = look.dotted(
        (label + age, style),
        (
            f"{'past its ' if is_past else ''}cap {cells.short_cap(cap)}" if cap else "",
            "red" if is_past else "dim",
        ),
        cells.silence(summary, now),
        ((summary.queued and f"mail {words.mail(summary)}") or "", "yellow" if summary.held else ""),
        (words.harness(summary), "dim"),
        (words.mode(summary), "dim"),
        (spending.usage(summary.usage), "dim"),
        (words.changes(summary), "dim"),
        (one_line(summary.branch or ""), "dim"),
        (one_line(f"on {summary.host}") if summary.host else "", "dim"),
    )
    reasons = [cells.pause(summary), _obstacle(summary, swarm.tree_of(summary), now)]
    if (task := swarm.resting_task(summary)) and task.state in ("failed", "blocked"):
        reasons = [swarm.detail(task), (board.remedy(task), "dim")]
    reasons += [(plan_progress(plan), "cyan")] * bool(plan and turn)
    return look.text(*facts, *(span for reason in reasons if reason for span in ("\n", reason)))


def _obstacle(summary: Summary, members: list[Summary], now: int) -> Span:
    if summary.paused:
        return words.how_to_resume(summary), "dim"
    if summary.status == "waits_for_slot":
        holders = ", ".join(each.name.partition("/")[2] for each in members[1:] if each.holds_slot)
        return f"the slots are held by {holders}", "yellow"
    if summary.retry_at:
        return (
            f"retry in {duration(summary.retry_at - now)}: {one_line(summary.last_error or '')}",
            "red",
        )
    if summary.turn and summary.turn_cap_noticed == summary.turn.turn_id:
        return "told to end its turn; its digest comes next", "yellow"
    return ""
