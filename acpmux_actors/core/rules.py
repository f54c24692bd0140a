"""Rules that allow or deny shell commands, such as `pytest *`. A last `*` matches any further words."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import pairwise

from acpmux_actors.core import shell
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.shell import Script, Sketch, Words

MOST_RULES = 1_000
MOST_NESTING = 4

# Their arguments are a command, or a command line.
_WRAPPERS = re.compile(
    "|".join(shell.KEYWORDS)
    + r"|(ba|z|da|k|s)?sh|builtin|bundle|busybox|command|doas|env|eval|exec|find|flock|(io)?nice|nohup|npx"
    r"|parallel|pdm|pipenv|poetry|setsid|stdbuf|su|sudo|timeout|trap|uvx?|watch|xargs"
)
# With any arguments, these would be allowed to do anything.
_TOO_GENERAL = re.compile(
    r"python[\d.]*|node|perl|ruby|php|awk|sed|rm|mv|cp|dd|chmod|chown|curl|wget|git|source|\."
)
# A rule for one of their subcommands must not allow the others.
_HAS_SUBCOMMANDS = re.compile(
    r"apt(-get)?|aws|az|brew|bun|cargo|conda|docker|dotnet|gcloud|gh|go|gradlew?|helm|just|kubectl|make|mvnw?"
    r"|p?npm|pip3?|podman|systemctl|terraform|yarn"
)
_COMPUTED = re.compile(r"\$\{_\}|[*?]|[$`[{].*|^~.*", re.DOTALL)  # the parts of a sketched word that are
_SUBCOMMAND = re.compile(r"[a-z][a-z:_-]*")


def checked(rules: Iterable[str]) -> list[str]:
    """Each in its usual spelling, once."""
    spelled = list(dict.fromkeys(_spell(*_parts(rule)) for rule in rules))
    if len(spelled) > MOST_RULES:
        raise Refusal("params.invalid", f"There may be at most {MOST_RULES:,} rules. Remove some.")
    return spelled


@lru_cache(4 * MOST_RULES)
def _parts(rule: str) -> tuple[Sequence[str], bool]:
    """Its words, and whether more may follow."""
    line, is_open = re.subn(r"(^|\s)\*\s*$", "", rule)
    script = shell.read(line)
    words = [word for command in script.commands for word in command if word is not None]
    is_one_command = (
        script.commands == [words] and not script.files and not line.rstrip().endswith(("&", ";"))
    )
    if not (script.is_certain and (is_one_command or (is_open and not line.strip()))):
        advice = "A rule is the words of one command, and may end in a separate `*`, as in 'git push *'."
        raise Refusal("params.invalid", f"{rule[:200]!r} is no rule. {advice}")
    return words, bool(is_open)


def _spell(words: Sequence[str], is_open: bool) -> str:
    return " ".join([*map(shlex.quote, words), *"*" * is_open])


def not_allowed(script: Script, rules: Sequence[str]) -> list[Words]:
    """The commands that no rule allows. A rule must match their very words."""
    patterns = [_parts(rule) for rule in rules]
    return [
        words
        for words in script.commands
        if not any(list(own) == (words[: len(own)] if is_open else words) for own, is_open in patterns)
    ]


def denying(script: Script, rules: Sequence[str]) -> str | None:
    """The first rule that a command may match, however it is spelled or wrapped."""
    commands = list(_unwrapped(script, MOST_NESTING)) if rules else []
    matching = (
        rule for rule in rules if not script.is_whole or any(_may_match(rule, each) for each in commands)
    )
    return next(matching, None)


def _unwrapped(script: Script, nesting: int) -> Iterator[Sketch]:
    for words in script.sketches:
        yield words
        start = next((at for at, word in enumerate(words) if not re.match(r"\w+=", word)), len(words))
        yield (words := words[start:])
        if words and (_COMPUTED.search(program := _program(words[0])) or _WRAPPERS.fullmatch(program)):
            for at, word in enumerate(words[1:200], 1):
                yield words[at:]
                yield from (
                    _unwrapped(shell.read(word), nesting - 1) if nesting and word.split() != [word] else ()
                )


def _program(word: str) -> str:
    return posixpath.basename(word)


def _may_become(word: str, wanted: str) -> bool:
    return word == wanted or fnmatchcase(wanted, _COMPUTED.sub("*", word))


def _may_match(rule: str, words: Sketch) -> bool:
    """Options may stand anywhere, and one that is not the rule's may take the next word as its value."""
    own, is_open = _parts(rule)
    if not own or not words:
        return bool(words)
    program, rest = _program(words[0]), words[1:]
    options = [word for word in own[1:] if word.startswith("-")]
    operands = [word for word in own[1:] if word not in options]
    # A computed program is known only by its arguments.
    is_likely = len(own) > 1 and _may_become(program, _program(own[0])) and set(operands) <= set(rest)
    if not (program == _program(own[0]) or is_likely) or not all(_has_option(rest, each) for each in options):
        return False
    matched = {0}  # how many of them may have been seen
    for at, (before, word) in enumerate(pairwise(["", *rest]), 1):
        is_value = len(before) == 2 and before[0] == "-" and before not in options and at < len(rest)
        fits = str.__eq__ if is_value else _may_become
        onward = {count + 1 for count in matched if count < len(operands) and fits(word, operands[count])}
        may_skip = word.startswith("-") or before.startswith("-") or _COMPUTED.search(word)
        matched = onward | {count for count in matched if may_skip or (is_open and count == len(operands))}
    return len(operands) in matched


def _has_option(words: Sketch, option: str) -> bool:
    """`-rf` is also there as `-fr` or `-r -f`, and `--force` as `--force=x`."""
    letters = {letter for word in words if re.fullmatch(r"-\w+", word) for letter in word[1:]}
    is_spread = re.fullmatch(r"-\w+", option) and set(option[1:]) <= letters
    return bool(is_spread) or any(option in (word, word.partition("=")[0]) for word in words)


def rules_for(script: Script, rules: Sequence[str]) -> list[str] | None:
    """What to add so that this and its like are allowed. None if no rule could allow it."""
    if script.files and not script.commands:  # a bare redirect, which empties a file
        return None
    wanted = [_rule_for(words) for words in not_allowed(script, rules)]
    return list(dict.fromkeys(filter(None, wanted))) if script.is_certain and all(wanted) else None


def _runs_anything(program: str) -> bool:
    return bool(_WRAPPERS.fullmatch(program) or _TOO_GENERAL.fullmatch(program))


def _rule_for(words: Words) -> str | None:
    """The program and its subcommands with any arguments, or else the very command."""
    known = [word for word in words if word is not None]
    head = known[: (*words, None).index(None)]
    count = 3 if head[1:2] == ["-m"] or head[1:2] == ["run"] else 2
    named = head[:count] if all(_SUBCOMMAND.fullmatch(word) for word in head[count - 1 : count]) else head[:1]
    programs = [_program(word) for word in named]
    is_general = (
        not named
        or "=" in named[0]
        or _runs_anything(programs[0])
        or (len(named) == 1 and _HAS_SUBCOMMANDS.fullmatch(programs[0]))
    )
    has_subcommand = len(named) == 3 or (named[:1] == ["git"] and len(named) == 2)
    if is_general and not (has_subcommand and not _runs_anything(programs[-1])):
        return _spell(known, False) if known == words else None
    return _spell(named, True)
