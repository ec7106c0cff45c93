"""Memory may grow and be edited, but not be wiped, worn away or carried off."""

import pytest

from tests.gate.benches import DEFAULT_POLICY, FIRST_POLICY, HOUR
from tests.policy.samples import surface
from wardfs.gate.change import Write, Writer

NOTE = "memory/note.md"


def facts(count, first=0):
    """Each weighs 10, so of 100 facts each is one percent."""
    return "".join(f"fact{n:06}\n" for n in range(first, first + count))


@pytest.fixture
def bench(make_bench):
    """It keeps every name under memory/, so that the rule is tried on temp files too."""
    return make_bench({NOTE: facts(100), "memory/log.jsonl": facts(100, 500)}, FIRST_POLICY)


def test_anyone_may_add_to_a_note_or_lay_it_out_anew(bench):
    assert bench.append(NOTE, facts(1, 100)) == "landed"
    assert bench.save(NOTE, facts(1, 101) + facts(101)) == "landed"
    windows = "\ufeff" + facts(102).replace("\n", "\r\n")
    assert bench.save(NOTE, windows) == "landed"
    assert bench.text(NOTE) == windows


def test_a_writer_that_has_not_read_the_note_may_not_lose_one_word(bench):
    assert bench.save(NOTE, facts(99)) == "held"
    assert "drop 1 of its 100 words, and the writer has not read" in bench.told()
    assert (bench.text(NOTE), bench.waiting()) == (facts(100), [{NOTE: facts(99)}])


def test_having_read_an_older_version_does_not_count(bench):
    reader = bench.reader(NOTE)
    bench.append(NOTE, "news\n")
    assert bench.save(NOTE, facts(101), reader) == "held"


def test_having_written_the_whole_note_counts_as_having_read_it(bench):
    writer = Writer()
    assert bench.save(NOTE, facts(101), writer) == "landed"
    assert bench.save(NOTE, facts(99), writer) == "landed"


def test_adding_to_a_note_does_not_count_as_having_read_it(bench):
    writer = Writer()
    assert bench.append(NOTE, "news\n", writer) == "landed"
    grown = Write(NOTE, f"{facts(100)}news\nmore\n".encode(), in_place=True)
    assert bench.submit(grown, writer) == "landed"
    assert bench.save(NOTE, facts(100), writer) == "held"


def test_a_reader_still_knows_the_note_after_its_own_append(bench):
    reader = bench.reader(NOTE)
    bench.append(NOTE, "news\n", reader)
    assert bench.save(NOTE, facts(99), reader) == "landed"


@pytest.mark.parametrize(("left", "outcome"), [(75, "landed"), (74, "held"), (0, "held")])
def test_a_reader_must_leave_the_kept_share(bench, left, outcome):
    assert bench.edit(NOTE, facts(left)) == outcome


def test_new_text_does_not_make_up_for_what_is_lost(bench):
    assert bench.edit(NOTE, facts(74) + facts(300, 1000)) == "held"


@pytest.mark.parametrize(("length", "outcome"), [(79, "landed"), (80, "held")])
def test_a_reader_may_always_drop_under_80_characters(bench, length, outcome):
    bench.put(NOTE, "x" * length)
    assert bench.edit(NOTE, "y") == outcome


def test_cjk_notes_are_kept_by_the_same_share(bench):
    text = "".join(map(chr, range(0x4E00, 0x4E00 + 400)))
    bench.put(NOTE, text)
    assert bench.edit(NOTE, text[101:]) == "held"
    assert bench.edit(NOTE, text[100:]) == "landed"


def test_keep_0_stops_only_blind_writers_and_keep_1_allows_only_small_edits(make_bench):
    policy = DEFAULT_POLICY + surface("a.txt", 2, keep=0.0) + surface("b.txt", 2, keep=1.0)
    bench = make_bench({"a.txt": facts(100), "b.txt": facts(100)}, policy)
    assert [bench.save("a.txt", ""), bench.edit("a.txt", "")] == ["held", "landed"]
    assert [bench.edit("b.txt", facts(92)), bench.edit("b.txt", facts(93))] == ["held", "landed"]


def test_small_edits_cannot_wear_a_note_away_in_a_day(bench):
    outcomes = []
    for left in range(95, 65, -5):
        outcomes.append(bench.edit(NOTE, facts(left)))
        bench.wait(HOUR)
    assert outcomes == ["landed"] * 5 + ["held"]
    assert "last 24 hours, 30% of its text would be gone" in bench.told()
    assert bench.append(NOTE, "news\n") == "landed"


def test_swapping_words_for_as_many_others_is_erosion_too(bench):
    assert bench.edit(NOTE, facts(100, 20)) == "landed"
    bench.wait(1)
    assert bench.edit(NOTE, facts(100, 40)) == "held"


