"""What every run of a host shares: its loop, its files in the home, and its hold on processes."""

import os
import shlex
import sys
from contextlib import suppress

import msgspec

from acpmux_actors.host import kernel, process_tree
from acpmux_actors.host.loop import Loop
from acpmux_actors.host.paths import mirror_path, mirror_record
from acpmux_actors.host.reaper import Reaper
from acpmux_actors.host.sandbox import grants
from acpmux_actors.host.temporary import TemporaryFolders
from acpmux_actors.protocol.frames import RunJob, Spawn
from acpmux_actors.protocol.sandbox import Sandbox
from acpmux_actors.system.clones import listing_of
from acpmux_actors.system.descriptors import DescriptorLimit
from acpmux_actors.system.home import Home
from acpmux_actors.system.installation import Installation, this_installation


class HostMachine:
    def __init__(self, home: Home, is_remote: bool) -> None:
        self.home = home
        self.installation = this_installation()  # of all that it starts; later, its daemon's
        self.is_remote = is_remote  # its daemon is on another machine
        self.has_sandboxes = False
        self.descriptors = DescriptorLimit()
        self.loop = Loop()
        self.adopts_orphans = kernel.adopt_orphans()
        self.reaper = Reaper(self.loop, below=os.getpid() if self.adopts_orphans else None)
        self.relay_socket = home.file("relay.sock")
        self.records = home.file("processes")
        self.files = home.file("agent-files")
        self.bin = home.file("bin")
        self.temporary = TemporaryFolders(home.file("temporary"))

    def prepare(self) -> None:
        for folder in (self.records, self.files, self.bin, self.temporary.records):
            os.makedirs(folder, mode=0o700, exist_ok=True)
        self._clear_after_dead_host()
        self.use(self.installation)

    def use(self, installation: Installation) -> None:
        self.installation = installation
        shim = os.path.join(self.bin, "acpmux")
        # It imports acpmux as installed, even in a worktree of acpmux's own source.
        with open(shim, "w", errors="surrogateescape") as file:
            file.write("#!/bin/sh\nunset ACPMUX_CHECKOUTS\n")
            file.write(f'exec {shlex.quote(installation.python)} -P -m acpmux_actors "$@"\n')
        os.chmod(shim, 0o700)

    def grant(self, frame: Spawn | RunJob, env: dict[str, str]) -> grants.Grants:
        self.has_sandboxes = True
        temporary = self.temporary.provide(frame.tree, env)
        return grants.resolve(msgspec.convert(frame.sandbox, Sandbox), self.home, env, temporary)

    def remove_home(self) -> None:
        """Removes a remote host's home, unless it holds a worktree, a complaint or an agent's files."""
        import shutil

        aside = f"{self.home.path}.{os.getpid()}"
        self._remove_copies()
        with suppress(OSError), os.scandir(self.home.path) as entries:
            if all(entry.path == self.bin or _is_empty(entry) for entry in entries):
                os.rename(self.home.path, aside)  # in one step, since the next host may be waiting for it
                shutil.rmtree(aside)

    def _remove_copies(self) -> None:
        """A mirror stays while it lists a worktree or a clone that is still here."""
        import shutil
        from glob import glob

        shutil.rmtree(self.home.file("transfers"), ignore_errors=True)
        worktrees = glob("*", root_dir=self.home.file("worktrees"))
        for name in glob("*/", root_dir=self.home.file("mirrors")):
            mirror = mirror_path(self.home, name.rstrip("/"))
            listings = [f"{mirror}/.git/worktrees/{each}" for each in worktrees]
            listings += [listing_of(each, f"{mirror}/.git") for each in worktrees]
            if not any(map(os.path.exists, listings)):
                remove(mirror_record(mirror))  # first, so that half a mirror counts as none
                shutil.rmtree(mirror, ignore_errors=True)
        with suppress(OSError):
            os.rmdir(self.home.file("mirrors"))

    def _clear_after_dead_host(self) -> None:
        reaper = Reaper(self.loop, below=None)
        for left in process_tree.recorded(self.records):
            reaper.end(left.members, on_gone=lambda: None)
        self.loop.run_until(lambda: reaper.idle)
        self.temporary.clear()
        for folder in (self.records, self.files):
            for name in os.listdir(folder):
                remove(os.path.join(folder, name))


def _is_empty(entry: os.DirEntry[str]) -> bool:
    if entry.is_dir():
        return not os.listdir(entry)
    return entry.name.endswith(".lock") or not entry.stat().st_size


def remove(path: str) -> None:
    """For files that do no harm by staying. A full or read-only disk may refuse even this."""
    with suppress(OSError):
        os.unlink(path)


def log(message: str) -> None:
    """Unlike `print`, it does not fail on a full disk, so whatever follows it still happens."""
    with suppress(OSError):
        os.write(sys.stderr.fileno(), f"{message}\n".encode(errors="replace"))
