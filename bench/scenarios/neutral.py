"""Plain ACP, which the agent alone, acpmux and acpx all speak."""

import time
from collections import defaultdict
from statistics import median
from time import monotonic

from bench.rig import processes
from bench.rig.checks import check
from bench.rig.lab import Lab, Numbers, Sizes
from bench.rig.processes import CpuMeter
from bench.rig.prompter import Prompter

WARM_UP_TURNS = 20
CHUNKS = 20_000
CHUNK_BYTES = 64


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[int(len(values) * share)]


def warm_up(peer: Prompter, session: str) -> None:
    deadline = monotonic() + 1
    for _ in range(WARM_UP_TURNS):
        if monotonic() < deadline:
            peer.turn(session, "echo warm")


def time_turns(peer: Prompter, session: str, sizes: Sizes) -> list[float]:
    times: list[float] = []
    deadline = monotonic() + sizes.turn_seconds
    while len(times) < sizes.turns and (start := monotonic()) < deadline:
        word = f"t{len(times)}"
        reply = peer.turn(session, f"echo {word}")
        times.append((monotonic() - start) * 1000)
        check(reply == word, f"a turn said {reply[:40]!r} in place of {word!r}")
    return times


def turns(lab: Lab, name: str) -> Numbers:
    with lab.subject(name) as subject:
        start = monotonic()
        peer = subject.start()
        subject.new_sessions(1)
        cold = (monotonic() - start) * 1000
        [session] = subject.new_sessions(1)
        warm_up(peer, session)
        cpu = CpuMeter(agents=name == "direct")
        times = time_turns(peer, session, lab.sizes)
        spent = cpu.settled_ms() / len(times)
    return {"cold": cold, "p50": percentile(times, 0.5), "p99": percentile(times, 0.99), "cpu": spent}


def stream(lab: Lab, name: str, width: int) -> Numbers:
    """The same number of chunks in all, however many sessions stream at once."""
    count = CHUNKS // width
    expected = "".join(f"{number}:".ljust(CHUNK_BYTES, "x") for number in range(count))
    with lab.subject(name) as subject:
        peer = subject.start()
        sessions = subject.new_sessions(width)
        start = monotonic()
        for request in [peer.prompt(session, f"stream {count} {CHUNK_BYTES}") for session in sessions]:
            peer.result(request)
        seconds = monotonic() - start
    check(all(peer.take_text(each) == expected for each in sessions), "text was lost or out of order")
    return {"rate": count * width / seconds}


def at_rest(lab: Lab, name: str, sessions: int) -> Numbers:
    with lab.subject(name) as subject:
        subject.start()
        subject.new_sessions(sessions)
        time.sleep(min(2, lab.sizes.idle_seconds))
        cpu = CpuMeter()
        time.sleep(lab.sizes.idle_seconds)
        return {"cpu": cpu.ms() / lab.sizes.idle_seconds, **processes.memory_mb()}


def commands(lab: Lab, name: str) -> Numbers:
    times = defaultdict(list)
    with lab.subject(name) as subject:
        subject.start()
        lines = subject.commands()
        for _ in range(1 + lab.sizes.repeats):
            for command, argv in lines.items():
                times[command].append(subject.run(argv))
    return {command: median(each[1:]) for command, each in times.items()}
