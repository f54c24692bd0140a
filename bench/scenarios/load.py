"""Load as real agents make it: much output, slowly or at once, and operations on large things."""

import os
from collections.abc import Callable
from time import monotonic

import psutil

from bench.rig import processes
from bench.rig.agent import word
from bench.rig.checks import check
from bench.rig.history import Shape
from bench.rig.lab import Lab, Numbers
from bench.rig.prompter import Prompter
from bench.rig.subjects import ACPMUX, Acpmux
from bench.scenarios.neutral import percentile

MB = 1 << 20
OUTPUT_LINES = 2_000  # of 80 bytes
CHUNK_MS = 20
LINE_MB = 60
DIFF_LINES = 20_000


def _store_bytes(acpmux: Acpmux) -> int:
    """The write-ahead log has a fixed size, and a stop folds it into the file."""
    processes.await_quiet(acpmux.peer.call("_acpmux/status")["pid"])
    acpmux.stop()
    size = os.path.getsize(acpmux.home.store)
    acpmux.start()
    return size


def _turns_meanwhile(peer: Prompter, is_over: Callable[[], bool]) -> list[float]:
    times: list[float] = []
    while not (times and is_over()):
        start = monotonic()
        check(peer.turn("other", "rest 10\necho hi") == "hi", "a turn gave the wrong text")
        times.append((monotonic() - start) * 1000 - 10)
    return times


def _bystander(acpmux: Acpmux) -> Prompter:
    acpmux.warm([acpmux.new("other")])
    return acpmux.connect()


def _all_answered(peer: Prompter, requests: list[int]) -> bool:
    peer.call("_acpmux/status")
    return not any(map(peer.is_open, requests))


def command_output(lab: Lab) -> Numbers:
    with lab.acpmux() as acpmux:
        acpmux.start()
        acpmux.new("solo")
        before = _store_bytes(acpmux)
        acpmux.peer.result(acpmux.peer.prompt("solo", f"output {OUTPUT_LINES}", attach=False))
        grown = _store_bytes(acpmux) - before
        check(acpmux.peer.call("_acpmux/info", sessionId="solo")["lastSeq"] > OUTPUT_LINES, "output was lost")
    return {"store": grown / MB}


def slow_streams(lab: Lab) -> Numbers:
    agents, chunks = lab.sizes.streams, lab.sizes.stream_seconds * 1000 // CHUNK_MS
    text = "".join(map(word, range(chunks)))
    with lab.acpmux() as acpmux:
        acpmux.start()
        names = [f"stream-{number}" for number in range(agents)]
        for name in names:
            acpmux.new(name)
        before, peer, other = _store_bytes(acpmux), acpmux.peer, _bystander(acpmux)
        acpmux.warm([peer.call("_acpmux/info", sessionId=name)["sessionId"] for name in names])
        requests = [peer.prompt(name, f"drip {chunks} {CHUNK_MS}", attach=False) for name in names]
        times = _turns_meanwhile(other, lambda: _all_answered(peer, requests))
        replies = {peer.call("_acpmux/last", sessionId=name)["text"] for name in names}
        check(replies == {text}, "text was lost or out of order")
        peer.call("_acpmux/remove", sessionId="other")
        grown = _store_bytes(acpmux) - before
    return {"per_byte": grown / agents / len(text), "p99": percentile(times, 0.99)}


def removal(lab: Lab) -> Numbers:
    with lab.acpmux() as acpmux:
        acpmux.start()
        acpmux.new("large")
        for _ in range(lab.sizes.log_mb // 30):
            acpmux.peer.result(acpmux.peer.prompt("large", "noise 1\n" * 40, attach=False))
        full, other = _store_bytes(acpmux), _bystander(acpmux)
        acpmux.peer.request("_acpmux/remove", sessionId="large")
        end = monotonic() + 300
        times = _turns_meanwhile(
            other, lambda: os.path.getsize(acpmux.home.store) < full / 100 or monotonic() > end
        )
        return {"worst": max(times), "full": full / MB, "left": _store_bytes(acpmux) / MB}


def last(lab: Lab, events: int) -> Numbers:
    with lab.acpmux(Shape(events=2 * events)) as acpmux:
        acpmux.start()
        return {"ms": min(acpmux.run([ACPMUX, "last", "log"]) for _ in range(lab.sizes.repeats))}


def permissions(lab: Lab, count: int, lines: int) -> Numbers:
    """Opens them, lists them, and answers each."""
    with lab.acpmux() as acpmux:
        peer = acpmux.start()
        acpmux.hold(acpmux.new("solo"))
        start = monotonic()
        peer.post("solo", f"asks {count} {lines}", steer=True, attach=False)
        while len(requests := peer.call("_acpmux/pending")["pending"]) < count:
            peer.call("_acpmux/wait", sessionId="solo", timeoutMs=10)
        listing = acpmux.run([ACPMUX, "pending"])
        for each in requests:
            peer.call(
                "_acpmux/permission_respond",
                sessionId="solo",
                permissionId=each["permissionId"],
                optionId="allow",
            )
        return {"ms": (monotonic() - start) * 1000 - listing, "listing": listing}


def deep_removal(lab: Lab, depth: int) -> Numbers:
    with lab.acpmux(Shape(depth=depth)) as acpmux:
        peer, start = acpmux.start(), monotonic()
        peer.call("_acpmux/remove", sessionId="lead", tree=True)
        ms = (monotonic() - start) * 1000
        check(len(peer.call("_acpmux/sessions")["sessions"]) == 1, "some of the tree is left")
    return {"ms": ms}


def long_line(lab: Lab) -> Numbers:
    with lab.acpmux() as acpmux:
        peer = acpmux.start()
        acpmux.warm([acpmux.new("solo")])
        status = peer.call("_acpmux/status")
        pids = status["pid"], status["hostPid"]
        before = [psutil.Process(pid).memory_info().rss / MB for pid in pids]
        peer.result(peer.prompt("solo", f"noise {LINE_MB}", attach=False))
        daemon, host = (processes.peak_mb(pid) - earlier for pid, earlier in zip(pids, before, strict=True))
    return {"daemon": daemon, "host": host, "line": LINE_MB}
