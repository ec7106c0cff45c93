"""A merge loses no line of a kept file, and of any other only those that its writer dropped."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wardfs.diff import merged, with_appended

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=400)


def merge(ancestor, current, proposed, is_kept=False):
    return merged(ancestor, current, proposed, keeps_lines=is_kept)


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
        pytest.param("abcdef", "abcdefg", "abx", "abcdefgx", id="a cut to under half"),
        pytest.param("abcd", "abcde", "abcD", "abcDe", id="an append after an edit"),
        pytest.param("abcdef", "abef", "abcxdef", "abxef", id="an addition in what was deleted"),
    ],
)
def test_both_texts_are_kept(ancestor, current, proposed, expected):
    assert merge(*map(lines, (ancestor, current, proposed))) == lines(expected)


@pytest.mark.parametrize(
    ("ancestor", "current", "proposed", "expected"),
    [
        pytest.param("abcd", "abcde", "acd", "abcde", id="a deletion"),
        pytest.param("abcdefghij", "abcdefghijk", "abcdefS", "abcdefghijkS", id="a summary"),
        pytest.param("abcd", "abcde", "aBcd", "abBcde", id="an edit"),
        pytest.param("abcd", "abcde", "dcba", "abcde", id="another order"),
        pytest.param("xabcd", "xabcd", "abxcdx", "xabcdx", id="a line moved, and added again"),
        pytest.param("abcd", "acd", "abcdx", "acdx", id="what the file has lost stays lost"),
    ],
)
def test_a_kept_file_only_gains(ancestor, current, proposed, expected):
    assert merge(*map(lines, (ancestor, current, proposed)), is_kept=True) == lines(expected)


def test_the_file_keeps_its_line_ends_and_byte_order_mark():
    old = "\ufeffa\r\nb\r\n".encode()
    assert merge(old, old + b"c\r\n", b"a\nb\nd") == old + b"c\r\nd\r\n"
    assert merge(b"a", b"a", b"x\n") == b"a\nx\n"


def test_an_append_in_other_line_ends_doubles_nothing():
    old = b"a\r\nb\r\nc\r\n"
    assert merge(old, old + b"d\n", b"x\r\n" + old, True) == b"x\r\n" + old + b"d\n"


@seeded
@given(*[st.text("abcdef", max_size=8)] * 3, st.booleans())
def test_no_new_line_is_lost_and_none_is_invented(ancestor, current, proposed, is_kept):
    result = set(merge(*map(lines, (ancestor, current, proposed)), is_kept).decode().split())
    assert {*current, *proposed} - {*ancestor} <= result <= {*ancestor, *current, *proposed}


TEXTS = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\r\n", b"d\n", b"\n", b"e"]), max_size=12)


@seeded
@given(*[TEXTS.map(b"".join)] * 3)
def test_every_line_of_a_kept_file_stays_in_its_order(ancestor, current, proposed):
    result = iter(merge(ancestor, current, proposed, is_kept=True).splitlines())
    assert all(line in result for line in current.splitlines())


def test_a_long_file_is_not_doubled():
    body = b"".join(b"line %d\n\n" % number for number in range(30_000))
    proposed = b"first\n" + body.replace(b"line 777\n", b"") + b"last\n"
    assert merge(body, body + b"later\n", proposed, True) == b"first\n" + body + b"later\nlast\n"


@pytest.mark.parametrize(
    ("text", "base", "appended", "expected"),
    [
        ("a|S|", "a|", "b|", "a|S|b|"),
        ("a|S", "a|", "b|", "a|S|b|"),
        ("S|hel", "hel", "lo|", "S|hello|"),
        ("hel|S|", "hel", "lo|", "hel|S|hello|"),
        ("a|S", "a", "|b", "a|S|b"),
        ("S|", "secret", " more|", "S| more|"),
        ("", "a|", "b|", "b|"),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_appended_bytes_follow_a_text_as_whole_lines(text, base, appended, expected, end):
    *given, wanted = (each.replace("|", end).encode() for each in (text, base, appended, expected))
    assert with_appended(*given) == wanted
