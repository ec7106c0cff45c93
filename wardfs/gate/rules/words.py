"""How much of a text a change loses: over its multiset of words, weighted by their length."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, TypeVar

from wardfs import meanwhile
from wardfs.diff import shared_ends, spans
from wardfs.text import Bytes

T = TypeVar("T")

# Scripts written without spaces count by character: CJK with its punctuation, kana and Hangul.
_CJK = "\u1100-\u11ff\u2e80-\u2fdf\u3001-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef"
_CJK += "\U00020000-\U000323af"
_WORD = re.compile(f"[{_CJK}]|[^\\s\ufeff{_CJK}]+")
_UNSPACED = re.compile(f"[\ufeff{_CJK}]")
_SPACES = bytes(code for code in range(128) if chr(code).isspace())
# A run this long is no word, but JSON without spaces or the like. It counts by its parts.
_LONGEST_WORD = 80
_PART = re.compile(r"\w+|\W")
_GAP = re.compile(rb"\s|\Z")
_CHUNK = 1 << 14
_WORTH_CUTTING = 1 << 16  # bytes


class Amount(NamedTuple):
    words: int
    weight: int  # characters


class Counted:
    """A text that several others are compared with. Its words are counted once at most."""

    def __init__(self, text: Bytes) -> None:
        self.text = text

    @cached_property
    def words(self) -> Counter[str]:
        return _count(self.text)


def amount(data: Bytes) -> Amount:
    return Amount(sum(map(len, _chunks(data, 0, len(data)))), weight(data))


def weight(data: Bytes) -> int:
    """The characters of all its words, counted without taking the text apart."""
    return sum(
        len(part.translate(None, _SPACES))
        if part.isascii()
        else len("".join(_decoded(part).replace("\ufeff", "").split()))
        for part in _pieces(data, 0, len(data))
    )


def lost(old: Bytes, new: Bytes) -> Counter[str]:
    """The words of `old` that `new` lacks. Adding bytes at the end loses none, even mid-word."""
    if new.startswith(old):
        return Counter()
    gone: Counter[str] = Counter()
    come: Counter[str] = Counter()
    # Whole words that the texts share cancel out, so a few edits of a large file count little.
    for before, after in _changed_parts(old, new):
        head, tail = shared_ends(before, after)
        head = max(before.rfind(b" ", 0, head), before.rfind(b"\n", 0, head), 0)
        tail = len(before) - _next_gap(before, len(before) - tail)
        for counts, text in ((gone, before), (come, after)):
            for chunk in _chunks(text, head, len(text) - tail):
                counts.update(chunk)
    return less(gone, come)


def less(these: Counter[T], those: Counter[T]) -> Counter[T]:
    """`these - those`, which for a large text is long work."""
    left = ((key, times - those.get(key, 0)) for key, times in meanwhile.paced(these.items()))
    return Counter({key: times for key, times in left if times > 0})


def _changed_parts(old: Bytes, new: Bytes) -> Iterator[tuple[Bytes, Bytes]]:
    if len(old) < _WORTH_CUTTING:
        return iter([(old, new)])
    part = meanwhile.frozen
    return ((part(old, x.start, x.end), part(new, x.first, x.last)) for x in spans(old, new))


def loss(old: Bytes, new: Bytes) -> Amount:
    gone = lost(old, new)
    weights = (len(word) * times for word, times in meanwhile.paced(gone.items()))
    return Amount(gone.total(), sum(weights))


def holds_additions(base: Counted, older: Bytes, newer: Bytes, *, appended: bool) -> bool:
    """Does `newer` have all that `older` added to `base`? If it only cut, all of that cut?"""
    if not appended and sum(shared_ends(older, newer)) == len(older):
        return True  # something was typed into it, perhaps into the middle of a word
    before, after = base.words, _count(older)
    if added := less(after, before):
        return lost(older, newer).keys().isdisjoint(added.keys())
    cut = less(before, after)
    return bool(cut) and not less(cut, lost(base.text, newer))


def _count(data: Bytes) -> Counter[str]:
    counts: Counter[str] = Counter()
    for chunk in _chunks(data, 0, len(data)):
        counts.update(chunk)
    return counts


def _pieces(data: Bytes, start: int, end: int) -> Iterator[Bytes]:
    while start < end:
        stop = min(end, _next_gap(data, start + _CHUNK))
        yield data[start:stop]
        start = stop
        meanwhile.give_way()


def _decoded(data: Bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def _chunks(data: Bytes, start: int, end: int) -> Iterator[list[str]]:
    for text in map(_decoded, _pieces(data, start, end)):
        is_spaced = text.isascii() or not _UNSPACED.search(text)
        found = text.split() if is_spaced else _WORD.findall(text)
        if max(map(len, found), default=0) > _LONGEST_WORD:
            found = [part for word in found for part in _parts(word)]
        yield found


def _parts(word: str) -> list[str]:
    return _PART.findall(word) if len(word) > _LONGEST_WORD else [word]


def _next_gap(data: Bytes, start: int) -> int:
    found = _GAP.search(data, start)
    return found.start() if found else len(data)
