"""One slot passes down a line of sessions, whose reports a capped coordinator holds.

Each turn only reads the clock, so the time between two readings is from one agent's last word to the next
agent's prompt. The sessions that are timed stand at the head of the line, so all the others keep waiting.
"""

from itertools import pairwise
from statistics import median

from bench.rig.checks import check
from bench.rig.history import Shape, lane
from bench.rig.lab import Lab, Numbers

ALIVE = 60  # hand-overs to a session whose process runs
PARKED = 10  # and to one whose process must first start and restore its conversation


def handover(lab: Lab, waiting: int) -> Numbers:
    names = [lane(number) for number in range(2 + ALIVE + PARKED + waiting)]
    opener, *timed = names[: 2 + ALIVE + PARKED]
    with lab.acpmux(Shape(lanes=len(names))) as acpmux:
        peer = acpmux.start()
        acpmux.hold("lead", capped=True)
        acpmux.warm(timed[: 1 + ALIVE])
        peer.call("_acpmux/set_capacity", sessionId="lead", capacity=1)
        acpmux.hold(opener)
        requests = [peer.prompt(name, "clock") for name in timed]
        for name in names[-waiting:]:
            peer.prompt(name, "hold", attach=False)
        line = peer.call("_acpmux/set_capacity", sessionId="lead")["waiting"]
        check(line == len(names) - 1, f"{line} sessions wait in place of {len(names) - 1}")
        alive = [bool(peer.call("_acpmux/info", sessionId=name)["pid"]) for name in timed]
        check(alive == [True] * (1 + ALIVE) + [False] * PARKED, "the wrong sessions have a process")
        peer.post(opener, "release", steer=True)
        for request in requests:
            peer.result(request)
    gaps = [(b - a) * 1000 for a, b in pairwise(float(peer.take_text(name)) for name in timed)]
    check(min(gaps) > 0, "the slot went out of turn")
    return {"alive": median(gaps[:ALIVE]), "parked": median(gaps[ALIVE:])}
