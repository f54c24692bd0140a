"""Memory after a tenth of a great many turns, when the caches are full, and again after all of them."""

from bench.rig import processes
from bench.rig.lab import Lab, Numbers

SESSIONS = 10


def endurance(lab: Lab) -> Numbers:
    memory = []
    with lab.acpmux() as acpmux:
        peer = acpmux.start()
        sessions = acpmux.new_sessions(SESSIONS)
        for _ in range(10):
            for _ in range(lab.sizes.many_turns // 10 // SESSIONS):
                acpmux.warm(sessions)
                peer.heard.clear()
            memory.append(processes.memory_mb()["rss"])
    return {"early": memory[0], "late": memory[-1]}
