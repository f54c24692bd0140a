"""ReadPiece and WritePiece: moving commits between the person's repository and a mirror, as a git pack."""

import os
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from tempfile import TemporaryDirectory

from acpmux_actors.core.limits import MIB
from acpmux_actors.host.jobs import mirrors
from acpmux_actors.host.worktrees import records
from acpmux_actors.host.worktrees.worktree import git_in
from acpmux_actors.protocol.jobs import Piece, ReadPiece, Transfer, WritePiece, Written
from acpmux_actors.system.git import HASH, Git, GitError
from acpmux_actors.system.home import Home

PIECE_BYTES = MIB // 2
PACK_BYTES = 4_096 * MIB
_ABANDONED_SECONDS = 3_600
_PACKS = "transfers/acpmux-packs"


def read(home: Home, job: ReadPiece, env: Mapping[str, str]) -> Piece:
    transfer, pack, offset, mirrored = job.transfer, job.pack, job.offset, None
    _require_hashes(transfer.commit, *job.have, *filter(None, [pack]))
    git = mirrors.git_of(home, transfer, env) if transfer.is_homeward else git_in(transfer.checkout, env)
    if not os.path.exists(_file(home, "out", transfer, pack)):
        pack, offset = "", 0
    if not offset and not transfer.is_homeward:
        mirrored = mirrors.describe(git, transfer)
    pack = pack or _make_pack(home, git, job)
    with open(path := _file(home, "out", transfer, pack), "rb") as file:
        size = os.fstat(file.fileno()).st_size
        data = os.pread(file.fileno(), PIECE_BYTES, offset)
        os.utime(file.fileno())  # it is not abandoned
    if offset + len(data) == size or size > PACK_BYTES:
        os.unlink(path)
    _require_size(size)
    return Piece(pack, size, offset, data, mirrored)


def write(home: Home, job: WritePiece, env: Mapping[str, str]) -> Written:
    transfer, piece = job.transfer, job.piece
    _require_hashes(transfer.commit)
    if piece and piece.mirrored and not transfer.is_homeward:
        mirrors.make(home, transfer, piece.mirrored, env)
    if piece and (length := _append(home, transfer, piece)) < piece.size:
        return Written(False, have=job.have, pack=piece.pack, offset=length)
    if not transfer.is_homeward and not mirrors.exists(home, transfer):
        return Written(False)
    git = git_in(transfer.checkout, env) if transfer.is_homeward else mirrors.git_of(home, transfer, env)
    if piece:
        _unpack(git, _file(home, "in", transfer, piece.pack), is_trusted=not transfer.is_homeward)
    if git.succeeds("rev-list", "--objects", "--quiet", transfer.commit, "--not", "--all"):
        return Written(True, "" if transfer.is_homeward else mirrors.advance(git, transfer))
    if piece:
        raise GitError(f"the other machine sent {transfer.commit[:7]} without all that it needs")
    return Written(False, have=[*filter(None, [git.commit_of(f"refs/heads/{transfer.branch}")])])


def discard_abandoned(home: Home) -> None:
    """The packs of transfers that were given up, as when their session was removed."""
    with suppress(OSError):
        for entry in list(os.scandir(home.file(_PACKS))):
            if entry.is_file() and time.time() - entry.stat().st_mtime > _ABANDONED_SECONDS:
                os.unlink(entry)


def _file(home: Home, way: str, transfer: Transfer, pack: str) -> str:
    return home.file(f"{_PACKS}/{way}-{transfer.session}-{pack}.pack")


def _prepare_folder(home: Home) -> str:
    """It is listed among the host's `TemporaryFolders`, so it goes when the host leaves or is replaced."""
    folder, listed = home.file(_PACKS), home.file("temporary")
    for each in (folder, listed):
        os.makedirs(each, mode=0o700, exist_ok=True)
    with suppress(FileExistsError):
        os.symlink(folder, f"{listed}/{os.path.basename(folder)}")
    return folder


def _make_pack(home: Home, git: Git, job: ReadPiece) -> str:
    wanted = [job.transfer.commit, *(f"^{each}" for each in job.have if git.commit_of(each))]
    with TemporaryDirectory(dir=_prepare_folder(home)) as folder:
        # With these two, git writes nothing in the repository, which may be on another disk.
        objects = {
            "GIT_OBJECT_DIRECTORY": folder,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": f"{git.repository()}/objects",
        }
        arguments = "pack-objects", "--quiet", "--revs", "--delta-base-offset", f"{folder}/new"
        pack = git.run(arguments, "\n".join(wanted) + "\n", objects, ["pack.packSizeLimit=0"])[1].strip()
        os.replace(f"{folder}/new-{pack}.pack", _file(home, "out", job.transfer, pack))
    return pack


def _append(home: Home, transfer: Transfer, piece: Piece) -> int:
    """Returns how much of the pack is here."""
    _require_hashes(piece.pack)
    _require_size(piece.size)
    if not piece.data:
        raise GitError("the other machine sent an empty piece of a pack")
    if not piece.offset:
        _prepare_folder(home)
    with open(_file(home, "in", transfer, piece.pack), "ab") as file:
        if 0 <= piece.offset <= file.tell() < piece.offset + len(piece.data):
            file.write(piece.data[file.tell() - piece.offset :])
        return file.tell()


def _unpack(git: Git, path: str, is_trusted: bool) -> None:
    """Git sees a pack only once its index is there. Old histories of the person's may fail `--strict`."""
    index, packs = path.removesuffix("pack") + "idx", f"{git.repository()}/objects/pack"
    try:
        name = git("index-pack", "--no-rev-index", *["--strict"] * (not is_trusted), path)
        for source in (path, index):
            arriving = shutil.move(source, f"{packs}/tmp_acpmux_{os.getpid()}")
            with open(arriving, "rb") as file:
                os.fsync(file)
            os.replace(arriving, f"{packs}/pack-{name}{os.path.splitext(source)[1]}")
    finally:
        records.delete(path, index)


def _require_hashes(*names: str) -> None:
    for name in names:
        if not HASH.fullmatch(name):
            raise GitError(f"the other machine gave {name[:80]!r} as a hash")


def _require_size(size: int) -> None:
    if size > PACK_BYTES:
        raise GitError(
            f"its commits take {size // MIB:,} MiB, and the limit between machines is {PACK_BYTES // MIB:,}. "
            "Start the tree in a shallow clone, or run its tasks on this machine."
        )
