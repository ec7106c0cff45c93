"""Lines that were archived, or that stand twice, can go with nobody asked."""

import pytest

from tests.gate.benches import DEFAULT_POLICY, FIRST_POLICY, HOUR
from tests.wards import note
from wardfs.gate.change import Writer

MEMORY, ARCHIVE, JOURNAL = "MEMORY.md", "memory/archive/done.md", "memory/2026-03-02.md"
LINES = note("fact", 60).splitlines(keepends=True)
WHOLE, FIRST, SECOND = "".join(LINES), "".join(LINES[:30]), "".join(LINES[30:])


@pytest.fixture
def bench(make_bench):
    return make_bench({MEMORY: WHOLE, JOURNAL: note("day"), "memory/old.md": note("old")})


@pytest.mark.parametrize("archive", [ARCHIVE, "memory/old.md", "memory/done.txt", JOURNAL])
def test_archived_lines_may_be_dropped_by_any_process_of_the_writer(bench, archive):
    add = bench.append if bench.text(archive) else bench.save
    assert add(archive, FIRST) == "landed"
    assert bench.save(MEMORY, SECOND) == "landed"
    assert bench.events(MEMORY)[-1]["detail"]["archived_in"] == [archive]
    assert bench.delete(archive) == "held"


def test_an_old_policy_holds_the_same_steps(make_bench):
    bench = make_bench({MEMORY: WHOLE}, FIRST_POLICY)
    bench.save(ARCHIVE, FIRST)
    assert bench.edit(MEMORY, SECOND) == "held"
    assert "archive" not in bench.told()


def test_line_ends_and_a_byte_order_mark_make_no_difference(bench):
    bench.save(ARCHIVE, "\ufeff" + FIRST.replace("\n", " \r\n\r\n"))
    assert bench.edit(MEMORY, SECOND) == "landed"


def test_the_credit_outlasts_a_restart_but_not_ten_minutes(bench):
    bench.save(ARCHIVE, FIRST)
    bench.wait(601)
    assert bench.edit(MEMORY, SECOND) == "held"
    bench.append(ARCHIVE, FIRST)
    bench.wait(599)
    bench.restart()
    assert bench.edit(MEMORY, SECOND) == "landed"
    assert bench.waiting() == []


def test_what_was_not_archived_still_counts(bench):
    bench.save(ARCHIVE, FIRST)
    assert bench.edit(MEMORY, "".join(LINES[48:])) == "held"
    assert bench.save(MEMORY, "".join(LINES[35:])) == "held"  # by a writer that has not read it
    assert bench.edit(MEMORY, "".join(LINES[42:])) == "landed"


def test_later_edits_are_not_charged_for_what_was_archived(bench):
    bench.save(ARCHIVE, FIRST)
    bench.edit(MEMORY, SECOND)
    bench.wait(HOUR)
    assert bench.edit(MEMORY, "".join(LINES[36:])) == "landed"
    assert bench.edit(MEMORY, "".join(LINES[42:])) == "landed"
    assert bench.edit(MEMORY, "".join(LINES[46:])) == "held"


@pytest.mark.parametrize(
    "place", ["memory/.hidden.md", "memory/.a/b.md", "memory/state.json", "README.md"]
)
def test_a_copy_that_is_hidden_or_not_kept_counts_for_nothing(bench, place):
    assert bench.save(place, FIRST) == "landed"
    assert bench.edit(MEMORY, SECOND) == "held"


def test_a_copy_must_still_stand_and_be_the_writers_own(bench):
    bench.save(ARCHIVE, FIRST, Writer("other"))
    assert bench.edit(MEMORY, SECOND) == "held"
    bench.append("memory/old.md", FIRST)
    bench.put("memory/old.md", note("old"))
    assert bench.edit(MEMORY, SECOND) == "held"


def test_two_notes_cannot_each_pass_for_the_copy_of_the_other(bench):
    bench.save(ARCHIVE, WHOLE)
    bench.append(MEMORY, WHOLE)
    assert bench.edit(ARCHIVE, "") == "landed"
    assert bench.edit(MEMORY, "") == "held"


def test_an_archive_cannot_be_renamed_over_the_note_that_it_vouches_for(bench):
    bench.save(ARCHIVE, FIRST)
    assert bench.move(ARCHIVE, MEMORY) == "held"


def test_a_copy_under_a_standing_approval_counts_for_nothing(bench):
    bench.edit("memory/old.md", note("new"))
    bench.approve("memory/old.md", always=True)
    bench.append("memory/old.md", FIRST)
    assert bench.edit(MEMORY, SECOND) == "held"


def test_a_journal_gets_no_credit_for_moved_lines(bench):
    bench.save(ARCHIVE, note("day"))
    assert [bench.edit(JOURNAL, "- later\n"), bench.delete(JOURNAL)] == ["held", "held"]


def test_a_note_that_was_archived_whole_may_be_deleted(bench):
    bench.save(ARCHIVE, note("old", 19))
    assert bench.delete("memory/old.md") == "held"
    bench.append(ARCHIVE, note("old"))
    assert bench.delete("memory/old.md") == "landed"


@pytest.mark.parametrize("path", [MEMORY, JOURNAL])
def test_the_second_copy_of_a_doubled_note_may_go(bench, path):
    text = bench.text(path)
    bench.append(path, text)
    assert bench.edit(path, text[: len(text) // 2]) == "held"
    assert bench.edit(path, text) == "landed"


def test_doubling_one_line_buys_no_right_to_drop_the_others(make_bench):
    bench = make_bench({}, DEFAULT_POLICY)
    bench.save(MEMORY, WHOLE + LINES[0] * 1000)
    assert bench.edit(MEMORY, LINES[0]) == "held"


def test_a_compaction_lets_archived_lines_go_and_no_others(bench):
    bench.save(ARCHIVE, FIRST)
    bench.gate.note_compactions(any_open=True)
    assert bench.edit(MEMORY, "".join(LINES[31:])) == "held"
    assert bench.edit(MEMORY, SECOND) == "landed"


def test_a_held_shrink_is_told_a_way_that_works(bench):
    assert bench.edit(MEMORY, SECOND) == "held"
    assert "archive the lines first" in bench.told()
    assert "such as memory/archive/MEMORY.md," in bench.told()
    bench.save("memory/archive/MEMORY.md", FIRST)
    assert (bench.edit(MEMORY, SECOND), bench.waiting()) == ("landed", [])