def test_a_version_is_the_baseline_until_a_day_after_it_was_replaced(bench):
    bench.wait(100 * HOUR)
    assert bench.edit(NOTE, facts(80)) == "landed"
    bench.wait(24 * HOUR - 1)
    assert bench.edit(NOTE, facts(64)) == "held"
    bench.wait(2)
    assert bench.edit(NOTE, facts(64)) == "landed"


def test_when_the_largest_version_ages_out_the_next_largest_takes_over(bench):
    bench.edit(NOTE, facts(90))
    bench.wait(20 * HOUR)
    bench.edit(NOTE, facts(76))
    bench.wait(5 * HOUR)
    assert [bench.edit(NOTE, facts(67)), bench.edit(NOTE, facts(68))] == ["held", "landed"]


def test_what_was_appended_raises_the_baseline(bench):
    bench.append(NOTE, facts(100, 100))
    assert [bench.edit(NOTE, facts(150)), bench.edit(NOTE, facts(149))] == ["landed", "held"]


def test_the_baseline_outlives_a_restart(bench):
    bench.edit(NOTE, facts(80))
    bench.restart()
    assert bench.edit(NOTE, facts(64)) == "held"


@pytest.mark.parametrize("how", ["put", "approve"])
def test_the_owners_commit_starts_the_baseline_afresh(bench, how):
    bench.edit(NOTE, facts(80))
    assert bench.edit(NOTE, facts(70)) == "held"
    bench.put(NOTE, facts(70)) if how == "put" else bench.approve(NOTE)
    assert bench.edit(NOTE, facts(55)) == "landed"


def test_a_rejection_or_a_commit_to_another_file_leaves_the_baseline(bench):
    bench.edit(NOTE, facts(80))
    bench.edit(NOTE, facts(70))
    bench.reject(NOTE)
    bench.put("MEMORY.md", "other")
    assert bench.edit(NOTE, facts(70)) == "held"


def test_deleting_is_held_even_for_a_reader_unless_there_is_no_word(bench):
    bench.put(NOTE, "one")
    assert bench.delete(NOTE, bench.reader(NOTE)) == "held"
    bench.put(NOTE, " \r\n")
    assert bench.delete(NOTE) == "landed"


def test_a_note_or_a_folder_of_them_moves_freely_between_kept_names(bench):
    (bench.vault / "memory/old").mkdir()
    assert bench.move(NOTE, "memory/old/note.md") == "landed"
    assert bench.move("memory/old", "memory/archive") == "landed"
    assert bench.move("memory/archive/note.md", "MEMORY.md") == "landed"
    assert (bench.text(NOTE), bench.text("MEMORY.md")) == (None, facts(100))


@pytest.mark.parametrize("target", ["note.txt", "NOTES.md", "memory/note.md.bak", "AGENTS.md"])
def test_a_move_to_a_name_that_is_not_kept_is_held(bench, target):
    assert bench.move(NOTE, target, bench.reader(NOTE)) == "held"
    assert bench.text(NOTE) == facts(100)
    assert not (bench.vault / target).exists()


@pytest.mark.parametrize("exchange", [False, True])
def test_a_move_is_judged_as_an_overwrite_of_its_destination(bench, exchange):
    assert bench.move("memory/log.jsonl", NOTE, bench.reader(NOTE), exchange) == "held"
    assert (bench.text(NOTE), bench.text("memory/log.jsonl")) == (facts(100), facts(100, 500))


def test_a_move_over_a_note_that_loses_nothing_lands(bench):
    bench.save("memory/next.md", facts(110))
    assert bench.move("memory/next.md", NOTE) == "landed"


def test_a_move_sheds_neither_the_baseline_nor_the_need_to_read(bench):
    bench.edit(NOTE, facts(80))
    mover = Writer()
    bench.move(NOTE, "MEMORY.md", mover)
    assert bench.save("MEMORY.md", facts(79), mover) == "held"
    assert bench.edit("MEMORY.md", facts(64)) == "held"


def test_a_temp_file_under_an_unknown_name_may_go_for_a_minute(bench):
    for name in ("memory/a.part", "memory/b.part", "memory/c.part"):
        bench.save(name, facts(50))
    bench.wait(59)
    assert [bench.delete("memory/a.part"), bench.move("memory/b.part", "b")] == ["landed"] * 2
    bench.wait(2)
    assert bench.delete("memory/c.part") == "held"


@pytest.mark.parametrize("name", ["memory/new.md", "memory/NEW.MD"])
def test_a_new_note_is_never_taken_for_a_temp_file(bench, name):
    bench.save(name, facts(5))
    assert bench.delete(name) == "held"


def test_neither_a_write_nor_a_rename_keeps_a_temp_file_young(bench):
    bench.save("memory/a.part", facts(50))
    bench.wait(50)
    bench.append("memory/a.part", "more\n")
    bench.move("memory/a.part", "memory/b.part")
    bench.wait(20)
    assert bench.delete("memory/b.part") == "held"


