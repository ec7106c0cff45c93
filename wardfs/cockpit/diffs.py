"""Two texts side by side, with the changed words marked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, zip_longest
from typing import NamedTuple

from wardfs.client.comparing import MOST_COMPARED, changes

_CONTEXT = 3
_MOST_WORDS = 1500  # of one change: past that, whole lines are marked
_WORDS = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|[^\S\n]+|.", re.DOTALL)
_LINES = re.compile(r"[^\n]*\n|[^\n]+")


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
class Allowance:
    """What one page may still show, and spend on comparing, over all of its files."""

    rows: int = 1500
    characters: int = 400_000
    lines: int = 2 * MOST_COMPARED
    words: int = 20_000
    is_spent: bool = False

    @classmethod
    def of(cls, *, is_large: bool) -> "Allowance":
        return cls(rows=20_000, characters=8 << 20) if is_large else cls()

    def takes(self, row: Row) -> bool:
        self.rows -= 1
        self.characters -= sum(len(text) for line in row[:2] if line for text, _ in line.parts)
        self.is_spent = self.is_spent or self.rows < 0 or self.characters < 0
        return not self.is_spent


@dataclass(slots=True)
class Diff:
    path: str
    old_size: int | None  # None stands for no file
    new_size: int | None
    removed: int = 0
    added: int = 0
    rows: list[Row] = field(default_factory=list)
    is_cut: bool = False


def side_by_side(path: str, before: bytes | None, after: bytes | None, room: Allowance) -> Diff:
    texts = [(each or b"").decode("utf-8", "surrogateescape") for each in (before, after)]
    # Line ends are shown only where they are what differs.
    if all(text.count("\r\n") == text.count("\n") for text in texts):
        texts = [text.replace("\r\n", "\n") for text in texts]
    old, new = map(_LINES.findall, texts)
    found = changes(old, new, min(room.lines, MOST_COMPARED)) if old != new else []
    room.lines -= min(len(old), len(new))
    old_size, new_size = (None if each is None else len(each) for each in (before, after))
    diff = Diff(path, old_size, new_size)
    diff.removed = sum(end - start for start, end, _, _ in found)
    diff.added = sum(last - first for _, _, first, last in found)
    for row in _rows(old, new, found, room):
        if not room.takes(row):
            diff.is_cut = True
            break
        diff.rows.append(row)
    return diff


def _rows(
    old: list[str], new: list[str], found: list[tuple[int, int, int, int]], room: Allowance
) -> Iterator[Row]:
    def same(span: range, shift: int) -> Iterator[Row]:
        for n in span:
            yield Row(_plain(n, old[n]), _plain(n + shift, old[n]), is_same=True)

    def between(span: range, shift: int, lead: int, trail: int) -> Iterator[Row]:
        if (skipped := len(span) - lead - trail) > 1:
            yield from same(span[:lead], shift)
            yield Row(skipped=skipped)
            span = span[lead + skipped :]
        yield from same(span, shift)

    done = 0
    for place, (start, end, first, last) in enumerate(found):
        yield from between(range(done, start), first - start, _CONTEXT * bool(place), _CONTEXT)
        sides = _marked(old[start:end], new[first:last], start, first, room)
        yield from (Row(*pair) for pair in zip_longest(*sides))
        done = end
    if found:
        yield from between(range(done, len(old)), len(new) - len(old), _CONTEXT, 0)


def _plain(index: int, line: str) -> Line:
    return Line(index + 1, [(line.removesuffix("\n"), False)], not line.endswith("\n"))


def _marked(
    gone: list[str], come: list[str], start: int, first: int, room: Allowance
) -> tuple[Iterator[Line], Iterator[Line]]:
    """Words are compared across the lines of a change, so that reflowed text is not marked."""
    if gone and come and room.words > 0 and sum(map(len, gone + come)) < 20 * _MOST_WORDS:
        old, new = (_WORDS.findall("".join(lines)) for lines in (gone, come))
        room.words -= len(old) + len(new)
        found = changes(old, new, _MOST_WORDS)
        lost = {n for a, b, _, _ in found for n in range(a, b)}
        won = {n for _, _, a, b in found for n in range(a, b)}
        shared = sum(len(word.strip()) for n, word in enumerate(old) if n not in lost)
        if 4 * shared >= min(len("".join(gone)), len("".join(come))):
            return _lines(old, lost, start), _lines(new, won, first)
    return map(_plain, count(start), gone), map(_plain, count(first), come)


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
