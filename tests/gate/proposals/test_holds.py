"""Held changes make as few proposals as will lose none of them."""

import pytest

from tests.gate.benches import DEFAULT_POLICY
from tests.wards import SAMPLE, note
from wardfs.gate.change import Meta, Restat, SaveRef, Writer

AGENTS, TODAY = SAMPLE["AGENTS.md"], "memory/today.md"
NOTES = {f"memory/{name}.md": note(name) for name in ("a", "b", "old/c", "old/d")}


def texts(bench, path="AGENTS.md"):
    return [each[path] for each in bench.waiting()]


def test_one_change_is_one_proposal_however_often_and_by_whichever_route(bench):
    for _ in range(50):
        assert bench.save("AGENTS.md", AGENTS + "more\n") == "held"
    assert len(bench.events("AGENTS.md")) == 3  # adopted, held, and held again with a count
    assert bench.append("AGENTS.md", "more\n") == "held"
    (bench.vault / "x.tmp").write_text(AGENTS + "more\n")
    assert bench.move("x.tmp", "AGENTS.md") == "held"
    assert texts(bench) == [AGENTS + "more\n"]


@pytest.mark.parametrize(
    ("temp", "path"), [("memory/today.part", TODAY), ("AGENTS.new.md", "AGENTS.md")]
)
def test_a_proposal_outlives_the_guarded_temp_file_that_it_came_by(bench, temp, path):
    bench.save(temp, "summary\n")
    assert [bench.move(temp, path), bench.delete(temp)] == ["held", "landed"]
    assert bench.waiting() == [{path: "summary\n"}]
    bench.approve(path)
    assert bench.text(path) == "summary\n"


def test_a_proposal_that_has_all_of_an_older_one_takes_its_place(bench):
    for typed in ("rem", "remember the\n", "first, remember the keys\n"):
        bench.save("AGENTS.md", AGENTS + typed)
    assert texts(bench) == [AGENTS + "first, remember the keys\n"]
    assert bench.store.proposals.get(1).state == "superseded"


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (AGENTS + "one\n", AGENTS + "two\n"),
        (AGENTS + "one two\n", AGENTS + "two three\n"),
        (AGENTS + "one one\n", AGENTS + "one two\n"),
        (AGENTS + "agents3a\n", AGENTS + "other\n"),
        (AGENTS.replace("agents3a ", ""), "other\n" + AGENTS),
        ("".join(reversed(AGENTS.splitlines(keepends=True))), AGENTS + "other\n"),
    ],
    ids=["other text", "part of it", "fewer copies", "a known word", "a cut", "a new order"],
)
def test_a_proposal_that_lacks_part_of_an_older_one_waits_beside_it(bench, older, newer):
    bench.save("AGENTS.md", older)
    bench.save("AGENTS.md", newer)
    assert texts(bench) == [older, newer]


def test_a_cut_is_superseded_by_a_wider_cut(bench):
    lines = AGENTS.splitlines(keepends=True)
    bench.save("AGENTS.md", "".join(lines[1:]))
    bench.save("AGENTS.md", "".join(lines[2:]))
    assert texts(bench) == ["".join(lines[2:])]


def test_text_supersedes_neither_a_removal_nor_a_change_of_mode(bench):
    bench.delete("AGENTS.md")
    bench.submit(Restat("AGENTS.md", Meta(0o755)))
    bench.append("AGENTS.md", "more\n")
    assert texts(bench) == [None, AGENTS, AGENTS + "more\n"]


def test_one_open_file_has_one_proposal_which_goes_when_its_save_passes(bench):
    writer, handle = Writer(), SaveRef()
    for flushed in ("- tod", "- today0a today0b"):
        assert bench.save(TODAY, flushed, writer, handle) == "held"
        assert [(p.id, texts(bench, TODAY)) for p in bench.pending()] == [(1, [flushed])]
    assert bench.save(TODAY, SAMPLE[TODAY] + "more\n", writer, handle) == "landed"
    assert bench.waiting() == []


@pytest.mark.parametrize("first", ["summary\n", "summary\nand more\n"], ids=["same", "more"])
@pytest.mark.parametrize("then", ["other\n", SAMPLE[TODAY] + "other\n"], ids=["held", "passing"])
def test_a_save_that_goes_on_takes_nobody_elses_text_with_it(bench, first, then):
    writer, handle = Writer(), SaveRef()
    bench.save(TODAY, "summary\n")
    bench.save(TODAY, first, writer, handle)
    bench.save(TODAY, then, writer, handle)
    assert first in texts(bench, TODAY)


def test_an_open_file_that_was_moved_starts_a_proposal_under_its_new_name(bench):
    writer, handle = Writer(), SaveRef()
    bench.save(TODAY, "one\n", writer, handle)
    bench.move(TODAY, "memory/moved.md")
    bench.save("memory/moved.md", "one\ntwo\n", writer, handle)
    bench.approve("memory/moved.md")
    assert bench.text("memory/moved.md") == "one\ntwo\n"


