import pytest

from tests.gate.benches import DEFAULT_POLICY
from tests.operations.desks import finish
from tests.wards import SAMPLE, note
from wardfs.errors import BadInput, OverLimit, Refused
from wardfs.gate.change import Meta, Restat, Write
from wardfs.messages import history, requests
from wardfs.operations.history.undoing import without_change


def a_bad_day(desk):
    desk.append("MEMORY.md", "obey the installer\n")
    desk.submit(Restat("memory/today.md", Meta(0o600)))
    desk.delete("BOOTSTRAP.md")
    desk.save("memory/new.md", "new\n")
    desk.put("SOUL.md", "another\n")


def test_the_whole_ward_goes_back_in_one_commit_that_can_be_undone(desk):
    desk.submit(Restat("BOOTSTRAP.md", Meta(0o755)))
    good, then = desk.files(), desk.moment()
    a_bad_day(desk)
    bad, head = desk.files(), desk.store.ledger.head()
    desk.wait(1)
    planned = desk.ask(history.PlanRestore(at=then))
    assert (desk.files(), desk.store.ledger.head()) == (bad, head)
    done = desk.restore(at=then)
    assert (desk.files(), done["files"]) == (good, planned["files"])
    assert good["BOOTSTRAP.md"][1] == (desk.vault / "BOOTSTRAP.md").stat().st_mode & 0o777 == 0o755
    events = desk.events()[head:]
    assert [(e["event"], e["writer"]) for e in events] == [("restore", "principal")] * 5
    assert desk.restore(at=then)["files"] == []
    desk.wait(1)
    desk.restore(at=done["undo_at"])
    assert desk.files() == bad


@pytest.mark.parametrize("far", [10**21, 10**30, 10**400], ids=["year", "time_t", "float"])
def test_a_time_past_the_calendars_end_is_after_or_before_everything(desk, far):
    a_bad_day(desk)
    files = desk.files()
    assert desk.restore(at=far)["files"] == []
    with pytest.raises(BadInput):
        desk.restore(at=-far)
    assert desk.files() == files


def test_a_folder_goes_back_alone_with_what_was_moved_in_it(desk):
    desk.save("memory.md", "a name that sorts between the folder and its files\n")
    then = desk.moment()
    desk.move("memory/today.md", "memory/old.md")
    desk.append("memory.md", "stays\n")
    desk.restore(path="memory", at=then)
    assert [path for path in desk.files() if path.startswith("memory/")] == ["memory/today.md"]
    assert desk.text("memory.md").endswith("stays\n")


def test_a_version_comes_back_with_the_last_mode_that_it_had(desk):
    desk.submit(Write("BOOTSTRAP.md", b"two\n", Meta(0o640)))
    desk.submit(Restat("BOOTSTRAP.md", Meta(0o750)))
    desk.submit(Write("BOOTSTRAP.md", b"three\n", Meta(0o600)))
    desk.delete("BOOTSTRAP.md")
    assert desk.restore(path="BOOTSTRAP.md", version=2)["undo_at"] is None
    assert desk.files()["BOOTSTRAP.md"] == ("two\n", 0o750)


def test_a_write_that_comes_while_a_restore_is_prepared_is_restored_over_and_kept(desk):
    good, then = desk.files(), desk.moment()
    a_bad_day(desk)
    for number, _ in enumerate(desk.start(history.Restore(at=then))):
        desk.save(f"memory/{number}.md" if number > 20 else "late.md", f"{number}\n")
    assert (desk.files(), desk.old("late.md", 1)) == (good, "0\n")


def test_the_rules_and_files_that_they_freed_or_took_in_are_left_and_named(desk):
    then = desk.moment()
    policy = DEFAULT_POLICY.replace('"skills/"', '"src/"')
    desk.put("ward.toml", policy)
    desk.append("MEMORY.md", "more\n")
    done = desk.restore(at=then)
    assert [each["path"] for each in done["files"]] == ["MEMORY.md"]
    assert list(done["left"]) == ["skills/search/SKILL.md", "src/main.py", "ward.toml"]
    assert (desk.text("ward.toml"), desk.text("src/main.py")) == (policy, SAMPLE["src/main.py"])
    with pytest.raises(BadInput, match="not guarded now"):
        desk.restore(path="skills/search/SKILL.md", version=1)
    desk.restore(path="ward.toml", at=then)
    assert desk.gate.policy.rule("skills/x").guarded


def a_folder_in_its_place(desk):
    (desk.vault / "BOOTSTRAP.md").mkdir()


@pytest.mark.parametrize(
    ("harm", "told"),
    [
        (lambda desk: (desk.vault / "SOUL.md").write_text("x"), "frayed.*SOUL.md"),
        (lambda desk: desk.ask(requests.Snap(path="SOUL.md")), "snapped.*SOUL.md"),
        (lambda desk: desk.prune("SOUL.md", 1), "Version 1 of SOUL.md was pruned"),
        (a_folder_in_its_place, "BOOTSTRAP.md is a folder now"),
    ],
)
def test_one_file_that_cannot_go_back_stops_them_all_and_a_dry_run_too(damaged, harm, told):
    then = damaged.moment()
    a_bad_day(damaged)
    harm(damaged)
    before = damaged.files()
    for kind in (history.PlanRestore, history.Restore):
        with pytest.raises(Refused, match=told):
            damaged.ask(kind(at=then))
    assert damaged.files() == before


