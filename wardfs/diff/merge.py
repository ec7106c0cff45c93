"""Joins a proposal's text with the file's. Where they clash both stay, with no conflict markers.

Texts are merged in a plain form: no byte order mark, and an LF after every line.
"""

import heapq
from array import array
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from wardfs.diff.anchors import sample
from wardfs.diff.lines import hunks
from wardfs.diff.texts import line_count, lines_of


class _Patch(NamedTuple):
    """`text` takes the place of the ancestor's bytes from `start` to `end`."""

    start: int
    end: int
    is_theirs: bool
    text: bytes


def merged(ancestor: bytes, current: bytes, proposed: bytes, *, keeps_lines: bool) -> bytes:
    """Both changes to `ancestor`, in the line ends of `current` and with its byte order mark.

    With `keeps_lines`, every line of `current` stays, in its order.
    """
    if not current:
        return proposed
    base, ours, theirs = map(plain, (ancestor, current, proposed))
    is_an_edit = _is_mostly_in(base, theirs)
    if not (is_an_edit or _is_mostly_in(theirs, base)):
        text = _both(ours, theirs)  # a blind overwrite or a summary: what it shares is chance
    elif keeps_lines or not is_an_edit or base == ours:
        text = _three_way(base, ours, _additions(base, theirs))
    else:
        text = _three_way(base, ours, _patches(base, theirs, is_theirs=True))
    if not (current.endswith(b"\n") or proposed.endswith(b"\n")):
        text = text.removesuffix(b"\n")
    return with_line_ends_of(current, text)


def layered(base: bytes, earlier: bytes, later: bytes, *, is_prose: bool) -> bytes | None:
    """Two edits of `base` by one writer as one text. None if `later` must stand alone.

    A line that both replace takes its later form. Where they clash in any other way, prose keeps
    the lines of both, and other texts cannot be joined. Nor can a `later` that is a rewrite.
    """
    old, first, second = map(plain, (base, earlier, later))
    if b"\0" in first or b"\0" in second or not _is_mostly_in(old, second):
        return None
    ours = _line_by_line(old, _patches(old, first, is_theirs=False))
    theirs = list(_line_by_line(old, _patches(old, second, is_theirs=True)))
    again = {patch[:2] for patch in theirs if patch.start < patch.end}
    ours = (each for each in ours if each[:2] not in again or each.text.count(b"\n") > 1)
    clashes = list(_clashes(heapq.merge(ours, theirs)))
    if not is_prose and any(len(clash) > 1 for clash in clashes):
        return None
    text = _patched(old, (_resolved(old, clash) for clash in clashes), 0, len(old))
    if not later.endswith(b"\n") and (not earlier.endswith(b"\n") or base.endswith(b"\n")):
        text = text.removesuffix(b"\n")
    return with_line_ends_of(later, text)


def with_line_ends_of(original: bytes, text: bytes) -> bytes:
    """`text`, whose lines end in LF, with the byte order mark and line ends of `original`.

    A line that `original` has keeps its end, and the others take the usual one.
    """
    mark = BOM_UTF8 if original.startswith(BOM_UTF8) else b""
    usual = usual_end(original)
    if original.count(b"\r\n") in (0, original.count(b"\n")):
        return mark + text.replace(b"\n", usual)
    lines = lines_of(original, len(mark))
    bare = original[len(mark) :].replace(b"\r\n", b"\n")
    result, done = bytearray(mark), 0
    for start, end, first, last in hunks(bare, text):
        for line in islice(lines, line_count(bare[done:start])):
            result += line
        for _ in islice(lines, line_count(bare[start:end])):
            pass
        result += text[first:last].replace(b"\n", usual)
        done = end
    return bytes(result + lines.read())


def with_appended(text: bytes, base: bytes, appended: bytes) -> bytes:
    """`text`, which was made from `base`, and after it what `base` has had appended since.

    No two lines are run together and none is torn: if the appended bytes finish the last line of
    `base`, and that now stands further up, the line is given whole.
    """
    if not (text and appended):
        return text + appended
    unfinished = base[base.rfind(b"\n") + 1 :].removeprefix(BOM_UTF8)
    lines = b"\n" + text.removeprefix(BOM_UTF8)
    if unfinished and (lines.endswith(b"\n" + unfinished) or appended.startswith((b"\n", b"\r\n"))):
        return text + appended
    gap = b"" if text.endswith(b"\n") else usual_end(text + appended)
    stands = b"\n" + unfinished + b"\n" in lines.replace(b"\r\n", b"\n")
    return text + gap + (unfinished if stands else b"") + appended


