"""Times as text, which only approval deadlines use."""

import re

from .times import SECOND, Time
from .wire import Malformed, text

_TEXT = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)[Tt ](\d\d):(\d\d):(\d\d)(?:\.(\d+))?"
    r"(?:[Zz]|([+-])([01]\d|2[0-3]):(\d\d))",
    re.ASCII,
)


def write(time: Time) -> str:
    """Raises ValueError for a year or an offset that RFC 3339 cannot spell."""
    year, day, hour, minute, second, nanosecond, off_h, off_m, off_s = time.parts()
    if year < 0 or abs(off_h) > 23 or off_s:
        raise ValueError("RFC 3339 has no form for this year or offset")
    months, month = _months(year), 0
    while day > months[month]:
        day, month = day - months[month], month + 1
    fraction = f".{nanosecond:09}".rstrip("0").rstrip(".")
    sign = "-" if time.offset < 0 else "+"
    zone = f"{sign}{abs(off_h):02}:{abs(off_m):02}" if time.offset else "Z"
    return f"{year:04}-{month + 1:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{fraction}{zone}"


def read(obj: object) -> Time:
    found = _TEXT.fullmatch(text(obj))
    if not found:
        raise Malformed("expected an RFC 3339 time")
    year, month, day, hour, minute, second = map(int, found.groups()[:6])
    months = _months(year)
    if not 1 <= month <= 12 or not 1 <= day <= months[month - 1]:
        raise Malformed(f"there is no day {day} in month {month} of {year}")
    nanosecond = int((found[7] or "")[:9].ljust(9, "0"))
    clock = (hour, minute, 59, SECOND - 1) if second == 60 else (hour, minute, second, nanosecond)
    offset = (int(f"{found[8]}{part}") if part else 0 for part in found.groups()[8:])
    try:
        time = Time.from_parts((year, sum(months[: month - 1]) + day, *clock, *offset, 0))
    except ValueError as error:
        raise Malformed(str(error)) from None
    if second == 60 and (time.ns + 1) % (86_400 * SECOND):
        raise Malformed("a leap second can only end a UTC day")
    return time


def _months(year: int) -> tuple[int, ...]:
    is_leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    return 31, 28 + is_leap, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31
