"""One run's sizes, and its supply of fresh subjects."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.rig import history
from bench.rig.acpx import Installation
from bench.rig.subjects import Acpmux, Acpx, Direct, Subject
from tests.rig import release
from tests.web import browsers

Numbers = dict[str, float]


@dataclass(frozen=True)
class Sizes:
    scales: tuple[int, ...] = (1, 10)  # the usual size, and ten times it
    turns: int = 500
    turn_seconds: int = 10
    sessions: int = 50
    idle_seconds: int = 5
    repeats: int = 5  # of a whole process, or of a case of the sweep
    events: int = 1_000_000
    many_turns: int = 100_000
    many_tasks: int = 300  # that all run
    boards: tuple[int, ...] = (3_000, 10_000)  # tasks that wait
    files: int = 50_000
    streams: int = 100
    stream_seconds: int = 20
    log_mb: int = 1_000


QUICK = Sizes(
    scales=(1,),
    turn_seconds=2,
    sessions=10,
    idle_seconds=1,
    repeats=2,
    events=100_000,
    many_turns=5_000,
    many_tasks=30,
    boards=(1_000,),
    files=5_000,
    streams=10,
    stream_seconds=10,
    log_mb=100,
)


@dataclass
class Lab:
    folder: Path
    sizes: Sizes
    acpx: Installation | None
    mergetrain: Path | None
    _stores: dict[history.Shape, Path] = field(default_factory=dict)

    @cached_property
    def release(self) -> Path | None:
        return release.unpack(self.folder / "release")

    def lacks(self, peer: str | int) -> bool:
        if peer == "released":
            return not self.release
        if peer == "chromium":
            return not (browsers.program() and find_spec("playwright"))
        return (peer == "acpx" and not self.acpx) or (peer == "mergetrain" and not self.mergetrain)

    @contextmanager
    def subject(self, name: str) -> Iterator[Subject]:
        with TemporaryDirectory(dir=self.folder) as scratch:
            folder = Path(scratch)
            if name == "acpx":
                assert self.acpx
                subject: Subject = Acpx(folder, self.acpx)
            elif name == "released":
                subject = Acpmux(folder, opens=False)
                subject.env["PYTHONPATH"] = str(self.release)
            else:
                subject = {"direct": Direct, "acpmux": Acpmux}[name](folder)
            with subject:
                yield subject

    @contextmanager
    def acpmux(self, shape: history.Shape | None = None) -> Iterator[Acpmux]:
        store = self._store(shape) if shape else None
        with TemporaryDirectory(dir=self.folder) as scratch, Acpmux(Path(scratch)) as acpmux:
            if store:
                with open(shutil.copy(store, acpmux.home.store), "rb") as copy:
                    os.fsync(copy)  # or the daemon's first commits would pay for the copy
            yield acpmux

    def _store(self, shape: history.Shape) -> Path:
        if shape not in self._stores:
            folder = self.folder / f"history-{len(self._stores)}"  # kept, since its sessions work in it
            with Acpmux(folder) as acpmux:
                history.fill(acpmux, shape)
            self._stores[shape] = Path(acpmux.home.store)
        return self._stores[shape]
