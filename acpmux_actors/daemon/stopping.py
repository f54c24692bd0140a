"""`daemon stop`: pause every tree that is at work, let its turns settle, then end the hosts."""

from collections.abc import Callable

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.batch import Answer
from acpmux_actors.actors.jobs import JOBS
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core.mail import Asker
from acpmux_actors.core.names import root_of
from acpmux_actors.core.state import Pause
from acpmux_actors.daemon.inputs import Do, Input
from acpmux_actors.daemon.ports import Ports
from acpmux_actors.protocol import wire

PATIENCE_MS = 15_000  # longer than it takes to kill an agent that ignores a cancel


class Stopping:
    def __init__(
        self,
        runtime: Runtime,
        ports: Ports,
        submit: Callable[[Input], None],
        answer: Callable[[Answer], None],
        set_alarm: Callable[[int], None],
    ) -> None:
        self.has_begun = False
        self._runtime, self._ports, self._submit, self._answer = runtime, ports, submit, answer
        self._set_alarm = set_alarm
        self._keep_agents = True
        self._has_halted = False
        self._was_too_soon = False  # a broadcast was under way, which may yet set a tree to work
        self._give_up_at = 0
        self._paused: dict[str, str] = {}
        self._unreachable: dict[str, str] = {}
        self._askers: list[Asker] = []

    def begin(self, keep_agents: bool, asker: Asker | None = None) -> None:
        self._give_up_at = self._give_up_at or self._ports.awake() + PATIENCE_MS
        self.has_begun = True
        self._keep_agents &= keep_agents
        self._askers += [asker] if asker else []
        self._has_halted = False
        self._submit(Do(self._halt_all))

    def _halt_all(self) -> None:
        runtime = self._runtime
        self._was_too_soon = bool(runtime.broadcasts.under_way) and not self._keep_agents
        states = [] if self._keep_agents else list(runtime.store.live())
        pause = Pause("the daemon was stopped", runtime.new_id("pause"), "stop")
        for state in states:
            if state.creation:
                runtime.tell(state.id, m.Abandon(state.id))
            elif state.host and state.status == "unreachable":
                self._unreachable[state.name] = state.host
        roots = {each.root_id: root_of(each.name) for each in states if each.at_work and not each.creation}
        with_jobs = () if self._keep_agents else {job.root_id for job in runtime.store[JOBS].scan()}
        roots |= {
            root.id: root.name
            for root in map(runtime.store.session, sorted(with_jobs))
            if root and not root.paused
        }
        runtime.batch.afterwards.append(lambda: self._halted(roots))
        for root_id in roots:
            runtime.tell(root_id, m.Cancel(pause, tree=True))

    def _outcome(self) -> wire.Stopped:
        by_host: dict[str, list[str]] = {}
        for name, host in self._unreachable.items():
            by_host.setdefault(host, []).append(name)
        return wire.Stopped(paused=list(self._paused.values()), unreachable=by_host)

    def _halted(self, roots: dict[str, str]) -> None:
        self._paused.update(roots)
        self._has_halted = True

    def review(self, is_disk_full: bool, under_way: Callable[[], set[str]]) -> None:
        """A full disk must not keep the person from stopping the agents that may be filling it.

        A restart lets the requests that are `under_way` finish, since their clients could not repeat them.
        """
        left_ms = self._give_up_at - self._runtime.awake
        must_end = is_disk_full or left_ms <= 0
        self._set_alarm(self._runtime.now + left_ms)
        is_halting = not self._has_halted or (self._runtime.broadcasts.under_way and not self._keep_agents)
        if is_halting and not must_end:
            return
        if self._keep_agents and not must_end and under_way() - {asker.ticket for asker in self._askers}:
            return
        awaited = () if self._keep_agents or must_end else self._runtime.store.live()
        turns = [each.turn for each in awaited if each.turn]
        has_woken = not all(turn.cancelled for turn in turns)  # a turn's last mail may wake another tree
        if has_woken or (self._was_too_soon and not must_end):
            self.begin(self._keep_agents)
        elif not turns:
            while self._askers:
                self._answer(Answer(self._askers.pop().ticket, self._outcome()))
            self._ports.finish(self._keep_agents)