def usual_end(text: bytes) -> bytes:
    return b"\r\n" if 2 * text.count(b"\r\n") > text.count(b"\n") else b"\n"


def plain(text: bytes) -> bytes:
    text = text.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
    return text if text[-1:] in (b"", b"\n") else text + b"\n"


def _is_mostly_in(text: bytes, other: bytes) -> bool:
    """Does `other` have half of its lines, leaving out blank ones? A long text is sampled."""
    worded = {line for line in sample(text) if line.strip()}
    return 2 * len(worded.intersection(lines_of(other))) >= len(worded)


def _patches(base: bytes, text: bytes, *, is_theirs: bool) -> Iterator[_Patch]:
    for start, end, first, last in hunks(base, text):
        yield _Patch(start, end, is_theirs, text[first:last])


def _line_by_line(base: bytes, patches: Iterable[_Patch]) -> Iterator[_Patch]:
    """Split each patch that replaces as many lines as it brings into one for each line."""
    for patch in patches:
        start, old = patch.start, base[patch.start : patch.end]
        if line_count(old) != line_count(patch.text):
            yield patch
            continue
        for gone, text in zip(lines_of(old), lines_of(patch.text), strict=True):
            yield _Patch(start, start := start + len(gone), patch.is_theirs, text)


def _additions(base: bytes, text: bytes) -> Iterator[_Patch]:
    """What `text` adds, each after the lines that it would replace. Moved lines are not added."""
    found = array("q", chain.from_iterable(hunks(base, text)))  # there may be millions
    starts, ends, firsts, lasts = (found[column::4] for column in range(4))
    dropped: Counter[bytes] = Counter()
    for start, end in zip(starts, ends, strict=True):
        dropped.update(lines_of(base[start:end]))
    for end, first, last in zip(ends, firsts, lasts, strict=True):
        if added := _less_moved(text[first:last], dropped):
            yield _Patch(end, end, True, added)


def _less_moved(added: bytes, dropped: Counter[bytes]) -> bytes:
    """Takes out the lines that were dropped elsewhere, and counts them off `dropped`.

    A passage that is mostly new stays whole.
    """
    worded = moved = 0
    for line in filter(bytes.strip, lines_of(added)):
        worded, moved = worded + 1, moved + bool(dropped.get(line))
    if 2 * moved <= worded:
        return added
    left = bytearray()
    for line in lines_of(added):
        if dropped.get(line):
            dropped[line] -= 1
        else:
            left += line
    return bytes(left)


def _both(ours: bytes, theirs: bytes) -> bytes:
    """Ours and then theirs, unless they are versions of one text, whose lines then stand once."""
    shorter, longer = sorted((ours, theirs), key=len)
    if longer.startswith(shorter):
        return longer
    if not _is_mostly_in(shorter, longer):
        return ours + theirs
    return _patched(ours, _additions(ours, theirs), 0, len(ours))


def _patched(base: bytes, patches: Iterable[_Patch], start: int, end: int) -> bytes:
    text = bytearray()
    for patch in patches:
        text += base[start : patch.start] + patch.text
        start = patch.end
    return bytes(text + base[start:end])


def _three_way(base: bytes, ours: bytes, theirs: Iterator[_Patch]) -> bytes:
    patches = heapq.merge(_patches(base, ours, is_theirs=False), theirs)
    return _patched(base, (_resolved(base, clash) for clash in _clashes(patches)), 0, len(base))


def _clashes(patches: Iterator[_Patch]) -> Iterator[list[_Patch]]:
    """Groups those that overlap, that add at one place, or of which one adds after the other."""
    clash: list[_Patch] = []
    end = 0
    for patch in patches:
        if clash and patch.start >= end and patch.end > end:
            yield clash
            clash = []
        clash.append(patch)
        end = max(end, patch.end)
    if clash:
        yield clash


def _resolved(base: bytes, clash: list[_Patch]) -> _Patch:
    """The file's lines as they stand, and then what the proposal brings there."""
    if len(clash) == 1:
        return clash[0]
    start, end = clash[0].start, max(patch.end for patch in clash)
    ours = [patch for patch in clash if not patch.is_theirs]
    theirs = b"".join(patch.text for patch in clash if patch.is_theirs)
    if all(patch.start == end for patch in ours) and start < end:
        # The file only gained lines after those that the proposal changes.
        return _Patch(start, end, True, _both(theirs, b"".join(patch.text for patch in ours)))
    return _Patch(start, end, True, _both(_patched(base, ours, start, end), theirs))
