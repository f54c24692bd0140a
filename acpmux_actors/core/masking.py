"""Hiding passwords in URLs, and the values of an environment's secret variables, behind as many stars."""

import builtins
import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

SESSION_TOKEN = "ACPMUX_SESSION_TOKEN"
SECRET_CHARS = 12  # a shorter value would match ordinary text
_ANCHOR_CHARS = SECRET_CHARS // 2  # by which a piece of a secret is found
_CUTS = ("\n", "\r", "…", "...")

_SECRET_NAME = re.compile(
    "SECRET|PASSW|PASSPHRASE|CREDENTIAL|CONNECTION_?STRING|WEBHOOK|(TOKEN|KEY|.PWD)S?(?![A-Z])"
    "|(?<![A-Z])(PAT|PASS|PW|DSN|AUTH|AUTHORIZATION|COOKIES?|JWT|BEARER|HEADERS)(?![A-Z])"
)
# These say where a secret is, or how it is used.
_HARMLESS_NAME = re.compile(
    "(_(FILE|PATH|DIR|SOCK|NAME|USER|USERNAME|EMAIL|HOST|DOMAIN|ENDPOINT|REGION|TYPE|METHOD|MODE|PROVIDER)"
    r"|(?<!WEBHOOK)_UR[IL]|(PUBLIC|PUBLISHABLE)_KEY|^GIT_CONFIG_KEY_\d+|^OLDPWD)$"
)
# A key in base64 may begin with a slash too.
_PATH = re.compile(r"(~|\.\.?|/[a-z][a-z0-9_.-]{2,}|/(Users|Volumes|Library|Applications|System))/[^\n]*")

# Neither part holds a slash, so no character is looked at for more than one URL.
_USER_CHARS, _PASSWORD_CHARS = 256, 4096
_USER = rf"[^\s:/?#\"'<>\\]{{0,{_USER_CHARS}}}"
_PASSWORD = rf"[^\s/?#\"'<>\\]{{0,{_PASSWORD_CHARS}}}"
_URL_REACH = len("://:@") + _USER_CHARS + _PASSWORD_CHARS
_NOT_MASKED_YET = r"(?!\*++@[^\s/@]*+(?!@))"
_URL = re.compile(f"(://{_USER}+:){_NOT_MASKED_YET}({_PASSWORD})(?=@)")
_BLOCK_CHARS = 1 << 16
_UNFINISHED_URL = re.compile(f":(?:/|//{_USER}(?::({_PASSWORD}))?)?")
_URL_VALUE = re.compile(r"[\w+.:-]+://([^\s:/]*:(\S+))@")
_URL_TOKEN = re.compile(r"https?://(?=[\w-]*\d)([\w-]{20,})@")  # in place of a user and a password
_SETTING = re.compile(r"(?<!\w)(\w+)=([^\s&;,\"']+)")  # in a URL's query, a connection string or options
_JSON_FIELD = re.compile(r'"(\w+)":\s*("(?:[^"\\]|\\.)*")')
# A placeholder hides nothing, and whoever approves a command must see what it would run.
_CODE = re.compile(r"`|\$[({]|\$IFS|^(\$[A-Z_]+|\{.*\}|%s)$")
_NEVER_ESCAPED = re.compile(r"[A-Za-z0-9_.-]+")
_STARS = re.compile(r"\*\*\*|:\*+@")

# What these hold must arrive as it is, unless it is a tool's own input or output.
_PROTOCOL_FIELDS = frozenset(
    {"id", "method", "sessionId", "sessionUpdate", "toolCallId", "optionId", "kind", "status", "stopReason"}
)
_FREE_FORM = frozenset({"rawInput", "rawOutput", "arguments", "data", "toolResponse"})

Span = tuple[int, int]


