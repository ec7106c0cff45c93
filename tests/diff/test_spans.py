"""Spans are whole lines, turn one text into the other, and stay short round edits far apart."""

import random

import pytest

from wardfs import diff


@pytest.mark.parametrize("seed", range(40))
def test_the_spans_turn_one_text_into_the_other(seed):
    chance = random.Random(seed)
    words = chance.choice([3, 10_000])
    old = b"".join(b"line %d\n" % chance.randrange(words) for _ in range(chance.choice([3, 2000])))
    new = bytearray(old := old[: chance.choice([None, -1])])
    for _ in range(chance.randrange(6)):
        place = chance.randint(0, len(new))
        new[place : place + chance.randrange(12)] = chance.choice([b"", b"x", b"\n", b"line 1\n"])
    result, done = b"", 0
    for start, end, first, last in diff.spans(old, new):
        for text, place in ((old, start), (old, end), (new, first), (new, last)):
            assert place in (0, len(text)) or text[place - 1] == 10
        result, done = result + old[done:start] + new[first:last], end
    assert result + old[done:] == new


def test_edits_at_both_ends_of_a_long_text_are_two_short_spans():
    middle = b"".join(b"line %d\n" % n for n in range(100_000))
    found = diff.spans(b"a\n" + middle + b"b\n", b"c\n" + middle + b"d\n")
    assert [(each.end - each.start, each.last - each.first) for each in found] == [(2, 2), (2, 2)]
