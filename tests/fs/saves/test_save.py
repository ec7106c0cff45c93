"""The `Save` state machine, with no mount and no gate."""

import errno
import random

import pytest

from wardfs.fs.saves.held_appends import HeldAppends
from wardfs.fs.saves.save import GAP, OLD_END, OVERLAP, STEPS, Save, SaveCall, SaveState, SaveStep
from wardfs.fs.saves.staged import Committed, Ranges

TEXT = b"one\ntwo\nthree\n"


def version(text=TEXT, number=1):
    return Committed(number, bytearray(text), len(text))


def appended(base, more):
    base.text.extend(more)
    return Committed(base.number + 1, base.text, len(base.text))


def test_the_table_has_a_step_for_each_call_in_each_state():
    assert {state: len(row) for state, row in STEPS.items()} == dict.fromkeys(
        SaveState, len(SaveCall)
    )


def test_a_shells_redirection_waits_through_its_clean_flush_and_is_judged_after_a_write():
    save = Save(now := version())
    save.empty(0)
    assert [save.step(SaveCall.FLUSH), save.step(SaveCall.RELEASE)] == [
        SaveStep.NONE,
        SaveStep.JUDGE,
    ]
    save.write(0, b"new\n", now, 1)
    assert (save.step(SaveCall.FLUSH), save.result(now).data) == (SaveStep.JUDGE, b"new\n")
    save.landed(version(b"new\n", 2))
    assert (save.state, save.memory, save.step(SaveCall.RELEASE)) == (
        SaveState.CLEAN,
        0,
        SaveStep.NONE,
    )


def test_a_verdict_stands_until_there_is_more_text_or_the_owner_approves():
    save = Save(now := version())
    save.write(0, b"ONE", now, 0)
    save.turned_down(errno.EACCES, now)
    assert (save.step(SaveCall.FLUSH), save.error) == (SaveStep.FAIL, errno.EACCES)
    assert not save.was_approved(version(b"other", 2))
    assert save.was_approved(version(b"ONE" + TEXT[3:], 2))
    save.write(4, b"TWO", now, 1)
    assert (save.step(SaveCall.FLUSH), save.result(now).data) == (
        SaveStep.JUDGE,
        b"ONE\nTWO\nthree\n",
    )


def test_nothing_lands_after_a_write_that_was_lost():
    save = Save(now := version())
    save.write(0, b"ONE", now, 0)
    save.broke(errno.EFBIG)
    assert {save.step(call) for call in SaveCall} == {SaveStep.FAIL, SaveStep.NONE}
    assert save.memory == 0


@pytest.mark.parametrize(
    ("theirs", "left"),
    [
        (b"ONE\ntwo\nthree\n", b"ONE\nTWO\nthree\n"),
        (b"zero\none\ntwo\nthree\nfour\n", b"zero\none\nTWO\nthree\nfour\n"),
        (b"two\n", b"TWO\n"),
        (b"one\nTWO\nthree\n", None),
        (b"one\ntwin\nthree\n", None),
        (b"one\n", None),
    ],
)
def test_a_write_in_place_is_replayed_unless_it_touches_what_changed(theirs, left):
    save = Save(now := version())
    save.write(4, b"TWO", now, 0)
    result = save.result(version(theirs, 2))
    assert result[:2] == ((left, None) if left else (b"one\nTWO\nthree\n", OVERLAP))


def test_an_offset_that_may_be_of_the_new_text_is_not_shifted():
    save, now = Save(version(b"- [ ] a\n")), version(b"- [ ] z\n- [ ] a\n", 2)
    save.write(3, b"x", now, 0, knows_base=False)
    assert save.result(now).data == b"- [x] z\n- [ ] a\n"


def test_an_append_follows_growth_that_came_first_and_clashes_with_growth_that_came_later():
    base = version()
    first, later = Save(base), Save(base)
    first.write(len(TEXT), b"mine\n", base, 0)
    now = appended(base, b"theirs\n")
    later.write(len(TEXT), b"mine\n", now, 1)
    assert first.result(now).data == TEXT + b"mine\ntheirs\n"
    assert later.result(now).conflict == OVERLAP


@pytest.mark.parametrize(("has_read", "left"), [(True, b"theirs\n"), (False, b"")])
def test_a_truncation_keeps_earlier_appends_only_if_it_goes_by_what_it_read(has_read, left):
    save = Save(base := version())
    if has_read:
        save.read(0, 100, base)
    save.truncate(0, now := appended(base, b"theirs\n"), 0)
    assert save.result(now).data == left


def test_a_write_after_reading_what_had_already_changed_is_a_conflict():
    save, now = Save(version()), version(b"one\nTWO\nthree\n", 2)
    assert save.read(4, 3, now) == b"two"
    save.write(0, b"ONE", now, 0)
    assert save.result(now).conflict == OVERLAP


def test_a_gap_is_a_conflict_until_it_is_filled():
    save = Save(now := version(b""))
    save.write(3, b"def", now, 0)
    assert save.result(now).conflict == GAP
    save.write(0, b"abc", now, 1)
    assert save.result(now)[:2] == (b"abcdef", None)


@pytest.mark.parametrize(("asks", "conflict"), [(True, OLD_END), (False, None)])
def test_a_size_that_a_stranger_was_told_misleads_only_a_writer_that_was_asking_too(asks, conflict):
    save = Save(now := version(b""))
    save.write(0, b"body", now, 0)
    if asks:
        assert save.tell_size(now, 1) == 4
    save.hear_of_size(0, may_be_its_writer=False)
    save.write(0, b"B", now, 2)
    assert save.result(now)[:2] == (b"bodyB" if asks else b"Body", conflict)


def test_whole_lines_are_those_past_the_end_of_a_file_that_only_grows():
    save = Save(base := version())
    save.write(len(TEXT), b"four\nfi", base, 0)
    assert save.whole_lines(base) == b"four\n"
    save.lines_landed(now := appended(base, b"four\n"))
    assert (save.whole_lines(now), save.result(now).data) == (b"", TEXT + b"four\nfi")
    save.write(len(TEXT) + 7, b"ve\n", now, 1)
    save.write(0, b"ONE", now, 2)
    assert save.whole_lines(now) == b""


@pytest.mark.parametrize(
    ("writes", "text"),
    [("ab ab", "ab"), ("ab abc abc", "abc"), ("ab ab cd", "ababcd"), ("a a", "aa")],
)
def test_a_repeat_is_a_retry_only_from_a_writer_that_always_repeats(writes, text):
    held = HeldAppends()
    for data in writes.encode().split():
        expected = held.memory_with(data)
        held.add(data)
        assert held.memory == expected
    assert held.text.decode() == text


def test_ranges_agree_with_a_set():
    chance = random.Random(1)
    for _ in range(200):
        ranges, offsets = Ranges(), set()
        for _ in range(6):
            start, end = sorted(chance.choices(range(40), k=2))
            assert ranges.covers(start, end) == offsets.issuperset(range(start, end))
            ranges.add(start, end)
            offsets.update(range(start, end))
        assert [n for a, b in ranges.spans for n in range(a, b)] == sorted(offsets)
