"""A report in words, as the blocks of a document. A span of the style `code` is text that is not acpmux's."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from acpmux_actors.view import board, spending, words
from acpmux_actors.view.document import Block, Grid, Heading, Item, Paragraph, Verbatim, as_markdown
from acpmux_actors.view.report import ChangeSize, CheckOutcome, ResultBranch, Setback, TreeReport, WorkItem
from acpmux_actors.view.text import Line, Span, clip, count, duration, harmless, one_line, unbolded

# Characters for each list, so that the whole stays within the 65,536 of a pull request's body.
TABLE_ROOM, SETBACKS_ROOM, LIST_ROOM = 24_000, 18_000, 3_000
LINE_CHARS, QUOTED_LINES = 160, 16
_STATES: dict[str, Span] = {
    "at_work": ("is still at work", "cyan"),
    "needs_person": ("needs you", "yellow"),
    "failed": ("is not done", "red"),
    "done": ("is done", "green"),
}
_STYLES = {each.label: each.style for each in (*words.STATUSES.values(), *words.TASK_STATUSES.values())}


def blocks(report: TreeReport) -> Iterator[Block]:
    yield Heading([_code(report.name), " ", _STATES[report.state]])
    yield from _overview(report)
    if report.goal.strip():
        yield from (Heading(["Goal"]), _quoted(report.goal))
    yield from _section("Failed or blocked", report, map(_setback, report.setbacks), SETBACKS_ROOM)
    needs = (
        [Item([*_own(f"{head}:"), " ", _code(cause)], [_own(remedy)])] for head, cause, remedy in report.needs
    )
    yield from _section("Needs you", report, needs, LIST_ROOM)
    lost = ([Item([_code(test), *[", with ", _code(by or "")] * bool(by)])] for test, by in report.lost_tests)
    yield from _section("Tests that are gone or skipped", report, lost, LIST_ROOM)
    yield from _section(
        "Flaky tests", report, ([Item([_code(each)])] for each in report.flaky_tests), LIST_ROOM
    )
    yield from _work(report)
    if report.reply.strip():
        yield from (Heading(["Last reply"]), _quoted(report.reply))
    if report.next:
        yield Paragraph(_own(f"Next: {', then '.join(f'`{command}`' for command in report.next)}"))


def _code(text: str) -> Span:
    return clip(one_line(text), LINE_CHARS), "code"


def _own(text: str) -> Line:
    """acpmux's words, with commands in backticks. A name among them was chosen by an agent."""
    line: Line = []
    for number, piece in enumerate(one_line(text).split("`")):
        if number % 2:
            line.append((piece, "code"))
            continue
        for at, word in enumerate(re.split(r"([.,:]?(?: |$))", piece)):
            line += [word if at % 2 or re.fullmatch(r"[A-Za-z']+|[\d,]+", word) else (word, "code")] * bool(
                word
            )
    return line


def _quoted(text: str) -> Verbatim:
    """Its start and its end."""
    lines = [clip(line, 4 * LINE_CHARS) for line in harmless(text).strip().split("\n")]
    if (extra := len(lines) - QUOTED_LINES) > 1:
        lines[4 : 4 + extra] = [f"… {count(extra, 'more line')}"]
    return Verbatim(clip("\n".join(lines), LIST_ROOM))


def _overview(report: TreeReport) -> Iterator[Block]:
    if tally := Counter(each.state for each in report.work[1:]):
        landed = sum(bool(each.commits) for each in report.work[1:])
        states = ", ".join(words.tally(number, state) for state, number in tally.most_common())
        yield Item([("Work: ", "bold"), states, f"; {landed:,} landed" * bool(report.result or landed)])
    if result := report.result:
        size = (
            f": {_size(result.size)}, in {count(result.size.files, 'file')}"
            if result.size and result.size.files
            else ""
        )
        where = [_code(result.branch), " at ", _code(board.short(result.tip))]
        yield Item([("Result: ", "bold"), *where, size + "; merged" * result.is_merged])
        yield _check(result)
    worked = duration(sum(each.worked_ms for each in report.work))
    yield Item([("Time: ", "bold"), f"{duration(report.elapsed_ms)}, with {worked} in turns"])
    cost = filter(None, [spending.cost_in_words(report.usage), spending.counts(report.usage)])
    yield Item([("Cost: ", "bold"), ", for ".join(cost).removeprefix("cost ")])


