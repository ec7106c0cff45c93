"""Every byte ever committed or proposed, each stored as a difference from what came before.

A row stands for: the first `head` bytes of its base, then `data`, then the last `tail` bytes of
its base. A row with no base is whole. An append is the case where `head` is all of the base.
"""

from functools import partial
from typing import Any, NamedTuple

import zstandard

from wardfs import meanwhile
from wardfs.diff import shared_ends, spans
from wardfs.errors import StoreBroken
from wardfs.store.database import Database
from wardfs.text import Bytes

_WORTH_PACKING = 256
_TIGHTEST = zstandard.BLOCKSIZE_MAX // 4  # the shortest block takes four bytes
# Loading replays a chain, and each edit in the middle of a file moves its tail. So a chain is
# cut by a whole copy after this many of them. Appends move nothing and are not counted.
_DEEPEST = 128
_MOST_PARTS = 8

_WHOLE = "SELECT head, tail, packed, data FROM contents WHERE id = ? AND base IS NULL"
_CHAIN = """
WITH RECURSIVE chain (id, base) AS (
    SELECT id, base FROM contents WHERE id = ?
    UNION ALL
    SELECT contents.id, contents.base FROM contents JOIN chain
    ON contents.id = chain.base AND contents.id < chain.id
)
SELECT head, tail, packed, data FROM chain JOIN contents USING (id) ORDER BY id
"""


class Pruned(StoreBroken):
    """The text was dropped on purpose."""


def pruned_by(content: int | None) -> int | None:
    """The event that pruned it. Its negative stands where the content's id stood."""
    return -content if content and content < 0 else None


class Base(NamedTuple):
    content: int
    data: Bytes


class Delta(NamedTuple):
    """A row as it is stored."""

    base: int | None
    head: int
    tail: int
    packed: bool
    data: bytes


class Contents:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.added = 0  # bytes, as stored, since it was opened
        self._packer = zstandard.ZstdCompressor(level=1)
        self._unpacker = zstandard.ZstdDecompressor()

    def add(self, data: Bytes, base: Base | None = None) -> int:
        if base is not None:
            head, tail = shared_ends(base.data, data)
            is_long = len(data) - head - tail >= meanwhile.LARGE
            if is_long and (content := self._add_in_parts(data, base)):
                return content
            depth = self._depth(base.content) + (head < len(base.data))
            if head + tail > len(data) // 8 and depth <= _DEEPEST:
                middle = meanwhile.frozen(data, head, len(data) - tail)
                return self._insert(base.content, head, tail, depth, middle)
        return self._insert(None, 0, 0, 0, data)

    def _add_in_parts(self, data: Bytes, base: Base) -> int | None:
        """Store a few changes that lie far apart as a row each, the last change first."""
        found, depth = spans(base.data, data), self._depth(base.content)
        is_little = sum(each.last - each.first for each in found) <= len(data) // 2
        if not (1 < len(found) <= _MOST_PARTS and is_little and depth + len(found) <= _DEEPEST):
            return None
        content = base.content
        for more, (start, _, first, last) in enumerate(reversed(found), 1):
            part = meanwhile.frozen(data, first, last)
            content = self._insert(content, start, len(data) - last, depth + more, part)
        return content

    def append(self, base: int, base_size: int, data: Bytes) -> int:
        return self._insert(base, base_size, 0, self._depth(base), data)

    def rebase(self, content: int, base: int | None) -> None:
        """Store the same bytes against an earlier row of their chain, or whole."""
        data = self.load(content)
        head, tail = shared_ends(self.load(base), data) if base else (0, 0)
        self._db.rows(
            "UPDATE contents SET base = ?, head = ?, tail = ?, packed = ?, data = ? WHERE id = ?",
            *(base, head, tail, *self._packed(data[head : len(data) - tail]), content),
        )

    def load(self, content: int) -> bytearray:
        """The bytes as stored. The caller compares them with the hash that it trusts."""
        rows = self._db.rows(_WHOLE, content) or self._db.rows(_CHAIN, content)
        return self._apply(bytearray(), rows, content)

    def unpacked(self, delta: Delta) -> bytes:
        return bytes(self._apply(bytearray(), [(0, 0, delta.packed, delta.data)], delta.base or 0))

    def delta(self, content: int) -> Delta | None:
        query = "SELECT base, head, tail, packed, data FROM contents WHERE id = ?"
        row = self._db.row(query, content)
        return Delta(*row) if row else None

    def span(self, delta: Delta, size: int) -> range:
        """The bytes that a row replaces in a base of that size, as `load` reads it."""
        try:
            start, stop, _ = slice(delta.head, size - delta.tail).indices(size)
        except TypeError as error:
            raise StoreBroken(f"Stored content is damaged: {error}") from error
        return range(start, max(start, stop))

    def _apply(self, whole: bytearray, rows: list[Any], content: int) -> bytearray:
        try:
            for head, tail, packed, data in rows:
                whole[head : len(whole) - tail] = self._unpack(data) if packed else data
        except (zstandard.ZstdError, TypeError) as error:
            raise StoreBroken(f"Stored content {content} is damaged: {error}") from error
        return whole

    def _unpack(self, data: bytes) -> bytes:
        if zstandard.frame_content_size(data) > len(data) * _TIGHTEST:
            raise zstandard.ZstdError("it claims a size that it cannot have")
        if len(data) < meanwhile.LARGE:
            return self._unpacker.decompress(data)
        return meanwhile.aside(len(data), partial(zstandard.decompress, data))

    def _depth(self, content: int) -> int:
        return int(self._db.value("SELECT depth FROM contents WHERE id = ?", content) or 0)

    def _insert(self, base: int | None, head: int, tail: int, depth: int, data: Bytes) -> int:
        is_packed, stored = self._packed(data)
        self.added += len(stored)
        return self._db.insert(
            "INSERT INTO contents VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            *(base, head, tail, depth, is_packed, stored),
            size=len(stored),
        )

    def _packed(self, data: Bytes) -> tuple[bool, Bytes]:
        if len(data) < _WORTH_PACKING:
            return False, data
        return True, meanwhile.aside(len(data), partial(self._packer.compress, data))
