"""Joins a proposal's text with the file's, line by line. Where they clash, both stay."""

import codecs
from collections.abc import Iterator
from typing import NamedTuple

from wardfs.client.comparing import changes
from wardfs.messages.replies import Sides

Lines = list[bytes]


class _Hunk(NamedTuple):
    start: int
    end: int
    side: int
    lines: Lines


def merged(sides: Sides, proposed: bytes) -> bytes:
    """In the file's own line ends, and with its byte order mark."""
    if not (current := sides.current):
        return proposed
    ancestor, ours, theirs = map(_lines, (sides.ancestor, current, proposed))
    if not _stems_from(ancestor, theirs):
        lines = _one_then_other(ours, theirs)
    else:
        # With no other change to merge with, all that there is to keep is what it drops. And a
        # writer that never read a kept file did not choose to drop anything.
        if ancestor == ours or (sides.is_kept and not sides.was_read):
            kept = [h._replace(start=h.end) for h in _hunks(ancestor, theirs, 0)]
            theirs = _patched(ancestor, kept, 0, len(ancestor))
        lines = list(_three_way(ancestor, ours, theirs))
    end = b"\r\n" if _is_windows(current) else b"\n"
    last = end if current.endswith(b"\n") or proposed.endswith(b"\n") else b""
    return codecs.BOM_UTF8 * current.startswith(codecs.BOM_UTF8) + end.join(lines) + last


def _is_windows(text: bytes) -> bool:
    return 0 < text.count(b"\r\n") == text.count(b"\n")


def _lines(text: bytes) -> Lines:
    lines = text.removeprefix(codecs.BOM_UTF8).split(b"\r\n" if _is_windows(text) else b"\n")
    return lines if lines[-1] else lines[:-1]


def _stems_from(ancestor: Lines, text: Lines) -> bool:
    """If not, it is a blind overwrite or a summary, and what lines they share is chance."""
    worded, present = [line for line in ancestor if line.strip()], set(text)
    return 2 * sum(line in present for line in worded) >= len(worded)


def _one_then_other(ours: Lines, theirs: Lines) -> Lines:
    shorter, longer = sorted((ours, theirs), key=len)
    return longer if longer[: len(shorter)] == shorter else ours + theirs


def _hunks(old: Lines, new: Lines, side: int) -> list[_Hunk]:
    return [_Hunk(start, end, side, new[a:b]) for start, end, a, b in changes(old, new)]


def _patched(old: Lines, hunks: list[_Hunk], start: int, end: int) -> Lines:
    lines: Lines = []
    for hunk in hunks:
        lines += old[start : hunk.start] + hunk.lines
        start = hunk.end
    return lines + old[start:end]


def _three_way(ancestor: Lines, ours: Lines, theirs: Lines) -> Iterator[bytes]:
    hunks = sorted(_hunks(ancestor, ours, 0) + _hunks(ancestor, theirs, 1), reverse=True)
    done = 0
    while hunks:
        clash = [hunks.pop()]
        start, end = clash[0][:2]
        while hunks and (hunks[-1].start < end or hunks[-1][:2] == (start, end)):
            clash.append(hunks.pop())
            end = max(end, clash[-1].end)
        by_side = ([hunk for hunk in clash if hunk.side == side] for side in (0, 1))
        texts = [_patched(ancestor, own, start, end) if own else [] for own in by_side]
        yield from ancestor[done:start] + _one_then_other(*texts)
        done = end
    yield from ancestor[done:]
