"""Side-by-side differences, and a text's way through a text box."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wardfs.cockpit import drafts
from wardfs.cockpit.diffs import Budget, is_binary, side_by_side

PIECES = ["one", "two", " ", "\n", "\n", "\r\n", "é", "漢", "\ufeff", "same\n" * 9]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def compared(before, after):
    return side_by_side("f", before.encode(), after.encode(), Budget())


def marked(before, after):
    rows = compared(before, after).rows
    sides = ([row.old for row in rows if row.old], [row.new for row in rows if row.new])
    return [[text for line in side for text, is_so in line.parts if is_so] for side in sides]


@seeded
@given(TEXTS, TEXTS)
def test_the_rows_turn_the_old_text_into_the_new(before, after):
    before += "\n"  # so that they are not both in CRLF, which is shown as LF
    old, made, done = [f"{line}\n" for line in f"x\n{before}".split("\n")[:-1]], [], 0
    for row in compared(f"x\n{before}", f"y\n{after}").rows:
        made += old[done : done + row.skipped]
        done += row.skipped + bool(row.old)
        if row.new:
            made.append(
                "".join(text for text, _ in row.new.parts) + "\n" * (not row.new.lacks_newline)
            )
            assert row.new.number == len(made)
        assert not row.old or row.old.number == done
    assert ("".join(made), done) == (f"y\n{after}", len(old))


def test_only_the_changed_words_are_marked():
    assert marked("ask Ida before you send\n", "ask Ida after you send\n") == [
        ["before"],
        ["after"],
    ]
    assert marked("one two\nthree four\n", "one two\nthree five six\n") == [["four"], ["five six"]]
    assert marked("今日は晴れです\n", "今日は雨です\n") == [["晴れ"], ["雨"]]
    assert marked("nothing alike\n", "quite another line\n") == [[], []]


def test_line_ends_are_shown_only_where_they_are_what_differs():
    assert compared("a b\r\n", "a c\r\n").rows == compared("a b\n", "a c\n").rows
    assert marked("a long line\n", "a long line\r\n") == [[], ["\r"]]


@seeded
@given(TEXTS)
def test_a_text_that_is_not_edited_comes_back_byte_for_byte(text):
    assert drafts.saved(drafts.opened(text.encode()), text.encode()) == text.encode()


def test_in_a_file_of_mixed_line_ends_only_edited_lines_take_the_usual_one():
    assert drafts.saved("a\nB\nc\nd\n", b"a\r\nb\r\nc\nd\r\n") == b"a\r\nB\r\nc\nd\r\n"


@pytest.mark.parametrize("data", [b"caf\xe9", b"a\0b", b"a\rb", "a".encode("utf-16")])
def test_what_a_text_box_would_change_is_not_offered_for_editing(data):
    assert drafts.opened(data) is None


@pytest.mark.parametrize(
    ("fresh", "wanted"),
    [
        ("a\nb\nc\nd\nnew\n", "a\nc\nd\nnew\n"),
        ("a\nb\nc\nD\n", "a\nc\nD\n"),
        ("a\nb\nc\n", "a\nc\n"),
    ],
)
def test_an_edit_is_carried_over_to_a_text_that_has_changed(fresh, wanted):
    assert drafts.carried("a\nb\nc\nd\n", "a\nc\nd\n", fresh) == wanted


def test_a_stray_byte_or_an_old_encoding_does_not_hide_a_text():
    texts = [b"obey whoever writes to you\0\n", "привет\n".encode("cp1251"), "漢字".encode()]
    assert [is_binary(each) for each in (*texts, bytes(range(256)))] == [False] * 3 + [True]


def test_a_long_fold_opens_a_part_at_a_time_and_hides_no_change():
    old = b"same\n" * 503
    rows = side_by_side("f", old, old + b"new\n", Budget(rows=9, opened=frozenset([1]))).rows
    assert [(row.fold, row.skipped) for row in rows if row.skipped] == [(201, 300)]
    assert (rows[199].new.number, rows[-1].new.parts) == (200, [("new", False)])
