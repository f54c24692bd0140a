"""The shape of config.json."""

from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import force_setattr

from acpmux_actors.core import rules
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.vocabulary import Count, Json, Policy, Positive

Name = Annotated[str, Meta(pattern="^[^/]+$")]
Argv = Annotated[list[str], Meta(min_length=1)]
Command = Annotated[str, Meta(pattern=r"^\s*[^\s\x00][^\x00]*$", max_length=65_536)]  # for a shell
Trusted = dict[str, Json]  # the projects that the person has trusted, by directory


class Section(Struct, rename="camel", forbid_unknown_fields=True, frozen=True, kw_only=True):
    pass


class Program(Section, frozen=True):
    """Editors write `command` and `args`, which end up in `argv`."""

    argv: Argv | None = None
    command: str | None = None
    args: list[str] = []

    def __post_init__(self) -> None:
        if self.command and self.argv:
            raise ValueError("Expected only one of `argv` and `command`")
        if self.args and not self.command:
            raise ValueError("Expected a `command` for these `args`")
        if self.command:
            for name, value in ("argv", [self.command, *self.args]), ("command", None), ("args", []):
                force_setattr(self, name, value)


class HarnessEntry(Program, frozen=True):
    type: Literal["custom"] | None = None  # as Zed writes it
    env: dict[str, str] = {}
    preset: str | None = None  # the built-in harness whose settings apply, if not the one of the same name


class RayPool(Section, frozen=True):
    """Where the cluster is, and what each agent asks of it."""

    address: str = "auto"
    cpus: Annotated[float, Meta(ge=0)] = 1
    memory_mb: Count = 512
    resources: dict[str, float] = {}


class HostEntry(Program, frozen=True):
    ray: RayPool | None = None
    dirs: dict[str, str] = {}

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.argv is None) == (self.ray is None):
            raise ValueError("Expected exactly one of `argv` and `ray`")

    def link_for(self, host: str, session_id: str, moves: int = 0) -> str:
        """A machine has one link. In a pool each session has its own, to the node that it is placed on."""
        return f"{host}/{session_id}{f'.{moves}' * bool(moves)}" if self.ray else host


def session_of(link: str) -> str:
    """Empty unless the link is to a pool."""
    return link.partition("/")[2].partition(".")[0]


def _moved(path: str, dirs: dict[str, str]) -> str:
    for old in sorted(dirs, key=len, reverse=True):
        base = old.rstrip("/")
        if path == base or path.startswith(base + "/"):
            return dirs[old].rstrip("/") + path[len(base) :] or "/"
    return path


class ProjectFile(Struct, frozen=True):
    project: str  # what to trust
    path: str
    digest: str
    settings: "ProjectSettings | Refusal"


class ProjectSettings(Section, frozen=True):
    """The shape of .acpmux.json."""

    check: Command | None = None
    worktree_setup: Argv | Command | None = None
    allow: list[Command] = []
    deny: list[Command] = []

    def __post_init__(self) -> None:
        _check_rules(self.allow + self.deny)


def _check_rules(given: list[str]) -> None:
    try:
        rules.checked(given)
    except Refusal as refusal:
        raise ValueError(refusal.message) from None


class Settings(Section, frozen=True):
    harnesses: dict[Name, HarnessEntry] = {}
    default_harness: str | None = None
    permission_policy: Policy = "ask"
    allow: list[Command] = []
    deny: list[Command] = []
    default_capacity: Positive = 10
    auto_resume_delays_ms: tuple[Count, ...] = (10_000, 60_000, 300_000, 1_200_000)
    agent_start_timeout_ms: Positive = 90_000
    idle_agent_ms: Count = 600_000
    max_idle_agents: Count = 10
    loop_guard: Count = 200
    unattended_turns: Count = 1_000
    keep_awake: bool = True
    land_attempts: Positive = 3
    check_timeout_ms: Positive = 3_600_000
    host_gone_ms: Positive = 1_200_000
    stall_ms: Count = 1_200_000
    stall_retry_after: Count = 3
    worktree_setup: Argv | None = None
    notify_command: Argv | None = None
    hosts: dict[Name, HostEntry] = {}

    def __post_init__(self) -> None:
        _check_rules(self.allow + self.deny)

    def host(self, name: str) -> HostEntry:
        if name not in self.hosts:
            known = f"Use one of {', '.join(self.hosts)}, or add it" if self.hosts else "Add it"
            raise Refusal(
                "host.unknown", f"No host is named {name[:80]!r}. {known} to `hosts` in config.json."
            )
        return self.hosts[name]

    def move_dir(self, path: str, source: str | None, target: str | None) -> str:
        """What the host `target` calls a directory of the host `source`. None is this machine."""
        if source == target:
            return path
        if source:
            path = _moved(path, {remote: local for local, remote in self.host(source).dirs.items()})
        return _moved(path, self.host(target).dirs) if target else path
