"""Instants with a UTC offset, and the nine integers that stand for one on the wire.

`datetime` will not do: the format has nanoseconds, years down to -9999 and offsets above 24 hours.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

SECOND = 10**9
_DAY = 86_400 * SECOND
_DAYS_IN_400_YEARS = 146_097
_DAYS_FROM_YEAR_1_TO_EPOCH = 719_162


def _first_day(year: int) -> int:
    """Days from the epoch to 1 January of `year`."""
    past = year - 1
    return 365 * past + past // 4 - past // 100 + past // 400 - _DAYS_FROM_YEAR_1_TO_EPOCH


_WALL_CLOCK = range(_first_day(-9999) * _DAY, _first_day(10_000) * _DAY)


@dataclass(frozen=True, slots=True)
class Time:
    """Nanoseconds since the Unix epoch, and the offset in seconds that they are shown at."""

    ns: int
    offset: int = 0

    def __post_init__(self) -> None:
        if abs(self.offset) >= 26 * 3600:
            raise ValueError(f"an offset of {self.offset} seconds is beyond 25:59:59")
        if not _WALL_CLOCK.start <= self.ns + self.offset * SECOND < _WALL_CLOCK.stop:
            raise ValueError("the time is outside the years -9999 to 9999")

    @classmethod
    def from_ns(cls, ns: int) -> Self:
        """The instant `ns` nanoseconds after the epoch, in UTC."""
        return cls(ns)

    @classmethod
    def from_parts(cls, parts: Sequence[int]) -> Self:
        """The inverse of `parts`. Raises ValueError for a time that no clock shows."""
        year, day, hour, minute, second, nanosecond, off_h, off_m, off_s = parts
        for name, value, least, most in (
            ("day", day, 1, _first_day(year + 1) - _first_day(year)),
            ("hour", hour, 0, 23),
            ("minute", minute, 0, 59),
            ("second", second, 0, 59),
            ("nanosecond", nanosecond, 0, SECOND - 1),
            ("offset minute", off_m, -59, 59),
            ("offset second", off_s, -59, 59),
        ):
            if not least <= value <= most:
                raise ValueError(f"{name} {value} is not between {least} and {most}")
        # The leading non-zero part signs the whole offset.
        sign = -1 if (off_h or off_m or off_s) < 0 else 1
        offset = sign * (abs(off_h) * 3600 + abs(off_m) * 60 + abs(off_s))
        seconds = hour * 3600 + minute * 60 + second - offset
        return cls((_first_day(year) + day - 1) * _DAY + seconds * SECOND + nanosecond, offset)

    def parts(self) -> tuple[int, ...]:
        """Year, day of the year, hour, minute, second, nanosecond, and the offset's h, m, s."""
        days, within_day = divmod(self.ns + self.offset * SECOND, _DAY)
        seconds, nanosecond = divmod(within_day, SECOND)
        # The mean length of a year is never out by more than one year: start above, step down.
        year = 1971 + days * 400 // _DAYS_IN_400_YEARS
        while _first_day(year) > days:
            year -= 1
        sign = -1 if self.offset < 0 else 1
        offset = (sign * part for part in _clock(abs(self.offset)))
        return (year, days - _first_day(year) + 1, *_clock(seconds), nanosecond, *offset)


def _clock(seconds: int) -> tuple[int, int, int]:
    return seconds // 3600, seconds // 60 % 60, seconds % 60
