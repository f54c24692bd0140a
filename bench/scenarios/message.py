"""From one agent's call of SendMessage until another, in mid-turn, has read the message."""

from statistics import median

from bench.rig.checks import check
from bench.rig.lab import Lab, Numbers

MESSAGES = 200
PAUSE_MS = 5  # so that each finds the daemon done with the last


def message(lab: Lab, running: int) -> Numbers:
    with lab.acpmux() as acpmux:
        peer = acpmux.start()
        acpmux.new("lead", capacity=running)
        sender, *others = [acpmux.new(f"lane-{number}", parent="lead") for number in range(running)]
        acpmux.hold(sender, tools=True)
        for other in others:
            acpmux.hold(other)
        peer.post(sender, f"ping {others[0]} {MESSAGES} {PAUSE_MS}", steer=True)
        text = peer.await_text(others[0], ending=f"{MESSAGES - 1};")
    arrivals = [each.split() for each in text.split(";")[:-1]]
    check([int(each[-1]) for each in arrivals] == list(range(MESSAGES)), "mail was lost or out of order")
    return {"p50": median(float(ms) for ms, _ in arrivals)}
