"""When a limit ends, in each form in which the agents and their model APIs say so."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from acpmux_actors.core.vocabulary import LARGEST, Json
from acpmux_actors.protocol.acp import dig

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_UNIT_MS = {"ms": 1, "milli": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_JUST_PASSED = timedelta(minutes=30)  # such a time is not tomorrow's

_LEAD = r"(?:resets?|retry|try again|regain access)"
_AMOUNT = (
    r"(\d{1,9}(?:\.\d+)?) ?(ms|milli|[smhd])(?:econds?|seconds?|ecs?|inutes?|ins?|ours?|rs?|ays?)?(?![a-z])"
)
# "reset after 2h3m10s", "try again in 2 days 3 hours"
_DELAY = re.compile(rf"{_LEAD} (?:after|in) ((?:{_AMOUNT},? ?(?:and )?)+)", re.IGNORECASE)
# "resets Jan 7, 3:19pm (Europe/Paris)", "try again at Jan 7th, 2027 3:18 PM"
_CLOCK = re.compile(
    rf"{_LEAD} (?:at |on )?(?:(?P<month>{'|'.join(_MONTHS)})\w* (?P<day>\d\d?)(?:st|nd|rd|th)?,? "
    r"(?:(?P<year>\d{4}),? )?(?:at )?)?(?P<hour>1[0-2]|[1-9])(?::(?P<minute>[0-5]\d))?\s?(?P<half>[ap])m"
    r"(?: \((?P<zone>[\w/+-]+)\))?",
    re.IGNORECASE,
)
_UTC = re.compile(rf"{_LEAD} (?:at|on) (\d{{4}}-\d\d-\d\d)(?: at |[T ])([\d:.]+) ?(?:UTC|Z)", re.IGNORECASE)


def stated(error: Json, now: int) -> int | None:
    message = str(error.get("message"))[:4000]
    return _field(dig(error, "data", "resetsAt"), now) or _delay(message, now) or _time(message, now)


def _field(value: object, now: int) -> int | None:
    if isinstance(value, str):
        with suppress(ValueError):
            value = datetime.fromisoformat(value).timestamp()
    if not isinstance(value, int | float) or not 0 < value < LARGEST:
        return None
    return int(value if value > now / 100 else value * 1000)  # it may be in seconds


def _delay(message: str, now: int) -> int | None:
    """The longest, if it names several."""
    delays = [
        sum(float(count) * _UNIT_MS[unit] for count, unit in re.findall(_AMOUNT, found[1].lower()))
        for found in _DELAY.finditer(message)
    ]
    return _field(now + round(max(delays)), now) if delays else None


def _time(message: str, now: int) -> int | None:
    """A clock's time has no seconds, so this is the end of that minute. With no zone it is local."""
    if found := _UTC.search(message):
        return _field(f"{found[1]}T{found[2]}Z", now)
    if not (found := _CLOCK.search(message)):
        return None
    with suppress(KeyError, ValueError, OSError):
        zone = ZoneInfo(found["zone"]) if found["zone"] else None
        earliest = datetime.fromtimestamp(now / 1000, zone) - _JUST_PASSED
        hour = int(found["hour"]) % 12 + 12 * (found["half"].lower() == "p")
        at = earliest.replace(hour=hour, minute=int(found["minute"] or 0), second=0, microsecond=0)
        if found["month"]:
            month, day = _MONTHS.index(found["month"].lower()) + 1, int(found["day"])
            year = int(found["year"] or at.year + ((month, day) < (at.month, at.day)))
            at = at.replace(year, month, day)
        elif at < earliest:
            at += timedelta(days=1)
        return (int(at.timestamp()) + 60) * 1000
    return None
