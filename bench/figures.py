"""Every figure: where its number comes from, what it is compared with, and its target."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from bench.rig.lab import Numbers, Sizes
from bench.scenarios import load, neutral, web
from bench.scenarios.disk import disk
from bench.scenarios.endurance import endurance
from bench.scenarios.flood import SENDERS, flood
from bench.scenarios.handover import handover
from bench.scenarios.message import message
from bench.scenarios.queue import CHANGES, queue
from bench.scenarios.retained import retained
from bench.scenarios.tasks import CAPACITY, chain, coordinator


@dataclass(frozen=True)
class Run:
    """A scenario with its arguments. It runs once a round, however many figures read it."""

    scenario: Callable[..., Numbers]
    arguments: tuple[str | int, ...]

    def __str__(self) -> str:
        return " ".join(map(str, [self.scenario.__name__, *self.arguments]))

    @property
    def is_repeated(self) -> bool:
        return self.scenario not in (endurance, coordinator)  # minutes long, and unmoved by a busy machine


@dataclass(frozen=True)
class Source:
    run: Run
    number: str
    label: str


@dataclass(frozen=True)
class Figure:
    """The target bounds the ratio to the baseline, or the value itself where there is no baseline."""

    title: str
    unit: str
    value: Source
    baseline: Source | None = None
    at_most: float | None = None
    at_least: float | None = None
    beside: list[Source] = field(default_factory=list)

    @property
    def sources(self) -> list[Source]:
        return [each for each in (self.baseline, self.value, *self.beside) if each]


def of(number: str, scenario: Callable[..., Numbers], *arguments: str | int, label: str = "") -> Source:
    return Source(Run(scenario, arguments), number, label)


def each_of(number: str, scenario: Callable[..., Numbers], *arguments: int) -> list[Source]:
    subjects = "acpmux", "released", "direct", "acpx"
    return [of(number, scenario, name, *arguments, label=name) for name in subjects]


BARE_TURN = of("p50", neutral.turns, "acpmux", label="bare turn")


def _turns(_: Sizes) -> Iterator[Figure]:
    for number, title, most in (
        ("p50", "Turn, p50", 0.68),
        ("p99", "Turn, p99", 1),
        ("cpu", "CPU per turn, daemon and host", 0.6),
        ("cold", "Cold start to first reply", 1.15),
    ):
        ours, released, *others = each_of(number, neutral.turns)
        yield Figure(title, "ms", ours, released, most, beside=others)
    yield Figure("One fsync", "ms", of("sync", disk))


def _stream(_: Sizes) -> Iterator[Figure]:
    for width, title in ((1, "Chunks streamed, one session"), (10, "Chunks streamed, ten sessions")):
        ours, released, *others = each_of("rate", neutral.stream, width)
        yield Figure(title, "/s", ours, released, at_least=1, beside=others)


def _commands(_: Sizes) -> Iterator[Figure]:
    for number, command in (("ls", "ls"), ("no_wait", "send --no-wait"), ("send", "send")):
        ours, released, _direct, acpx = each_of(number, neutral.commands)
        yield Figure(f"`{command}`, whole process", "ms", ours, released, 1.15, beside=[acpx])


def _memory(sizes: Sizes) -> Iterator[Figure]:
    ours, released, _, acpx = each_of("rss", neutral.at_rest, sizes.sessions)
    title, shared = f"RSS with {sizes.sessions} sessions, agents apart", Source(ours.run, "pss", "as PSS")
    yield Figure(title, "MB", ours, released, 1.15, beside=[shared, acpx])


def _idle(sizes: Sizes) -> Iterator[Figure]:
    for scale in sizes.scales:
        cpu = of("cpu", neutral.at_rest, "acpmux", sessions := sizes.sessions * scale)
        yield Figure(f"Idle CPU with {sessions} sessions", "ms/s", cpu, at_most=0.1)


def _flood(sizes: Sizes) -> Iterator[Figure]:
    for route, way in (("socket", "the socket"), ("tool", "SendMessage")):
        for scale in sizes.scales:
            run = route, (count := 1000 * scale)
            title = f"{count:,} messages from {SENDERS} senders, by {way}"
            yield Figure(title, "/s", of("rate", flood, *run), at_least=5000)
            yield Figure(
                "  turns to drain them",
                "",
                of("turns", flood, *run),
                of("fewest", flood, *run, label="fewest"),
                1,
            )
            yield Figure("  time to drain them", "ms", of("drain", flood, *run))


def _handover(sizes: Sizes) -> Iterator[Figure]:
    agent_start = of("cold", neutral.turns, "direct", label="agent's start")
    for scale in sizes.scales:
        title = f"Slot hand-over, {(waiting := 100 * scale):,} waiting"
        yield Figure(f"{title}, next process alive", "ms", of("alive", handover, waiting), BARE_TURN, 2)
        yield Figure(f"{title}, next process stopped", "ms", of("parked", handover, waiting), agent_start)


def _message(sizes: Sizes) -> Iterator[Figure]:
    for scale in sizes.scales:
        title = f"SendMessage into a turn, {(running := 10 * scale)} running"
        yield Figure(title, "ms", of("p50", message, running), BARE_TURN, 2)


def _retained(sizes: Sizes) -> Iterator[Figure]:
    for scale in sizes.scales:
        sessions = 1000 * scale
        for number, what, unit in (
            ("start", f"{sessions:,} sessions, {sizes.events:,} events: daemon start", "ms"),
            ("turn", "  a turn", "ms"),
            ("info_command", "  `session info`, whole process", "ms"),
            ("info", "  `_acpmux/info`", "ms"),
            ("attach", "  attach to the last 200 events", "ms"),
            ("rss", "  RSS", "MB"),
        ):
            empty = of(number, retained, 0, label="empty home")
            yield Figure(what, unit, of(number, retained, sessions), empty, 1.5)


def _endurance(sizes: Sizes) -> Iterator[Figure]:
    early = of("early", endurance, label=f"after {sizes.many_turns // 10:,}")
    yield Figure(f"RSS after {sizes.many_turns:,} turns", "MB", of("late", endurance), early, 1.05)


def _queue(_: Sizes) -> Iterator[Figure]:
    for bad, output, most in (
        (0, "named", 1),
        (1, "named", 3),
        (1, "unnamed", 7),
        (3, "named", 6),
        (3, "unnamed", 18),
    ):
        ours, theirs = (of("runs", queue, name, bad, output, label=name) for name in ("acpmux", "mergetrain"))
        title = f"Check runs for {len(CHANGES)} changes, {bad} bad" + (
            f", their files {output}" if bad else ""
        )
        yield Figure(title, "", ours, at_most=most, beside=[theirs])
    for number, title, most in (
        ("seconds", "Submitting and landing them, none bad", 0.5),
        ("cpu", "  CPU", None),
    ):
        ours, theirs = (of(number, queue, name, 0, "named", label=name) for name in ("acpmux", "mergetrain"))
        yield Figure(title, "s", ours, theirs, most)


def _coordinator(sizes: Sizes) -> Iterator[Figure]:
    for tasks in (12, sizes.many_tasks):
        title, runs = f"Coordinator's turns for {tasks} tasks at capacity {CAPACITY}", "check runs"
        yield Figure(
            title,
            "",
            of("turns", coordinator, tasks),
            at_most=2,
            beside=[of("runs", coordinator, tasks, label=runs)],
        )


def _board(sizes: Sizes) -> Iterator[Figure]:
    small = of("daemon_cpu", chain, 30, 1, label="30 tasks")
    for tasks in (30, *sizes.boards):
        title = f"Landing to next prompt, less worktree and agent's start, {tasks:,} tasks"
        whole = of("gap", chain, tasks, 1, label="with them")
        yield Figure(title, "ms", of("start", chain, tasks, 1), at_most=250, beside=[whole])
    for tasks in sizes.boards:
        yield Figure(
            f"Daemon's CPU per task, {tasks:,} tasks", "ms", of("daemon_cpu", chain, tasks, 1), small, 1.5
        )


def _repository(sizes: Sizes) -> Iterator[Figure]:
    by_hand = of("cpu_by_hand", chain, 30, sizes.files, label="git by hand")
    yield Figure(
        f"All CPU per task, {sizes.files:,} files", "ms", of("cpu", chain, 30, sizes.files), by_hand, 2
    )


def _output(sizes: Sizes) -> Iterator[Figure]:
    yield Figure("Store after a command prints 160 KB", "MB", of("store", load.command_output), at_most=1)
    title = f"Store per byte of text, {sizes.streams} agents at 50 chunks a second"
    yield Figure(title, "", of("per_byte", load.slow_streams), at_most=3)
    yield Figure("  another session's turn, p99", "ms", of("p99", load.slow_streams), at_most=50)
    line = of("line", load.long_line, label="the line")
    for process in ("daemon", "host"):
        title = f"The {process}'s peak memory for a line of {load.LINE_MB} MB"
        yield Figure(title, "MB", of(process, load.long_line), line, 4)


def _removal(sizes: Sizes) -> Iterator[Figure]:
    title = f"Another session's worst turn while a log of {sizes.log_mb:,} MB is removed"
    yield Figure(title, "ms", of("worst", load.removal), at_most=100)
    yield Figure(
        "  the store afterwards",
        "MB",
        of("left", load.removal),
        of("full", load.removal, label="before"),
        0.01,
    )
    shallow = of("ms", load.deep_removal, 100, label="depth 100")
    yield Figure("Removing a tree of depth 1,000", "ms", of("ms", load.deep_removal, 1000), shallow, 15)


def _reading(sizes: Sizes) -> Iterator[Figure]:
    short = of("ms", load.last, 0, label="a short log")
    yield Figure(f"`last` on {sizes.events:,} events", "ms", of("ms", load.last, sizes.events), short, 1.5)
    few = of("ms", load.permissions, 100, 1, label="100")
    yield Figure(
        "1,000 permission requests, open at once", "ms", of("ms", load.permissions, 1000, 1), few, 15
    )
    listing = of("listing", load.permissions, 1, load.DIFF_LINES)
    yield Figure(f"`pending` with a diff of {load.DIFF_LINES:,} lines", "ms", listing, at_most=300)


def _web(sizes: Sizes) -> Iterator[Figure]:
    def of_swarm(number: str) -> Source:
        return of(number, web.large_home, "chromium")

    home = f"{web.SESSIONS:,} sessions, {sizes.events:,} events"
    for number, title, most in (
        ("needs", f"Web page, {home}: first view of what needs you", 1000),
        ("request", "  a permission request shows", 200),
        ("tree", f"  first view of a tree of {web.SESSIONS // 2}", 1000),
        ("row", "  a session's news shows there", 200),
        ("report", "  first view of its report", 1000),
        ("timeline", "  first view of its timeline", 1000),
        ("search", "  first view of a search through all events", 1000),
        ("log", "  first view of the longest transcript", 1000),
        ("speech", "  new words show there", 200),
    ):
        yield Figure(title, "ms", of_swarm(number), at_most=most)
    browser = of("browser_cpu", web.large_home, "chromium", label="Chromium's renderers")
    yield Figure("  idle CPU of `acpmux web`", "ms/s", of_swarm("cpu"), at_most=0.1, beside=[browser])
    for number, title, most in (
        ("diff", f"Web page, a diff of {web.DIFF_LINES:,} lines: first view", 1000),
        ("request", "  a permission request is counted there", 200),
        ("edit", "  an edit shows after its turn", 200),
    ):
        yield Figure(title, "ms", of(number, web.long_diff, "chromium"), at_most=most)


NEUTRAL = {"turns": _turns, "stream": _stream, "commands": _commands, "memory": _memory}
SWARM = {
    "flood": _flood,
    "handover": _handover,
    "message": _message,
    "retained": _retained,
    "idle": _idle,
    "endurance": _endurance,
}
LANDING = {"queue": _queue, "coordinator": _coordinator, "board": _board, "repository": _repository}
LOAD = {"output": _output, "removal": _removal, "reading": _reading}
PARTS: dict[str, Callable[[Sizes], Iterator[Figure]]] = NEUTRAL | SWARM | LANDING | LOAD | {"web": _web}
