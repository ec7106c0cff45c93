"""Text that an open file has written and that is not committed: what it is, and what it changed.

It remembers the version that it was made from, and which bytes of that it touched, so that it can
be replayed on a later version. There is no I/O here.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from wardfs import diff
from wardfs.diff import Hunk

_MOST_COMPARED = 1 << 18  # bytes, line by line. The mount waits meanwhile


class Committed(NamedTuple):
    """A committed text. Appends extend `text` itself, so only its first `size` bytes belong."""

    number: int  # 0 if there is no file
    text: bytes | bytearray
    size: int


NO_FILE = Committed(0, b"", 0)


@dataclass(slots=True)
class Ranges:
    """A set of offsets, as sorted spans that do not touch."""

    spans: list[tuple[int, int]] = field(default_factory=list)

    def add(self, start: int, end: int) -> None:
        first = last = bisect_left(self.spans, start, key=lambda span: span[1])
        while last < len(self.spans) and self.spans[last][0] <= end:
            start, end = min(start, self.spans[last][0]), max(end, self.spans[last][1])
            last += 1
        if start < end:
            self.spans[first:last] = [(start, end)]

    def within(self, start: int, end: int) -> "Ranges":
        clipped = ((max(a, start), min(b, end)) for a, b in self.spans)
        return Ranges([(a, b) for a, b in clipped if a < b])

    def covers(self, start: int, end: int) -> bool:
        return start >= end or self.within(start, end).spans == [(start, end)]


@dataclass(slots=True)
class Staged:
    base: Committed
    data: bytearray  # the whole file, as its writer sees it
    written: Ranges = field(default_factory=Ranges)
    own_from: int | None = None  # it has cut or grown the file here, so all that follows is its own

    @property
    def has_gap(self) -> bool:
        """Are there zeros that nobody wrote?"""
        return self.own_from is not None and not self.written.covers(self.own_from, len(self.data))

    def write(self, offset: int, data: bytes) -> None:
        end = offset + len(data)
        if end > len(self.data):
            self._own(len(self.data))
            self.data += bytes(max(0, offset - len(self.data)))
        self.data[offset:end] = data
        self.written.add(offset, end)

    def truncate(self, size: int) -> None:
        self._own(min(size, len(self.data)))
        self.data += bytes(max(0, size - len(self.data)))
        del self.data[size:]
        self.written = self.written.within(0, size)

    def appended_in(self, now: Committed) -> bytes | bytearray | None:
        """What others have appended since its base. None if they have done more than append."""
        return now.text[self.base.size : now.size] if now.text is self.base.text else None

    def take_in_appended(self, now: Committed) -> None:
        """Put what others have appended after its own text, where a plain disk has it."""
        appended = now.text[self.base.size : now.size]
        if self.own_from is None:
            self.data += appended
        else:
            self.write(len(self.data), bytes(appended))
        self.base = now

    def replayed_on(self, now: Committed, *, follows_text: bool) -> "Staged | None":
        """The same writes on a later version. None if they touch something that it changed.

        With `follows_text`, a write moves with the text round it. Otherwise it keeps its offset.
        """
        old, new = self.base.text[: self.base.size], now.text
        hunks = list(_hunks(old, new)) if follows_text and len(old) != len(new) else []
        replayed, own_from = Staged(now, bytearray(new)), self.own_from
        for start, end in self.written.within(0, len(old) if own_from is None else own_from).spans:
            shift = _shift(hunks, start, end, len(old))
            if shift is None or old[start:end] != new[start + shift : end + shift]:
                return None
            replayed.write(start + shift, bytes(self.data[start:end]))
        if own_from is not None:
            # Text that was put in just where it cuts or grows the file is touched too.
            shift = _shift(hunks, own_from - 1, len(old) + 1, len(old)) if own_from else 0
            if shift is None or len(new) != len(old) + shift:
                return None
            if old[own_from:] != new[own_from + shift :]:
                return None
            replayed.truncate(own_from + shift)
            for start, end in self.written.within(own_from, len(self.data)).spans:
                replayed.write(start + shift, bytes(self.data[start:end]))
            replayed.truncate(len(self.data) + shift)
        return replayed

    def _own(self, offset: int) -> None:
        self.own_from = offset if self.own_from is None else min(self.own_from, offset)


def _hunks(old: bytes | bytearray, new: bytes | bytearray) -> Iterator[Hunk]:
    """Where the two differ, to the byte."""
    head, tail = diff.shared_ends(old, new)
    if max(len(old), len(new)) - head - tail > _MOST_COMPARED:
        yield Hunk(head, len(old) - tail, head, len(new) - tail)
        return
    for start, end, first, last in diff.hunks(bytes(old), bytes(new)):
        head, tail = diff.shared_ends(old[start:end], new[first:last])
        yield Hunk(start + head, end - tail, first + head, last - tail)


def _shift(hunks: list[Hunk], start: int, end: int, size: int) -> int | None:
    """How far a range of the old text has moved. None if it lies in text that changed length."""
    shift = 0
    for first, last, _, new_last in hunks:
        if last <= start:
            shift = new_last - last
        elif first < end and new_last - last != shift and last < size:
            return None
    return shift