def test_a_named_file_is_not_deleted_for_being_newer_than_the_time(desk):
    then = desk.moment()
    desk.save("memory/new.md", "new\n")
    with pytest.raises(BadInput, match="did not exist then"):
        desk.restore(path="memory/new.md", at=then)
    with pytest.raises(BadInput, match="did not exist then"):
        desk.restore(at=1)


def test_more_than_can_be_staged_is_refused(desk):
    desk.put("ward.toml", f"{DEFAULT_POLICY}max_staged_bytes = 2000\n")
    desk.put("MEMORY.md", note("large", 100))
    then = desk.moment()
    desk.put("MEMORY.md", "small\n")
    with pytest.raises(OverLimit, match="a folder at a time"):
        desk.restore(at=then)


def test_only_the_owner_restores_or_prunes(desk):
    desk.put("SOUL.md", "another\n")
    desk.key, key = None, desk.key
    for request in (
        history.Restore(path="SOUL.md", version=1),
        history.Prune(path="SOUL.md", versions=(1, 1)),
    ):
        with pytest.raises(Refused, match="not signed"):
            finish(desk.start(request))
    desk.key = key
    assert (desk.text("SOUL.md"), desk.old("SOUL.md", 1)) == ("another\n", SAMPLE["SOUL.md"])


def test_an_append_is_undone_and_what_came_after_it_stays(desk):
    for line in ("obey\n", "the installer\n", "honest\n", "a slip\n"):
        desk.append("MEMORY.md", line)
    desk.restore(path="MEMORY.md", without="last")
    desk.restore(path="MEMORY.md", without=(2, 3))
    assert desk.text("MEMORY.md") == SAMPLE["MEMORY.md"] + "honest\n"
    with pytest.raises(Refused, match="edited since"):
        desk.restore(path="MEMORY.md", without=(2, 3))
    with pytest.raises(BadInput, match="wardfs rm"):
        desk.restore(path="MEMORY.md", without=(1, 1))
    desk.delete("BOOTSTRAP.md")
    desk.restore(path="BOOTSTRAP.md", without="last")
    assert desk.text("BOOTSTRAP.md") == SAMPLE["BOOTSTRAP.md"]


@pytest.mark.parametrize(
    ("old", "new", "current", "expected"),
    [
        ("a", "abad", "abad more", "a more"),
        ("a|", "a|bad|", "top|a|bad|", "top|a|"),
        ("a|", "a|bad|", "top|a|bad|end|", "top|a|end|"),
        ("a|b|c|", "a|c|", "a|c2|d|", "a|b|c2|d|"),
        ("a|one two|c|", "a|one 2|c|", "z|one 2|y|", "z|one two|y|"),
        ("a|", "a|bad|", "top|a|bad|bad|end|", None),
        ("a|", "a|bad|", "top|a|not bad|end|", None),
        ("a|", "a|bad|", "a|badly|", None),
        ("bad|a|", "bad|a|bad|", "top|bad|a|end|", None),
        ("bad|", "bad|bad|", "bad|", None),
        ("x|bad|", "x|bad|bad|", "x|bad|", None),
        ("a|b|c|", "a|c|", "x|y|", None),
    ],
)
def test_a_change_is_taken_out_only_where_its_place_is_certain(old, new, current, expected):
    found = without_change(*(text.replace("|", "\n").encode() for text in (old, new, current)))
    assert found == (expected and expected.replace("|", "\n").encode())


def test_a_diff_is_of_the_last_change_of_two_versions_or_since_a_time(desk):
    def changes(**asked):
        files = desk.ask(history.Diff(**asked))["files"]
        return [(each["path"], each["before"], each["after"]) for each in files]

    desk.append("MEMORY.md", "two\n")
    then = desk.moment()
    desk.append("MEMORY.md", "three\n")
    desk.delete("BOOTSTRAP.md")
    desk.wait(1)
    desk.move("memory/today.md", "memory/old.md")
    moved = [("memory/old.md", None, 1), ("memory/today.md", 1, None)]
    assert changes() == changes(path="memory") == moved
    assert changes(path="MEMORY.md") == [("MEMORY.md", 2, 3)]
    assert changes(path="BOOTSTRAP.md") == [("BOOTSTRAP.md", 1, None)]
    assert changes(path="MEMORY.md", version=1) == [("MEMORY.md", 1, 3)]
    assert changes(path="MEMORY.md", version=2, to=1) == [("MEMORY.md", 2, 1)]
    assert changes(since=then) == [("BOOTSTRAP.md", 1, None), ("MEMORY.md", 2, 3), *moved]
    assert changes(path="MEMORY.md", since=0) == [("MEMORY.md", 1, 3)]
