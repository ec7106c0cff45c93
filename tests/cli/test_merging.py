"""A merge loses no line of either side, unless its writer chose to drop that line."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wardfs.client.merging import merged
from wardfs.messages.replies import Sides


def merge(ancestor, current, proposed, was_read=True):
    sides = Sides(current=current, hash="", ancestor=ancestor, was_read=was_read, is_kept=True)
    return merged(sides, proposed)


def lines(letters):
    return "".join(f"{each}\n" for each in letters).encode()


@pytest.mark.parametrize(
    ("ancestor", "current", "proposed", "expected"),
    [
        pytest.param("abc", "abc", "xy", "abcxy", id="a blind overwrite"),
        pytest.param("abc", "abcd", "abce", "abcde", id="both add"),
        pytest.param("abc", "abcd", "abcd", "abcd", id="both add the same"),
        pytest.param("abcd", "Abcd", "abcD", "AbcD", id="edits apart"),
        pytest.param("abc", "aBc", "aXc", "aBXc", id="a clash"),
        pytest.param("abcd", "abcde", "acd", "acde", id="a chosen deletion"),
        pytest.param("abcd", "abcd", "abdx", "abcdx", id="nothing else to merge with"),
        pytest.param("", "ab", "xy", "abxy", id="both create"),
        pytest.param("ab", "", "abc", "abc", id="emptied since"),
    ],
)
def test_both_texts_are_kept(ancestor, current, proposed, expected):
    assert merge(*map(lines, (ancestor, current, proposed))) == lines(expected)


def test_a_writer_that_never_read_the_file_drops_nothing():
    assert merge(*map(lines, ("abcd", "abcde", "acd")), was_read=False) == lines("abcde")


def test_the_file_keeps_its_line_ends_and_byte_order_mark():
    old = "\ufeffa\r\nb\r\n".encode()
    assert merge(old, old + b"c\r\n", b"a\nb\nd") == old + b"c\r\nd\r\n"
    assert merge(b"a", b"a", b"x\n") == b"a\nx\n"


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(*[st.text("abcdef", max_size=8)] * 3, st.booleans())
def test_no_new_line_is_lost_and_none_is_invented(ancestor, current, proposed, was_read):
    result = set(merge(*map(lines, (ancestor, current, proposed)), was_read).decode().split())
    assert {*current, *proposed} - {*ancestor} <= result <= {*ancestor, *current, *proposed}