class Masker:
    def __init__(self, env: Mapping[str, str]) -> None:
        secrets = {secret for name, value in env.items() for secret in _secrets(name, value)}
        self._forms = {form for secret in secrets for form in _forms(secret)}
        self._anchors = {(each, at) for each in secrets if "\n" not in each for at in _anchor_starts(each)}
        # However a secret is escaped, wrapped or cut, one of these is there as it is.
        parts = [secret[at : at + _ANCHOR_CHARS] for secret, at in self._anchors]
        parts += (secret for secret in secrets if "\n" in secret)
        self._clues = {max(_NEVER_ESCAPED.findall(part), key=len, default="").encode() for part in parts}
        self.reach = max([_URL_REACH, *map(len, self._forms)])  # no secret is longer

    def text(self, text: str) -> str:
        spans = []
        for form in self._forms:
            end = 0
            while (start := text.find(form, end)) >= 0:
                spans.append((start, end := start + len(form)))
        masked = "".join(_without_passwords(text)) if "@" in text else text
        masked = _starred(masked, spans)
        return _starred(masked, [span for anchor in self._anchors for span in _pieces(masked, *anchor)])

    def bytes(self, data: builtins.bytes, spared: Collection[str] = ()) -> builtins.bytes:
        """A line of JSON stays one, with its protocol's fields and those named in `spared` as they were."""
        if not self._may_hold_secret(data):
            return data
        masked: list[builtins.bytes] = []
        for is_json, lines in groupby(data.split(b"\n"), lambda line: line.lstrip()[:1] in (b"{", b"[")):
            if is_json:
                masked += (self._json(line, spared) for line in lines)
            else:
                masked.append(self._plain(b"\n".join(lines)))
        return b"\n".join(masked)

    def unfinished(self, text: str) -> tuple[int, int]:
        """For text that will go on: where a match may have begun, and where the part to hide would."""
        begun = hidden = len(text)
        for form in self._forms:
            start = max(len(text) - len(form), -1)
            while (start := text.find(form[0], start + 1, hidden)) >= 0:
                if form.startswith(text[start:]):
                    begun = hidden = start
        for start in (text.rfind("://", -_URL_REACH), len(text) - 2, len(text) - 1):
            if start >= 0 and (url := _UNFINISHED_URL.fullmatch(text, start)):
                return min(begun, start), min(hidden, url.start(1)) if url[1] else hidden
        return begun, hidden

    def _may_hold_secret(self, data: builtins.bytes) -> bool:
        has_login = b"@" in data and (b"://" in data or b":\\/\\/" in data)
        return has_login or any(clue in data for clue in self._clues)

    def _plain(self, data: builtins.bytes) -> builtins.bytes:
        return self.text(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def _json(self, line: builtins.bytes, spared: Collection[str]) -> builtins.bytes:
        if not self._may_hold_secret(line):
            return line
        try:
            value = json.loads(line.decode(errors="replace"))
            masked = self._value(value, {*_PROTOCOL_FIELDS, *spared} if _is_message(value) else ())
            if masked == value:
                return line
            text = json.dumps(masked, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
        except (ValueError, RecursionError):
            return self._plain(line)
        return text.encode(errors="backslashreplace")

    def _value(self, value: object, spared: Collection[str]) -> object:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self._value(each, spared) for each in value]
        if not isinstance(value, dict):
            return value
        if not spared:
            return {self.text(key): self._value(each, ()) for key, each in value.items()}
        return {
            key: each if key in spared else self._value(each, () if key in _FREE_FORM else spared)
            for key, each in value.items()
        }


def _without_passwords(text: str) -> Iterator[str]:
    """In blocks, each cut where a URL begins, so that no step runs once for each URL in Python."""
    start = 0
    while start < len(text):
        end = found if (found := text.find("://", start + _BLOCK_CHARS)) >= 0 else len(text)
        parts = _URL.split(text[start:end])
        passwords = parts[2::3]
        if any(map("".join(passwords).__contains__, "`${%")):
            shown = {each: each if _CODE.search(each) else "*" * len(each) for each in set(passwords)}
            parts[2::3] = map(shown.__getitem__, passwords)
        else:
            parts[2::3] = map("*".__mul__, map(len, passwords))
        yield "".join(parts)
        start = end


def _anchor_starts(secret: str) -> tuple[int, ...]:
    """A cut leaves a secret's start or its end, and a line break cannot fall in both of the first two."""
    return (0, _ANCHOR_CHARS, len(secret) - _ANCHOR_CHARS) if len(secret) >= SECRET_CHARS else (0,)


def _pieces(text: str, secret: str, at: int) -> Iterator[Span]:
    """What is left of a secret in output that an agent has cut short, or wrapped as a terminal does."""
    head, anchor, tail = secret[:at][::-1], secret[at : at + _ANCHOR_CHARS], secret[at + _ANCHOR_CHARS :]
    reach, end = 2 * len(secret), 0
    while (start := text.find(anchor, end)) >= 0:
        end = start + len(anchor)
        after = _agreement(text[end : end + reach], tail)
        before = after and _agreement(text[max(start - reach, 0) : start][::-1], head)
        if before and after and before.letters + len(anchor) + after.letters >= SECRET_CHARS:
            yield start - before.chars, end + after.chars


class _Agreement(NamedTuple):
    chars: int  # of the text, with its line breaks
    letters: int  # of the secret


def _agreement(text: str, rest: str) -> _Agreement | None:
    """How far `text` reads as `rest`, up to the end of either or to a cut. None if it is other text."""
    chars, letters, last_cut = 0, 0, None
    for index, char in enumerate(text):
        if letters == len(rest):
            break
        if text.startswith(_CUTS, index):
            last_cut = _Agreement(chars, letters)
        if char == rest[letters]:
            chars, letters = index + 1, letters + 1
        elif char not in "\r\n":
            return last_cut
    return _Agreement(chars, letters)


def _starred(text: str, spans: Collection[Span]) -> str:
    """Spans may overlap."""
    if not spans:
        return text
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        start = max(start, done)
        if start < end:
            parts += text[done:start], "*" * (end - start)
            done = end
    return "".join([*parts, text[done:]])


def may_be_masked(text: str) -> bool:
    return bool(_STARS.search(text))


def _is_message(value: object) -> bool:
    return isinstance(value, dict) and not value.keys().isdisjoint(("jsonrpc", "method", "result"))


def _is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name) and not _PATH.fullmatch(value)


