"""What people mean by `~` and `$NAME`, where no shell has been to replace them."""

import os
import re
from collections.abc import Mapping


def absolute(path: str | os.PathLike[str]) -> str:
    return os.path.abspath(os.path.expanduser(path))


def with_home(word: str, env: Mapping[str, str]) -> str:
    first, slash, rest = word.partition("/")
    is_in_home = first in ("~", "$HOME", "${HOME}")
    return (env.get("HOME") or os.path.expanduser("~")) + slash + rest if is_in_home else word


def expanded(value: str, env: Mapping[str, str]) -> str:
    """A variable's value. A name that is not set stays as it is, since `$` may be part of a password."""
    value = ":".join(with_home(part, env) for part in value.split(":"))
    return re.sub(r"\$(\w+)|\$\{(?:env:)?(\w+)\}", lambda name: env.get(name[1] or name[2], name[0]), value)


def laid_over(env: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    return {**env, **{name: expanded(value, env) for name, value in given.items()}}
