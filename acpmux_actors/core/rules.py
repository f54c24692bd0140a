"""Rules that allow or deny shell commands, such as `pytest *`. A last `*` matches any further words."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from acpmux_actors.core import shell
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.shell import Script, Words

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


def _unwrapped(script: Script, nesting: int) -> Iterator[Words]:
    for words in script.commands:
        yield words
        start = next((at for at, word in enumerate(words) if not re.match(r"\w+=", word or "")), len(words))
        yield words[start:]
        if start < len(words) and (words[start] is None or _WRAPPERS.fullmatch(_program(words[start]) or "")):
            for at, word in enumerate(words[start + 1 : start + 200], start + 1):
                if word is not None:
                    yield words[at:]
                    yield from _unwrapped(shell.read(word), nesting - 1) if nesting and " " in word else ()


def _program(word: str | None) -> str | None:
    return word and posixpath.basename(word)


def _may_match(rule: str, words: Words) -> bool:
    """Options may stand anywhere, and one that is not the rule's may take the next word as its value."""
    own, is_open = _parts(rule)
    if not own or not words:
        return bool(words)
    if _program(words[0]) not in (None, _program(own[0])) or (words[0] is None and len(own) == 1):
        return False
    rest, options = words[1:], [word for word in own[1:] if word.startswith("-")]
    if not all(_has_option(rest, option) for option in options):
        return False
    operands = [word for word in own[1:] if word not in options]
    matched, after_option = {0}, False  # how many of them may have been seen
    for word in rest:
        is_option = bool(word and word.startswith("-"))
        onward = {count + 1 for count in matched if count < len(operands) and word in (None, operands[count])}
        may_skip = is_option or after_option or word is None
        matched = onward | {count for count in matched if may_skip or (is_open and count == len(operands))}
        after_option = is_option
    return len(operands) in matched


def _has_option(words: Words, option: str) -> bool:
    """`-rf` is also there as `-fr` or `-r -f`, and `--force` as `--force=x`."""
    known = [word for word in words if word]
    letters = {letter for word in known if re.fullmatch(r"-\w+", word) for letter in word[1:]}
    is_spread = re.fullmatch(r"-\w+", option) and set(option[1:]) <= letters
    return bool(is_spread) or any(option in (word, word.partition("=")[0]) for word in known)


def rules_for(script: Script, rules: Sequence[str]) -> list[str] | None:
    """What to add so that this and its like are allowed. None if no rule could allow it."""
    wanted = [_rule_for(words) for words in not_allowed(script, rules)]
    return list(dict.fromkeys(filter(None, wanted))) if script.is_certain and all(wanted) else None


def _rule_for(words: Words) -> str | None:
    """The program and its subcommands with any arguments, or else the very command."""
    known = [word for word in words if word is not None]
    head = known[: (*words, None).index(None)]
    count = 3 if head[1:2] == ["-m"] or head[1:2] == ["run"] else 2
    named = head[:count] if all(_SUBCOMMAND.fullmatch(word) for word in head[count - 1 : count]) else head[:1]
    programs = [_program(word) or "" for word in named]
    is_general = (
        not named
        or "=" in named[0]
        or _WRAPPERS.fullmatch(programs[0])
        or _TOO_GENERAL.fullmatch(programs[0])
    )
    has_subcommand = len(named) == 3 or (named[:1] == ["git"] and len(named) == 2)
    if is_general and not (has_subcommand and not _TOO_GENERAL.fullmatch(programs[-1])):
        return _spell(known, False) if known == words else None
    return _spell(named, True)
