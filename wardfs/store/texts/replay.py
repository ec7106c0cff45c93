"""Reads many stored texts in turn, each for the cost of its difference from the last.

`Contents.load` rebuilds a text from the start of its chain, so loading every version of a file
costs versions times size. A `Replay` keeps one text, and moves it along the stored rows: back to
the row that it shares with the wanted text, and forward from there.
"""

from typing import NamedTuple

from blake3 import blake3

from wardfs.steps import Work
from wardfs.store.texts.contents import Contents, Delta

_ROWS_A_STEP = 64
_MOST_UNDONE = 256  # rows that it can go back over
_LARGEST_UNDONE = 1 << 18  # bytes that such a row replaced
_BLOCK = 1 << 14  # bytes between two saved states of the hash


class Shared(NamedTuple):
    """How many bytes at each end of the text a move is sure to have left alone."""

    head: int
    tail: int


class _Splice(NamedTuple):
    start: int
    stop: int
    data: bytes


class Replay:
    """It keeps what it has read, and so is for one pass only: later damage would escape it."""

    def __init__(self, contents: Contents) -> None:
        self.text = bytearray()
        self._contents = contents
        # The rows that led to the text, oldest first, each with the splice that takes it back.
        self._trail: dict[int, _Splice] = {}
        self._hashers = [blake3()]  # the Nth has been fed the text's first N blocks
        self._shared = Shared(0, 0)

    def seek(self, content: int) -> Work[Shared]:
        """Make `text` the bytes that `Contents.load` would give. Commits may come in between."""
        ahead: list[tuple[int, Delta]] = []
        row: int | None = content
        while row is not None and row not in self._trail and (delta := self._contents.delta(row)):
            ahead.append((row, delta))
            row = delta.base if isinstance(delta.base, int) and delta.base < row else None
            if len(ahead) % _ROWS_A_STEP == 0:
                yield
        self._shared = Shared(len(self.text), len(self.text))
        self._go_back_to(row)
        while ahead:
            self._go_over(*ahead.pop())
            if ahead and len(ahead) % _ROWS_A_STEP == 0:
                yield
        head, tail = self._shared
        return Shared(head, min(tail, len(self.text) - head))

    def digest(self) -> bytes:
        """The text's hash. Only what follows its first change since the last call is read."""
        hashers = self._hashers
        with memoryview(self.text) as text:
            for start in range((len(hashers) - 1) * _BLOCK, len(text) - _BLOCK + 1, _BLOCK):
                hashers.append(hashers[-1].copy().update(text[start : start + _BLOCK]))
            return hashers[-1].copy().update(text[(len(hashers) - 1) * _BLOCK :]).digest()

    def has(self, content: int, digest: bytes | None) -> Work[bool]:
        """Move to a text, and say whether it has that hash."""
        yield from self.seek(content)
        return self.digest() == digest

    def _go_back_to(self, row: int | None) -> None:
        if row in self._trail:
            while next(reversed(self._trail)) != row:
                self._make(self._trail.popitem()[1])
        else:
            self._trail.clear()
            self._make(_Splice(0, len(self.text), b""))

    def _go_over(self, row: int, delta: Delta) -> None:
        span, data = self._contents.span(delta, len(self.text)), self._contents.unpacked(delta)
        gone = b""
        if len(span) > _LARGEST_UNDONE:
            self._trail.clear()
        else:
            gone = bytes(self.text[span.start : span.stop])
        self._make(_Splice(span.start, span.stop, data))
        self._trail[row] = _Splice(span.start, span.start + len(data), gone)
        if len(self._trail) > _MOST_UNDONE:
            del self._trail[next(iter(self._trail))]

    def _make(self, splice: _Splice) -> None:
        (start, stop, data), (head, tail) = splice, self._shared
        self._shared = Shared(min(head, start), min(tail, len(self.text) - stop))
        self.text[start:stop] = data
        del self._hashers[start // _BLOCK + 1 :]
