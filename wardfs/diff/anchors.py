"""Finds places that surely correspond in two long texts, so that they can be compared in parts."""

from typing import NamedTuple
from zlib import crc32

from wardfs.diff.sequences import matches
from wardfs.diff.texts import line_count, lines_from, lines_of
from wardfs.meanwhile import give_way, whole_lines

_SAMPLED = 4096  # lines
_PASSAGES = 8
_PASSAGE = 48  # lines


class Anchor(NamedTuple):
    start: int  # of a line in the old text
    first: int  # of the same line in the new


def anchors(old: bytes, new: bytes) -> list[Anchor]:
    """Find anchors, in an order that both texts agree on."""
    found = sorted(_by_lines(old, new) or _by_passages(old, new))
    runs = matches(found, sorted(found, key=lambda anchor: anchor.first))
    return [anchor for place, _, length in runs for anchor in found[place : place + length]]


def sample(text: bytes) -> set[bytes]:
    """A few thousand of its lines at most. They are picked by content, so always the same ones."""
    picked: set[bytes] = set()
    mask = 0
    for part in whole_lines(text):
        picked.update(line for line in set(lines_of(part)) if not crc32(line) & mask)
        while len(picked) > _SAMPLED and mask < 1 << 32:
            mask = 2 * mask + 1
            picked = {line for line in picked if not crc32(line) & mask}
    return picked if len(picked) <= _SAMPLED else set()


def _by_lines(old: bytes, new: bytes) -> list[Anchor]:
    """Lines that each text has once, as in a patience diff."""
    wanted = sample(min(old, new, key=line_count))
    here = _places(old, wanted)
    there = _places(new, set(here))
    return [Anchor(here[line], first) for line, first in there.items()]


def _places(text: bytes, wanted: set[bytes]) -> dict[bytes, int]:
    """Where each of the wanted lines starts, if the text has it just once."""
    found: dict[bytes, int] = {}
    wanted, lines, start = set(wanted), lines_of(text), 0
    while wanted and (batch := lines.readlines(1 << 15)):
        give_way()
        if not wanted.isdisjoint(batch):
            for line in batch:
                if line in wanted and found.setdefault(line, start) != start:
                    wanted.remove(line)
                    del found[line]
                start += len(line)
        start = lines.tell()
    return found


def _by_passages(old: bytes, new: bytes) -> list[Anchor]:
    """Anchor on runs of lines that stand only once, where every single line is repeated."""
    found = set()
    shorter = min(old, new, key=len)
    for part in range(_PASSAGES):
        place = shorter.find(b"\n", len(shorter) * (2 * part + 1) // (2 * _PASSAGES))
        passage = b"\n" + b"".join(lines_from(shorter, place + 1, _PASSAGE))
        if place >= 0 and all(_has_once(text, passage) for text in (old, new)):
            found.add(Anchor(old.find(passage) + 1, new.find(passage) + 1))
    return list(found)


def _has_once(text: bytes, passage: bytes) -> bool:
    place = text.find(passage)
    return place >= 0 and text.find(passage, place + 1) < 0
