"""A session's agent process, as the daemon knows it."""

from hashlib import blake2s
from typing import Literal

from acpmux_actors.core import policy
from acpmux_actors.core.errors import IllegalMove
from acpmux_actors.core.mail import Asker
from acpmux_actors.core.vocabulary import Access, Asking, Place, Stored

Phase = Literal["starting", "opening", "tuning", "ready", "parking", "stopping"]

_MOVES: dict[Phase, tuple[Phase, ...]] = {
    "starting": ("opening", "stopping"),  # until it has answered `initialize`
    "opening": ("tuning", "stopping"),  # its conversation
    "tuning": ("ready", "stopping"),  # its mode and model
    "ready": ("parking", "stopping"),
    "parking": ("ready", "stopping"),  # the host ends it, unless it still runs commands
    "stopping": (),
}


def fingerprint(token: str) -> str:
    """A caller's token is kept only as this."""
    return blake2s(token.encode(), digest_size=16).hexdigest()


class AgentRequest(Stored, kw_only=True):
    """An open request to the agent, other than a prompt or a steer."""

    method: str
    choice: tuple[str, str | bool] | None = None
    asker: Asker | None = None


class Permission(Stored, kw_only=True):
    id: str
    order: int = 0  # among its session's open requests
    request_id: bytes  # JSON, as are the next two
    tool_call: bytes
    options: bytes
    at: int
    is_early: bool = False  # it waits for an update of its tool call
    access: Access | None = None
    command: str | None = None  # the shell command line that it would run
    directory: str | None = None  # in which it would, if that is known and not the session's
    places: list[Place] = []  # of its files, or of where that command runs and redirects


class ProcessState(Stored, kw_only=True):
    stream: str
    token_hash: str
    strict: bool  # started under deny-all
    has_deny_rules: bool = False  # when it started
    needs_no_trust: bool = False  # started under a policy that approves commands
    phase: Phase = "starting"
    reachable: bool = True
    link_error: str | None = None
    pid: int | None = None
    relay: list[str] = []  # this and the next two matter only until the conversation is open
    cwd: str = ""
    restore_error: str | None = None
    timed_out: bool = False
    writes: int = 0  # also the id of the last request
    requests: dict[str, AgentRequest] = {}
    locating: dict[str, Permission] = {}  # permission requests whose paths the host has yet to place
    to_choose: list[str] = []
    steers: bool = False
    shows_tool_calls: bool = False
    restore_method: str | None = None
    idle: bool = False  # counted by IdleAgents
    park_soon: bool = False
    busy: bool = False  # still ran background commands when it was to be parked

    @property
    def asking(self) -> Asking:
        return policy.asking(self.strict, self.has_deny_rules)

    @property
    def is_starting(self) -> bool:
        return self.phase in ("starting", "opening", "tuning")

    def become(self, phase: Phase) -> None:
        if phase not in _MOVES[self.phase]:
            raise IllegalMove(f"a process that is {self.phase} cannot become {phase}")
        if self.phase == "opening":
            self.relay, self.cwd, self.restore_error = [], "", None
        elif self.phase == "ready":
            self.park_soon = False
        elif self.phase == "parking":
            self.busy = phase == "ready"
        self.phase = phase