def _check(result: ResultBranch) -> Item:
    def verdict(run: CheckOutcome | None) -> Span:
        if not run:
            return "has not run", "dim"
        word, style = ("passes", "green") if run.passes else ("fails", "red")
        if run.tests_passed is None:
            return word, style
        tests = count(run.tests_passed + (run.tests_failed or 0), "test")
        return f"{word} ({run.tests_passed:,} of {tests} pass)", style

    if not result.check:
        return Item([("Check: ", "bold"), "none"])
    below: list[Line] = [["Before: ", verdict(result.before)], ["After: ", verdict(result.after)]]
    if result.log and result.after and not result.after.passes:
        below.append(["Its output is in ", (one_line(result.log), "code")])
    return Item([("Check: ", "bold"), _code(result.check)], below)


def _setback(setback: Setback) -> list[Block]:
    made: list[Block] = [
        Paragraph([_code(setback.name), " ", (setback.state, _STYLES.get(setback.state, "yellow")), ":"]),
        _quoted(setback.reason),
    ]
    if setback.sent_back:
        made += [Paragraph(["Its work was last sent back because:"]), _quoted(setback.sent_back)]
    advice = [f"See why with `{setback.inspect}`."] * bool(setback.inspect) + [setback.remedy]
    return [*made, *(Item(_own(each)) for each in advice)]


def _section(
    title: str, report: TreeReport, entries: Iterable[Sequence[Block]], room: int
) -> Iterator[Block]:
    for number, entry in enumerate(listed := list(entries)):
        yield from [Heading([title])] * (not number)
        if (room := room - len(as_markdown(entry))) < 0:
            yield _more(len(listed) - number, report)
            return
        yield from entry


def _more(number: int, report: TreeReport) -> Paragraph:
    return Paragraph(_own(f"And {number:,} more: `acpmux report {report.name} --json`"))


def _work(report: TreeReport) -> Iterator[Block]:
    """What went wrong comes first, then what landed."""
    top, *others = report.work
    others.sort(key=lambda each: (each.state not in ("failed", "blocked"), not each.commits))
    header, rows, room = (
        ["Name", "State", "Changes", "Attempts", "Agent", "Time", "Cost", "Summary"],
        [],
        TABLE_ROOM,
    )
    for each in top, *others:
        row = _row(each, report.name)
        if (room := room - len(as_markdown([Grid([], [row])]))) < 0:
            break
        rows.append(row)
    yield from (Heading(["Work"]), Grid(header, rows))
    yield from [_more(rest, report)] if (rest := len(report.work) - len(rows)) else []


def _row(item: WorkItem, top: str) -> list[Span]:
    state = "landed" if item.state == "done" and item.commits else item.state
    changes = [_size(item.size)] if item.size else []
    changes += [f"{item.uncommitted:,} uncommitted"] * bool(item.uncommitted)
    return [
        _code(item.name.removeprefix(f"{top}/")),
        (state + " unjudged" * item.unjudged, "green" if state == "landed" else _STYLES.get(state, "")),
        ", ".join(changes),
        str(item.attempts or ""),
        _code(item.agent or ""),
        duration(item.worked_ms) if item.worked_ms else "",
        spending.cost(item.usage) if item.usage else "",
        _code(unbolded(board.first_line(item.summary))),
    ]


def _size(size: ChangeSize) -> str:
    return f"+{size.added:,} -{size.removed:,}"