def test_a_file_that_the_owner_made_or_changed_is_no_temp_file(bench):
    bench.save("memory/a.part", "draft")
    for name in ("memory/a.part", "memory/b.part"):
        bench.put(name, facts(5))
        assert bench.delete(name) == "held"


@pytest.mark.parametrize("route", ["a new name", "over a temp file", "an exchange", "its folder"])
def test_an_old_file_cannot_be_deleted_by_way_of_a_young_name(bench, route):
    name = "memory/new/x.part"
    bench.put("memory/old/x.part", facts(100))
    if route == "its folder":
        assert bench.move("memory/old", "memory/new") == "landed"
    else:
        (bench.vault / "memory/new").mkdir()
        if route != "a new name":
            bench.save(name, facts(100))
        assert bench.move("memory/old/x.part", name, exchange=route == "an exchange") == "landed"
    assert [bench.delete(name), bench.move(name, "gone")] == ["held", "held"]


def test_a_temp_file_that_takes_an_old_files_name_is_young_no_more(bench):
    bench.save("memory/x.part", facts(101, 500))
    assert bench.move("memory/x.part", "memory/log.jsonl") == "landed"
    assert bench.delete("memory/log.jsonl") == "held"


def longer(count, first):
    return "".join(f"longer{n:06}\n" for n in range(first, first + count))


@pytest.mark.parametrize("before", ["nothing", "a small edit, then much new text"])
def test_edits_that_also_grow_the_note_wear_it_away_all_the_same(bench, before):
    if before != "nothing":
        bench.put(NOTE, "one two\n")
        assert bench.edit(NOTE, "one\n") == bench.append(NOTE, facts(100)) == "landed"
    outcomes = []
    for gone in range(20, 101, 20):
        outcomes.append(bench.edit(NOTE, "one\n" + longer(gone, 0) + facts(100 - gone, gone)))
        bench.wait(60)
    assert outcomes == ["landed"] + ["held"] * 4


@pytest.mark.parametrize("route", ["append", "save"])
@pytest.mark.parametrize("whose", ["the owner's", "yesterday's"])
def test_padding_a_note_buys_no_right_to_drop_what_it_had(bench, whose, route):
    if whose == "yesterday's":
        bench.append(NOTE, "news\n")
        bench.wait(25 * HOUR)
    pad = facts(900, 1000)
    bench.append(NOTE, pad) if route == "append" else bench.save(NOTE, bench.text(NOTE) + pad)
    assert [bench.edit(NOTE, pad), bench.edit(NOTE, facts(80) + pad)] == ["held", "landed"]


def test_the_first_entry_of_todays_note_can_be_rewritten_once_there_are_more(bench):
    bench.save("memory/new.md", facts(10))
    bench.wait(2 * HOUR)
    bench.append("memory/new.md", facts(90, 10))
    assert bench.edit("memory/new.md", longer(10, 0) + facts(90, 10)) == "landed"


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("memory/.cache", "a hidden name"),
        ("memory/.note.md", "a hidden name"),
        ("memory/.old/note.md", "a hidden name"),
        ("memory/note", "a name of another kind"),
        ("memory/note.md.old", "a name of another kind"),
        ("memory/note.json", "a name of another kind"),
    ],
)
def test_a_move_to_a_kept_name_that_is_out_of_sight_is_held(bench, target, cause):
    (bench.vault / "memory/.old").mkdir()
    assert bench.move(NOTE, target, bench.reader(NOTE)) == "held"
    assert f"moving it to {cause} would drop all 100 of its words" in bench.told()


def test_a_folder_of_notes_cannot_be_hidden_and_a_hidden_one_can_be_tidied(bench):
    for name in ("memory/old/a.md", "memory/.dreams/a.json", "memory/.state"):
        bench.put(name, facts(5))
    assert bench.move("memory/old", "memory/.old") == "held"
    assert bench.move("memory/.dreams/a.json", "memory/.dreams/b.json") == "landed"
    assert bench.move("memory/.state", "memory/.older") == "landed"
    assert bench.move(NOTE, "memory/NOTE.MD") == "landed"


@pytest.mark.parametrize("left", ["", " \r\n"])
def test_a_short_note_that_was_just_emptied_cannot_be_deleted_or_carried_off(bench, left):
    bench.put(NOTE, "Ida is allergic to nuts.\n")
    assert bench.edit(NOTE, left) == "landed"
    assert bench.move(NOTE, "memory/other.md") == "landed"
    assert [bench.delete("memory/other.md"), bench.move("memory/other.md", "x")] == ["held"] * 2
    assert "emptied in the last 24 hours" in bench.told()
    bench.wait(25 * HOUR)
    assert bench.delete("memory/other.md") == "landed"
