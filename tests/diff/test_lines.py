"""The hunks turn one text into the other, and are few, at any size."""

import difflib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.diff.shapes import SHAPES
from wardfs.cli.render.diffs import unified
from wardfs.diff import anchors, hunks, line_count, lines

PIECES = [b"a\n", b"b\n", b"ab\n", b"\n", b"\r\n", b"a", b"c\nd\ne\n", b"f\n", b"g\n"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join)


def differing(old, new):
    """How many lines the hunks take out and put in, once they are found to be right."""
    made, done, count = [], 0, 0
    for start, end, first, last in hunks(old, new):
        assert start > done or not made
        for text, place in ((old, start), (old, end), (new, first), (new, last)):
            assert place in (0, len(text)) or text[place - 1 : place] == b"\n"
        made += [old[done:start], new[first:last]]
        done, count = end, count + line_count(old[start:end]) + line_count(new[first:last])
    assert b"".join(made) + old[done:] == new
    return count


@pytest.mark.parametrize(("exact", "cuts"), [(100, 3), (2, 3), (2, 0)])
@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(TEXTS, TEXTS)
def test_each_way_of_comparing_turns_the_old_text_into_the_new(exact, cuts, old, new):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"_EXACT": exact, "_CUTS": cuts, "_WINDOW": 4}.items():
            patch.setattr(lines, name, value)
        patch.setattr(anchors, "_PASSAGE", 2)
        assert (differing(old, new) == 0) == (old == new)


@pytest.mark.parametrize("size", [6000, 40_000])
@pytest.mark.parametrize("shape", SHAPES)
def test_no_more_lines_are_told_than_differ(shape, size):
    old, new, most = SHAPES[shape](size)
    assert differing(b"".join(old), b"".join(new)) <= most
    assert differing(b"".join(new), b"".join(old)) <= most


@pytest.mark.parametrize("places", [[0], [3], [4, 11], [4, 12], [0, 19], [19]])
def test_a_diff_is_laid_out_as_diff_u_does(places):
    old = [f"{n}\n" for n in range(20)]
    for change in ("", "x\n"):
        new = [line for n, each in enumerate(old) if (line := change if n in places else each)]
        for one, other in ((old, new), (new, old), ([], new), (old, []), (old[:1], ["y\n"])):
            expected = list(difflib.unified_diff(one, other))[2:]
            assert list(unified("".join(one).encode(), "".join(other).encode())) == expected
