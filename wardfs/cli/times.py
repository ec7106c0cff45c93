"""Times as people type them, in the local zone. One that can be read two ways is never guessed."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from wardfs.errors import BadInput
from wardfs.text import visible

_EPOCH = datetime.fromtimestamp(0, UTC)
_DAY = 86400
_UNITS = {
    name: seconds
    for names, seconds in (
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", _DAY),
        ("w wk week weeks", 7 * _DAY),
        ("mo month months", 30 * _DAY),
        ("y yr year years", 365 * _DAY),
    )
    for name in names.split()
}
_AMOUNT = r"(\d+(?:\.\d+)?|an? |last ) ?([a-z]+)"
_CLOCK = re.compile(
    r"(?:^|(?<=\d)t|,? (?:at )?)(?P<hour>\d\d?)(?=:| ?[ap]m)"
    r"(?P<rest>(?::\d\d(?::\d\d(?:[.,](?P<fraction>\d+))?)?)?)"
    r"(?: ?(?P<half>[ap])m)?(?: ?(?P<zone>z|utc|gmt|[+-]\d\d(?::?\d\d)?))?$"
)
_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%m.%d.%Y"),
    *("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y"),
)


class Period(NamedTuple):
    """A time's ends, in nanoseconds since the epoch. A date is a whole day, and a time a second."""

    first: int
    last: int


def read(given: str, now: int, *, may_be_ahead: bool = False) -> Period:
    """Read a time as typed. No span ends later than `now`, unless it may."""
    text = " ".join(given.lower().split())
    try:
        span = _ago(text, now) or _named(text, _local(now).date())
    except _TwoWays as error:
        raise BadInput(f"'{visible(given)}' {error}") from None
    except (ValueError, OverflowError, OSError):
        raise BadInput(
            f"'{visible(given[:100])}' is not a time that wardfs can read. Give one like '2h ago', "
            "'yesterday', 'yesterday 14:30', 2026-03-04 or 2026-03-04T14:30:00+01:00."
        ) from None
    if may_be_ahead:
        return span
    if span.first > now:
        raise BadInput(
            f"'{visible(given)}' is {shown(span.first)}, which is in the future: it is now "
            f"{shown(now)}. Give an earlier time."
        )
    return Period(span.first, min(span.last, now))


def of_day(given: str) -> str:
    """Read a time of day as typed, such as 7:30 or 6pm, and give it as HH:MM."""
    text = " ".join(given.lower().split())
    for form in ("%H:%M", "%H", "%I:%M%p", "%I:%M %p", "%I%p", "%I %p"):
        with suppress(ValueError):
            return f"{datetime.strptime(text, form):%H:%M}"
    raise BadInput(
        f"'{visible(given[:100])}' is not a time of day. Give one like 07:30 or 6pm, in local time."
    )


def shown(moment: int) -> str:
    return f"{_local(moment):%Y-%m-%d %H:%M:%S %z}"


def exact(moment: int) -> str:
    """A time that `read` takes back, whose span ends just before `moment`."""
    return _local(moment - 1000).isoformat(timespec="microseconds")


class _TwoWays(Exception):
    pass


def _ago(text: str, now: int) -> Period | None:
    if text == "now":
        return Period(now, now)
    if len(text) > 100:
        raise ValueError
    amounts = text.removesuffix(" ago")
    parts = re.findall(_AMOUNT, amounts)
    if not parts or re.sub(_AMOUNT, "", amounts).strip(" ,"):
        return None
    if any(unit not in _UNITS for _, unit in parts):
        return None
    seconds = sum(_UNITS[unit] * (float(n) if n[0].isdigit() else 1) for n, unit in parts)
    _local(moment := now - round(seconds * 10**9))  # it must be a date that can be shown
    return Period(moment, moment)


def _named(text: str, today: date) -> Period:
    if not (clock := _CLOCK.search(text)):
        day = datetime.combine(_day(text, today), time())
        return Period(_nanoseconds(day), _nanoseconds(day + timedelta(days=1)) - 1)
    hour = int(clock["hour"])
    if clock["half"]:
        if not 1 <= hour <= 12:
            raise ValueError
        hour = hour % 12 + 12 * (clock["half"] == "p")
    zone = "Z" if clock["zone"] in ("z", "utc", "gmt") else clock["zone"] or ""
    named = time.fromisoformat(f"{hour:02}{clock['rest']}{zone}")
    moment = datetime.combine(_day(text[: clock.start()] or "today", today), named)
    if moment.tzinfo is None:
        _must_come_once(moment)
    first = _nanoseconds(moment)
    return Period(first, first + 10 ** (9 - min(len(clock["fraction"] or ""), 6)) - 1)


def _day(text: str, today: date) -> date:
    if text in (near := ("yesterday", "today", "tomorrow")):
        return today + timedelta(days=near.index(text) - 1)
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b|,", "", text)
    if not re.search(r"\d{4}", text):
        if re.fullmatch(r"\d\d?([/.-]\d\d?){1,2}", text):
            raise _TwoWays("can be read in several ways. Write the year first, as in 2026-03-04.")
        text += f" {today.year}"
    readings = set()
    for form in _DATES:
        with suppress(ValueError):
            readings.add(datetime.strptime(text, form).date())
    if len(readings) > 1:
        one, other = sorted(readings)
        raise _TwoWays(f"can be read two ways. Write {one} or {other}.")
    if not readings or (text.isdigit() and len(text) != 8):
        raise ValueError
    return readings.pop()


def _must_come_once(moment: datetime) -> None:
    one, other = (moment.replace(fold=fold).timestamp() for fold in (0, 1))
    if one > other:
        raise _TwoWays("never was: the clocks went forward over it. Give a time before or after.")
    if one < other:
        first, second = (shown(int(each) * 10**9) for each in (one, other))
        raise _TwoWays(f"came twice, as the clocks went back. Write '{first}' or '{second}'.")


def _nanoseconds(moment: datetime) -> int:
    return round(moment.replace(microsecond=0).timestamp()) * 10**9 + moment.microsecond * 1000


def _local(moment: int) -> datetime:
    return (_EPOCH + timedelta(microseconds=moment // 1000)).astimezone()
