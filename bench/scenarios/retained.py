"""Everyday work in a home that has kept much. The turns, `info` and `attach` are on its longest log."""

from collections.abc import Callable
from statistics import median
from time import monotonic

from bench.rig import processes
from bench.rig.checks import check
from bench.rig.history import TAIL, Shape
from bench.rig.lab import Lab, Numbers
from bench.rig.prompter import EVENT
from bench.rig.subjects import ACPMUX, Acpmux
from bench.scenarios.neutral import time_turns, warm_up

CALLS = 100


def retained(lab: Lab, sessions: int) -> Numbers:
    """With no sessions to retain, the home has only its two roots, and a log as long as the tail."""
    repeats = lab.sizes.repeats
    with lab.acpmux(Shape.retaining(sessions, lab.sizes.events) if sessions else Shape()) as acpmux:
        numbers = {"start": _median(repeats, lambda: _start(acpmux))}
        peer = acpmux.start()
        numbers["info_command"] = _median(repeats, lambda: acpmux.run([ACPMUX, "session", "info", "log"]))
        numbers["info"] = _median(CALLS, lambda: _info(acpmux))
        numbers["attach"] = _median(CALLS, lambda: _attach(acpmux))
        warm_up(peer, "log")
        numbers["turn"] = median(time_turns(peer, "log", lab.sizes))
        numbers |= processes.memory_mb()
        kept = peer.call("_acpmux/sessions")["sessions"]  # last, since it reads them all
    if sessions:
        check(len(kept) == sessions, f"the home has {len(kept)} sessions")
        check(sum(each["lastSeq"] for each in kept) >= lab.sizes.events, "the home has too few events")
    return numbers


def _median(count: int, measure: Callable[[], float]) -> float:
    measure()
    return median(measure() for _ in range(count))


def _start(acpmux: Acpmux) -> float:
    ms = acpmux.run([ACPMUX, "daemon", "start"])
    acpmux.stop()
    return ms


def _info(acpmux: Acpmux) -> float:
    start = monotonic()
    acpmux.peer.call("_acpmux/info", sessionId="log")
    return (monotonic() - start) * 1000


def _attach(acpmux: Acpmux) -> float:
    peer = acpmux.peer
    last = peer.call("_acpmux/info", sessionId="log")["lastSeq"]
    start = monotonic()
    peer.call("_acpmux/attach", sessionId="log", afterSeq=last - TAIL)
    ms = (monotonic() - start) * 1000
    peer.call("_acpmux/detach", sessionId="log")
    numbers = [event["seq"] for event in peer.heard.pop(EVENT, [])]
    check(numbers == list(range(last - TAIL + 1, last + 1)), "the tail was incomplete or out of order")
    return ms
