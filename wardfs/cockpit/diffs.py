"""Two texts side by side, with the changed words marked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, zip_longest
from typing import NamedTuple

from wardfs.diff import Stretch, changes, line_count, lines_of, stretches

_MOST_MARKED = 30_000  # bytes of one change: past that, whole lines are marked
_WORDS = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|[^\S\n]+|.", re.DOTALL)


class Line(NamedTuple):
    number: int
    parts: list[tuple[str, bool]]  # text, and whether it is marked
    lacks_newline: bool = False


class Row(NamedTuple):
    old: Line | None = None
    new: Line | None = None
    is_same: bool = False
    skipped: int = 0  # so many unchanged lines stand here


@dataclass(slots=True)
class Budget:
    """What one page may still show, and spend on comparing, over all of its files."""

    rows: int = 1500
    characters: int = 400_000
    words: int = 20_000
    is_spent: bool = False

    @classmethod
    def of(cls, *, is_large: bool) -> "Budget":
        return cls(rows=20_000, characters=8 << 20) if is_large else cls()

    def takes(self, row: Row) -> bool:
        self.rows -= 1
        self.characters -= sum(len(text) for line in row[:2] if line for text, _ in line.parts)
        self.is_spent = self.is_spent or self.rows < 0 or self.characters < 0
        return not self.is_spent


@dataclass(slots=True)
class SideBySide:
    path: str
    old_size: int | None  # None stands for no file
    new_size: int | None
    removed: int = 0
    added: int = 0
    rows: list[Row] = field(default_factory=list)
    is_cut: bool = False


def side_by_side(path: str, before: bytes | None, after: bytes | None, room: Budget) -> SideBySide:
    texts = [before or b"", after or b""]
    # Line ends are shown only where they are what differs.
    if all(text.count(b"\r\n") == text.count(b"\n") for text in texts):
        texts = [text.replace(b"\r\n", b"\n") for text in texts]
    old_size, new_size = (None if each is None else len(each) for each in (before, after))
    diff = SideBySide(path, old_size, new_size)
    for stretch in stretches(*texts):
        if stretch.kind == "changed":
            diff.removed += line_count(stretch.old)
            diff.added += line_count(stretch.new)
        for row in () if diff.is_cut else _rows(stretch, room):
            if not room.takes(row):
                diff.is_cut = True
                break
            diff.rows.append(row)
    return diff


def _rows(stretch: Stretch, room: Budget) -> Iterator[Row]:
    if stretch.kind == "changed":
        yield from (Row(*pair) for pair in zip_longest(*_marked(stretch, room)))
    elif stretch.kind == "skipped" and (skipped := line_count(stretch.old)) > 1:
        yield Row(skipped=skipped)
    else:
        yield from (Row(*pair, is_same=True) for pair in zip(*_unmarked(stretch), strict=True))


def _decoded(text: bytes) -> str:
    return text.decode("utf-8", "surrogateescape")


def _unmarked(stretch: Stretch) -> tuple[Iterator[Line], Iterator[Line]]:
    gone, come = (map(_decoded, lines_of(text)) for text in (stretch.old, stretch.new))
    return map(_plain, count(stretch.start), gone), map(_plain, count(stretch.first), come)


def _plain(index: int, line: str) -> Line:
    return Line(index + 1, [(line.removesuffix("\n"), False)], not line.endswith("\n"))


def _marked(stretch: Stretch, room: Budget) -> tuple[Iterator[Line], Iterator[Line]]:
    """Mark the changed words. They are compared across lines, so reflowed text is not marked."""
    is_short = len(stretch.old) + len(stretch.new) <= _MOST_MARKED
    if stretch.old and stretch.new and room.words > 0 and is_short:
        gone, come = _decoded(stretch.old), _decoded(stretch.new)
        old, new = _WORDS.findall(gone), _WORDS.findall(come)
        room.words -= len(old) + len(new)
        found = changes(old, new)
        lost = {n for a, b, _, _ in found for n in range(a, b)}
        won = {n for _, _, a, b in found for n in range(a, b)}
        shared = sum(len(word.strip()) for n, word in enumerate(old) if n not in lost)
        if 4 * shared >= min(len(gone), len(come)):
            return _lines(old, lost, stretch.start), _lines(new, won, stretch.first)
    return _unmarked(stretch)


def _lines(words: Sequence[str], marked: set[int], index: int) -> Iterator[Line]:
    parts: list[tuple[str, bool]] = []
    for n, word in enumerate(words):
        if word == "\n":
            yield Line(index := index + 1, parts)
            parts = []
            continue
        is_marked = n in marked or (word == " " and {n - 1, n + 1} <= marked)
        if parts and parts[-1][1] == is_marked:
            word = parts.pop()[0] + word
        parts.append((word, is_marked))
    if parts:
        yield Line(index + 1, parts, lacks_newline=True)
