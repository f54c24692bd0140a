"""What outlives every virtual process: the clock, the disk, the files and the journal."""

import itertools
from random import Random

from acpmux_actors.actors.broadcasts import SLICE_SESSIONS
from acpmux_actors.client import Record
from acpmux_actors.core.settings import ProjectFile, Settings
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.agent.scripts import ScriptTable
from acpmux_actors.harness.virtual.clock import Clock
from acpmux_actors.harness.virtual.disk import Disk
from acpmux_actors.harness.virtual.hooks import Hooks
from acpmux_actors.harness.virtual.repository import Repository
from acpmux_actors.protocol.frames import PYTHON

HOME = "/acpmux"


class Surroundings:
    home_path = HOME
    cwd = "/project"

    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.clock = Clock(self.random)
        self.hooks = Hooks()
        self.disk = Disk(self.hooks)
        self.script_table = ScriptTable()
        self.settings = Settings()
        self.environ = {"PATH": "/bin"}
        self.programs = {PYTHON}  # those that are installed; each is the scripted agent
        self.missing_dirs: set[str] = set()  # every other directory exists
        self.has_sandbox = True  # whether the machine could confine an agent. None is confined here.
        self.repository = Repository(self.cwd)
        self.job_ms = 0  # the most that a host's job takes before its effect, and again after it
        self.slice_sessions = SLICE_SESSIONS  # from the daemon's next start
        self.project_file: ProjectFile | None = None  # the repository's .acpmux.json
        self.trusted: dict[str, Json] = {}
        self.conversations: dict[str, list[str]] = {}
        self.journal: list[Json] = []
        self.notified: list[Record] = []
        self.is_kept_awake = False
        self.new_pid = itertools.count(100).__next__

    def new_token(self) -> str:
        return f"{self.random.getrandbits(128):032x}"

    def record(self, entry: Json) -> None:
        self.journal.append(entry)
        for hook in self.hooks.journal:
            hook(entry)

    def note(self, event: str, text: str) -> None:
        self.record({"at": self.clock.now, "name": None, "event": event, "text": text})
