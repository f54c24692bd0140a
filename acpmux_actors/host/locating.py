"""Where the paths of a permission request lead. When in doubt, a path is outside."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice, takewhile
from urllib.parse import unquote

from acpmux_actors.core.masking import may_be_masked
from acpmux_actors.core.vocabulary import Place
from acpmux_actors.host.paths import readable_folder
from acpmux_actors.protocol.frames import Locate
from acpmux_actors.system.home import Home
from acpmux_actors.system.projects import Checkout, checkouts_around, is_inside, is_within, upward

_PATH_CHARS = 4096
_REQUEST_CHARS = 128 * 1024
_ENTRIES = 256  # of one folder of settings, in the search for links
_LEAST_ALLOWED_FIRST: tuple[Place, ...] = ("outside", "other_checkout", "settings", "readable", "own")

_PACKAGES = re.compile(
    r"/(site-packages|dist-packages|node_modules|lib(64)?/(python|pypy)3\.\d+t?|lib/(ruby|jvm|rustlib)"
    r"|\.cargo/(registry|git/checkouts)|\.rustup/toolchains|go/pkg/mod|\.m2/repository|\.nuget/packages"
    r"|\.gradle/caches/modules-2|\.pub-cache/hosted|\.gem/ruby)/"
    r"|^/(usr(/local)?/(include|go|(lib|share)/go(lang|-[\d.]+)?)|opt/homebrew/(include|Cellar)|var/lib/gems"
    r"|Library/(Developer/CommandLineTools/SDKs|Java/JavaVirtualMachines))/"
)
_CREDENTIALS = re.compile(
    r"/(\.(env(rc|\.[^/]*)?|npmrc|yarnrc(\.yml)?|pypirc|netrc|git|git-credentials|ssh|aws|gnupg)"
    r"|\.?(credentials|secrets?|auth)\.(json|toml|ya?ml)|id_(rsa|ecdsa|ed25519)|[^/]*\.(pem|key|p12|pfx))/"
    r"|/\.?credentials/$",
    re.IGNORECASE,
)


class Locator:
    def __init__(
        self, request: Locate, home: Home, user_homes: Collection[str], temporary: str | None
    ) -> None:
        self._request = request
        self._cwd = os.path.realpath(request.cwd)
        self._home = home.path
        self._worktrees = os.path.realpath(home.file("worktrees"))
        self._readable = readable_folder(home)
        self._user_homes = user_homes
        self._temporary = temporary
        self._checkouts = list(checkouts_around(self._cwd))
        self._worktree = next((c for c in self._checkouts if os.path.dirname(c.top) == self._worktrees), None)
        self._linked: dict[str, list[str]] = {}

    def places(self) -> list[Place]:
        places: list[Place] = []
        room = _REQUEST_CHARS
        for path in self._request.paths:
            room -= len(path)
            places.append(self._place(path) if room >= 0 else "outside")
        return places

    def _place(self, path: str) -> Place:
        # Masking may have hidden the name of a link.
        if not 0 < len(path) <= _PATH_CHARS or may_be_masked(path):
            return "outside"
        try:
            return min(map(self._place_of_one, self._readings(path)), key=_LEAST_ALLOWED_FIRST.index)
        except (OSError, ValueError, RecursionError):  # it can name no file
            return "outside"

    def _readings(self, path: str) -> set[str]:
        """Agents differ in what they trim, decode and expand, and in whether `..` comes before links."""
        spellings = {path, path.strip(), unquote(path.removeprefix("file://"))}
        for each in [each for each in spellings if each.startswith("~")]:
            is_own = each.partition("/")[0] == "~"
            spellings |= (
                {home + each[1:] for home in self._user_homes} if is_own else {os.path.expanduser(each)}
            )
        joined = {os.path.join(self._request.cwd, each) for each in spellings}
        return joined | set(map(os.path.normpath, joined))

    def _place_of_one(self, spelled: str) -> Place:
        real = os.path.realpath(spelled)
        if spelled.lstrip("/").startswith(("proc/", "dev/fd/")):
            return "outside"  # these lead elsewhere for the agent than for this process
        if self._is_acpmux_file(real):
            return "readable" if is_inside(real, self._readable) else "outside"
        is_own = is_inside(real, self._cwd)
        is_trees = not is_own and any(is_within(real, folder) for folder in self._request.tree_dirs)
        if not is_own and (other := self._other_checkout(real)):
            if self._request.is_edit:
                return "other_checkout"
            # It may be read, which must not open a home that is a repository, or keys beside the tree.
            holds_home = any(is_inside(os.path.realpath(home), other.top) for home in self._user_homes)
            is_private = holds_home or _CREDENTIALS.search(
                f"{real.removeprefix(other.top)}/".replace("/.git/", "/")
            )
            return "outside" if is_private and not is_trees else "other_checkout"
        if is_own:
            return "settings" if self._is_setting(os.path.normpath(spelled), real) else "own"
        is_temporary = self._temporary and is_inside(real, self._temporary)
        return "readable" if is_trees or is_temporary or _is_installed(real) else "outside"

    def _is_acpmux_file(self, real: str) -> bool:
        in_worktree = real.startswith(f"{self._worktrees}/") and real[len(self._worktrees) + 1] != "."
        return _is_inside_in_any_case(real, self._home) and not in_worktree

    def _other_checkout(self, real: str) -> Checkout | None:
        if not (own := self._worktree) or is_inside(real, own.top):
            return None
        if is_inside(real, own.repository):
            return Checkout(own.repository, own.repository, own.repository)
        return next((each for each in checkouts_around(real) if each.shares_repository(own)), None)

    def _is_setting(self, spelled: str, real: str) -> bool:
        below = [real.removeprefix(self._cwd), spelled.removeprefix(os.path.normpath(self._request.cwd))]
        for rest in below if is_inside(spelled, os.path.normpath(self._request.cwd)) else below[:1]:
            if any(f"/{name.casefold()}/" in f"/{rest.casefold()}/" for name in self._request.settings):
                return True
        top = self._checkouts[0].top if self._checkouts else self._cwd
        folders = takewhile(lambda folder: is_inside(folder, top), upward(os.path.dirname(real)))
        targets = [target for folder in {*folders, self._cwd} for target in self._targets_of_links(folder)]
        targets += (each.git_dir for each in self._checkouts)
        return any(_is_inside_in_any_case(real, target) for target in targets)

    def _targets_of_links(self, folder: str) -> list[str]:
        """Where a folder's settings really are, such as the script that a git hook links to."""
        if folder not in self._linked:
            self._linked[folder] = targets = []
            for name in self._request.settings:
                if os.access(path := os.path.join(folder, name), os.F_OK, follow_symlinks=False):
                    inner = _links_in(f"{path}/hooks", 1) if name == ".git" else _links_in(path, 2)
                    targets.append(os.path.realpath(path))
                    targets += (
                        each for each in map(os.path.realpath, inner) if not is_inside(self._cwd, each)
                    )
        return self._linked[folder]


def _links_in(folder: str, depth: int) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in islice(entries, _ENTRIES):
            if entry.is_symlink():
                yield entry.path
            elif depth > 1 and entry.is_dir() and entry.name not in ("node_modules", "worktrees"):
                yield from _links_in(entry.path, depth - 1)


def _is_inside_in_any_case(path: str, folder: str) -> bool:
    return is_inside(path.casefold(), folder.casefold())


def _is_installed(real: str) -> bool:
    return bool(_PACKAGES.search(f"{real}/")) and not _CREDENTIALS.search(f"{real}/")
