"""A file's history as the lines that each version dropped and added.

It follows the stored differences, so a step costs what its change did, and not what the file does.
"""

from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import NamedTuple

from blake3 import blake3

from wardfs import diff
from wardfs.errors import StoreBroken
from wardfs.store.store import Store
from wardfs.store.texts.contents import pruned_by
from wardfs.store.texts.history import Version
from wardfs.text import visible


class Splice(NamedTuple):
    """From line `at` of the text as it was, `gone` gives way to `come`. Lines have their ends."""

    at: int
    gone: list[bytes]
    come: list[bytes]


class Step(NamedTuple):
    version: Version
    splices: list[Splice]  # the last in the file comes first, so each `at` stays true
    is_removal: bool = False  # the file was deleted or moved away, while it had this version
    follows_a_gap: bool = False  # the versions before it were pruned, and may have made its lines


def key_of(line: bytes) -> bytes:
    """What stays the same about a line when only its end changes."""
    return line.rstrip().removeprefix(BOM_UTF8)


def steps(store: Store, path: str) -> Iterator[Step]:
    """Each version whose text is still there, oldest first. Commits may come between them."""
    text, count, content, last, has_gap = bytearray(), 0, 0, None, False
    for version, delta in store.history.with_deltas(path):
        if pruned_by(version.content):
            has_gap = True
        else:
            if delta.base == content and content:
                head, tail, data = delta.head, delta.tail, store.contents.unpacked(delta)
            else:
                head, tail, data = 0, 0, bytes(store.contents.load(version.content))
            splices = _apply(text, count, head, tail, data)
            count += sum(len(each.come) - len(each.gone) for each in splices)
            yield Step(version, splices, follows_a_gap=has_gap)
            content, last, has_gap = version.content, version, False
        if version.removed is not None:
            _must_match(path, last, text)
            yield Step(version, _apply(text, count, 0, 0, b""), is_removal=True)
            count, content, last = 0, 0, None
    _must_match(path, last, text)


def _apply(text: bytearray, count: int, head: int, tail: int, data: bytes) -> list[Splice]:
    """Change the text, which has `count` lines, and say which of them that touched."""
    start = text.rfind(b"\n", 0, head) + 1
    stop = (text.find(b"\n", len(text) - tail) + 1 or len(text)) if tail else len(text)
    old = bytes(text[start:stop])
    new = old[: head - start] + data + bytes(text[len(text) - tail : stop])
    if 2 * start < len(text):
        at = text.count(b"\n", 0, start)
    else:
        at = count - text.count(b"\n", start) - (start < len(text) and text[-1] != 10)
    text[start:stop] = new
    if not (old and new):
        return [Splice(at, list(diff.lines_of(old)), list(diff.lines_of(new)))]
    splices, done = [], 0
    for begin, end, first, last in _hunks(old, new):
        at, done = at + old.count(b"\n", done, begin), begin
        splices.append(
            Splice(at, list(diff.lines_of(old[begin:end])), list(diff.lines_of(new[first:last])))
        )
    return splices[::-1]


def _hunks(old: bytes, new: bytes) -> Iterator[diff.Hunk]:
    for span in diff.spans(old, new):
        gone, come = old[span.start : span.end], new[span.first : span.last]
        if min(gone.count(b"\n"), come.count(b"\n")) < 2:
            yield span
            continue
        for start, end, first, last in diff.hunks(gone, come):
            yield diff.Hunk(
                span.start + start, span.start + end, span.first + first, span.first + last
            )


def _must_match(path: str, version: Version | None, text: bytearray) -> None:
    if version and blake3(text).digest() != version.hash:
        raise StoreBroken(
            f"The history of {visible(path)} is damaged at or before version {version.number}. "
            "`wardfs verify` lists what else is."
        )