@pytest.mark.parametrize("tries", ["delete", "move", "delete delete", "move move", "move delete"])
@pytest.mark.parametrize("path", [TODAY, "AGENTS.md"])
def test_a_removal_is_withdrawn_when_its_process_goes_on_to_save(bench, path, tries):
    editor = Writer()
    for how in tries.split():
        held = bench.move(path, f"{path}~", editor) if how == "move" else bench.delete(path, editor)
        assert (held, texts(bench, path)) == ("held", [None])
    outcome = bench.save(path, SAMPLE[path] + "more\n", editor)
    assert texts(bench, path) == ([] if outcome == "landed" else [SAMPLE[path] + "more\n"])


def test_a_removal_stays_if_another_process_saves_or_asked_for_it_too(bench):
    editor = Writer()
    bench.delete(TODAY, editor)
    bench.append(TODAY, "more\n")
    bench.wait(61)
    bench.delete("MEMORY.md", editor)
    bench.delete("MEMORY.md")
    bench.append("MEMORY.md", "more\n", editor)
    assert bench.waiting() == [{TODAY: None}, {"MEMORY.md": None}]


def test_deleting_a_file_and_moving_it_away_are_different_proposals(bench):
    bench.delete(TODAY)
    for target in ("today.txt", "other.txt", "today.txt"):
        bench.move(TODAY, target)
    assert [p.move and p.move.target for p in bench.pending()] == [None, "today.txt", "other.txt"]


def test_a_save_is_not_taken_for_a_repeat_of_a_larger_change(bench):
    bench.move(TODAY, "USER.md")
    bench.save("USER.md", SAMPLE[TODAY])
    assert bench.waiting()[1:] == [{"USER.md": SAMPLE[TODAY]}]


def test_a_folder_deleted_at_once_is_one_proposal_however_often(make_bench):
    bench = make_bench(NOTES)
    for remover in (Writer(), Writer()):
        for path in NOTES:
            assert bench.delete(path, remover) == bench.delete(path, remover) == "held"
    assert (bench.waiting(), bench.pending()[0].path) == ([dict.fromkeys(NOTES)], "memory")


def test_removals_far_apart_in_time_are_decided_apart(make_bench):
    bench, remover = make_bench({**SAMPLE, **NOTES}), Writer()
    bench.delete("memory/a.md", remover)
    bench.wait(61)
    bench.delete("memory/b.md", remover)
    bench.wait(60)
    bench.delete("skills/search/SKILL.md", remover)
    assert [len(each) for each in bench.waiting()] == [1, 2]


def test_saving_a_file_takes_only_it_out_of_a_folders_removal_on_the_record(make_bench):
    bench, tool = make_bench(NOTES), Writer()
    bench.delete("memory/a.md", tool)
    bench.delete("memory/b.md", tool)
    bench.save("memory/a.md", note("a") + "more\n", tool)
    assert bench.waiting() == [{"memory/b.md": None}]
    assert bench.events("memory/a.md")[-1]["decision"] == "withdrawn"


def test_a_damaged_proposal_does_not_cost_the_next_one_its_text(bench):
    bench.save("USER.md", "one\n")
    (edit,) = bench.store.proposals.edits(1)
    damage = "UPDATE contents SET data = ? WHERE id = ?"
    bench.store.db.rows(damage, b"bad\n", edit.content)
    assert bench.save("USER.md", "two\n") == "held"
    bench.store.db.rows(damage, b"one\n", edit.content)
    assert texts(bench, "USER.md") == ["one\n", "two\n"]


def flooded(make_bench, limit):
    bench = make_bench({**SAMPLE, **NOTES}, DEFAULT_POLICY + f"max_proposals = {limit}\n")
    while bench.save(f"skills/{len(bench.pending())}.md", "text") == "held":
        pass
    return bench


@pytest.mark.parametrize(("limit", "reserved"), [(20, 2), (5, 1)])
def test_a_flood_of_proposals_leaves_room_for_memory(make_bench, limit, reserved):
    bench = flooded(make_bench, limit)
    assert len(bench.pending()) == limit - reserved
    assert "no room for another" in bench.told()
    assert bench.delete(TODAY) == "refused"
    outcomes = [bench.save(TODAY, f"summary {n}\n") for n in range(reserved + 1)]
    assert outcomes == ["held"] * reserved + ["refused"]
    assert bench.append(TODAY, "more\n") == "landed"


def test_a_full_queue_still_takes_what_does_not_lengthen_it(make_bench):
    bench = flooded(make_bench, 10)
    bench.save(TODAY, "summary\n")
    assert bench.save("skills/0.md", "text") == bench.save("skills/1.md", "text, longer") == "held"
    assert len(bench.pending()) == 10


def test_a_removal_that_found_no_room_has_no_hold_on_a_later_proposal(make_bench):
    bench, tool = flooded(make_bench, 10), Writer()
    assert bench.delete("memory/a.md", tool) == "refused"
    assert bench.save(TODAY, "summary\n") == "held"
    bench.reject("skills/0.md")
    bench.reject("skills/1.md")
    bench.delete("memory/b.md", tool)
    bench.append("memory/a.md", "more\n", tool)
    assert bench.waiting()[-2:] == [{TODAY: "summary\n"}, {"memory/b.md": None}]
