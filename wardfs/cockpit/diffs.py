"""Two texts side by side, with the changed words marked, for one file or for many."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice, zip_longest
from typing import NamedTuple

from wardfs.cockpit.visit import Form
from wardfs.diff import Stretch, changes, line_count, lines_of, stretches
from wardfs.messages.replies import ProposedFile

_MOST_MARKED = 30_000  # bytes of one change: past that, whole lines are marked
_UNFOLDED = 200  # lines that one press on a fold shows
_LEAST_ROWS = 40  # that each of many files gets, while the page has room
_SAMPLED = 1 << 16  # bytes by which a file is told from a text
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1f\ufffd]")
_SCRIPTS = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".ps1", ".php")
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
    fold: int = 0  # which names them: the number of the first
    was_folded: bool = False


@dataclass(slots=True)
class Budget:
    """What one page may still show, and spend on comparing, over all of its files."""

    rows: int = 1500
    characters: int = 400_000
    words: int = 20_000
    opened: frozenset[int] = frozenset()  # folds
    shows_bytes: bool = False  # of a file that is not text
    is_spent: bool = False

    @classmethod
    def of(cls, form: Form) -> "Budget":
        room = cls(rows=20_000, characters=8 << 20) if form.text("all") else cls()
        room.opened, room.shows_bytes = frozenset(form.numbers("open")), bool(form.text("bytes"))
        return room

    def takes(self, row: Row) -> bool:
        self.rows -= not row.was_folded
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
    is_binary: bool = False  # and so has no rows


class File(NamedTuple):
    """One file of a proposal or of an undo."""

    edit: ProposedFile
    diff: SideBySide | None  # None if the page has no room left for it
    is_program: bool

    @property
    def is_cut(self) -> bool:
        return self.diff is None or self.diff.is_cut

    @property
    def is_hidden(self) -> bool:
        """Whether some of what it would write is not on the page."""
        is_unread = self.is_cut or bool(self.diff and self.diff.is_binary)
        return self.edit.after is not None and is_unread

    @property
    def is_mostly_dropped(self) -> bool:
        lost = self.diff.removed - self.diff.added if self.diff else 0
        return 2 * lost > line_count(self.edit.before or b"")


def of_files(edits: Sequence[ProposedFile], room: Budget) -> list[File]:
    """Compare each file, programs first. Each gets a share, so that a long one hides no other."""
    ranked = sorted(edits, key=lambda e: (not _is_program(e), e.after is None, len(e.after or b"")))
    files = []
    for done, edit in enumerate(ranked):
        diff = None
        if room.rows > 0 and room.characters > 0:
            rows = min(room.rows, max(room.rows // (len(ranked) - done), _LEAST_ROWS))
            characters = room.characters * rows // room.rows
            share = replace(room, rows=rows, characters=characters)
            diff = side_by_side(edit.path, edit.before, edit.after, share)
            room.rows -= rows - max(share.rows, 0) + 1
            room.characters -= characters - max(share.characters, 0)
            room.words = share.words
        files.append(File(edit, diff, _is_program(edit)))
    return sorted(files, key=lambda each: (not each.is_program, each.edit.path))


def _is_program(edit: ProposedFile) -> bool:
    if edit.after is None or edit.is_link:
        return False
    is_script = edit.after.startswith(b"#!") or edit.path.lower().endswith(_SCRIPTS)
    return is_script or bool((edit.mode or 0) & 0o111)


def is_binary(data: bytes) -> bool:
    """Whether it is no text at all. One stray byte must not hide a text from its reader."""
    sample = data[:_SAMPLED].decode(errors="replace")
    return "\0" in sample and 10 * len(_NOT_TEXT.findall(sample)) > len(sample)


def side_by_side(path: str, before: bytes | None, after: bytes | None, room: Budget) -> SideBySide:
    texts = [before or b"", after or b""]
    old_size, new_size = (None if each is None else len(each) for each in (before, after))
    if not room.shows_bytes and any(map(is_binary, texts)):
        return SideBySide(path, old_size, new_size, is_binary=True)
    # Line ends are shown only where they are what differs.
    if all(text.count(b"\r\n") == text.count(b"\n") for text in texts):
        texts = [text.replace(b"\r\n", b"\n") for text in texts]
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
    elif stretch.kind == "skipped" and line_count(stretch.old) > 1:
        yield from _folded(stretch, room)
    else:
        yield from (Row(*pair, is_same=True) for pair in zip(*_unmarked(stretch), strict=True))


def _folded(stretch: Stretch, room: Budget) -> Iterator[Row]:
    pairs, fold = zip(*_unmarked(stretch), strict=True), stretch.start + 1
    end = fold + line_count(stretch.old)
    while fold < end and fold in room.opened:
        yield from (Row(*pair, is_same=True, was_folded=True) for pair in islice(pairs, _UNFOLDED))
        fold += _UNFOLDED
    if fold < end:
        yield Row(skipped=end - fold, fold=fold)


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
