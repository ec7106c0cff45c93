"""A change in several places is taken out, though the lines between them have changed."""

import pytest

from wardfs.operations.history.undoing import without_change


@pytest.mark.parametrize(
    ("old", "new", "current", "expected"),
    [
        ("a|b|c|", "x|a|b|c|y|", "x|a|B|c|y|", "a|B|c|"),
        ("a|b|c|d|e|", "b|c|d|E|", "b|C|more|d|E|end|", "a|b|C|more|d|e|end|"),
        ("a|b|c|", "x|a|b|c|y|", "X|a|B|c|y|", None),
        ("a|b|c|", "x|a|b|c|y|", "x|a|y|b|c|y|", None),
        ("a|b|c", "x|a|b|C|", "x|a|B|C|end|", None),
    ],
)
def test_each_part_of_a_change_is_taken_out_or_none_is(old, new, current, expected):
    texts = [each and each.replace("|", "\n").encode() for each in (old, new, current, expected)]
    assert without_change(*texts[:3]) == texts[3]
