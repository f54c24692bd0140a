"""The daemon's time. It is the wall clock's, except that it follows a jump only together with the deadlines.

The wall clock jumps when it is set, and when the machine wakes from sleep. Neither is time in which an agent
could have done anything, so neither may bring a deadline nearer or put it off.
"""

from acpmux_actors.daemon.ports import Ports

LEAST_JUMP_MS = 500


class DaemonClock:
    def __init__(self, ports: Ports) -> None:
        self._ports = ports
        self._offset = ports.now() - ports.awake()

    def read(self) -> tuple[int, int]:
        """The daemon's time, and the time that the machine has been awake."""
        wall, awake = self._ports.now(), self._ports.awake()
        steady = awake + self._offset
        return wall if abs(wall - steady) < LEAST_JUMP_MS else steady, awake

    def jump(self) -> int:
        """How far the wall clock has jumped since it was last followed."""
        ms = self._ports.now() - self._ports.awake() - self._offset
        return ms if abs(ms) >= LEAST_JUMP_MS else 0

    def follow(self, jump_ms: int) -> None:
        self._offset += jump_ms