def _secrets(name: str, value: str) -> Iterator[str]:
    name, value = name.upper(), value.strip()
    found: list[str] = []
    if name == SESSION_TOKEN and value:
        yield value
    if _is_secret(name, value):
        # Lines are printed one by one too, and a token without the header or scheme before it.
        lines = [line.strip() for line in value.splitlines() if not line.startswith("-----")]
        found += value, *lines, *re.findall(r"(?:Bearer|Basic) (\S+)", value)
        for key, quoted in _JSON_FIELD.findall(value):
            with suppress(ValueError):
                found += _secrets(key, json.loads(quoted))
    for key, setting in _SETTING.findall(value):
        if _is_secret(key.upper(), setting):
            found.append(setting)
    found += _URL_TOKEN.findall(value)
    if "://" in value and (url := _URL_VALUE.match(value)):
        found.append(url[2])
        if "%" in url[2]:
            from urllib.parse import unquote

            found.append(unquote(url[2]))
        if len(url[2]) < SECRET_CHARS and not _URL.search(value):  # its password is not escaped as it must be
            yield f"{url[1]}@"
    yield from (secret for secret in found if len(secret) >= SECRET_CHARS)


def _forms(secret: str) -> set[str]:
    """As it is, and as a program prints it inside JSON."""
    escaped = {json.dumps(secret, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)}
    return {secret, *escaped, *(form.replace("/", "\\/") for form in escaped)}
