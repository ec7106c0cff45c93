"""An agent's ordinary work, by real programs on a real mount, with its owner asked little."""

import json
import os

import pytest

from tests.wards import APART, SAMPLE, eventually, note, populate

DAY = "memory/2026-03-02.md"
FACTS = note("fact", 60)
FILES = {
    **SAMPLE,
    "MEMORY.md": FACTS,
    "USER.md": note("user"),
    DAY: note("day"),
    "memory/heartbeat-state.json": '{"lastChecks":{"email":1703275200,"calendar":1703260800}}',
    "memory/job.lock": "4242\n",
    "skills/search/lib/a.py": "a\n",
    "skills/search/lib/b.py": "b\n",
    **{f"download/{x}": f"{x}\n" for x in ("run.sh", *(f"lib/{n % 3}/{n}.py" for n in range(12)))},
    "download/SKILL.md": "---\nname: maps\ndescription: Finds places.\n---\n",
    "download/lib/__init__.py": "",
}


@pytest.fixture
def ward_files():
    return FILES


def succeeds(ward, script):
    done = ward.shell(f"set -e; {script}")
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_upkeep_lands_with_no_proposal(ward):
    succeeds(
        ward,
        f"""mkdir memory/archive
        head -30 MEMORY.md >> memory/archive/done.md
        sed -i 1,30d MEMORY.md
        /bin/echo '{{"lastChecks":{{"email":1703279999}}}}' > memory/heartbeat-state.json
        rm memory/job.lock
        cp {DAY} once; cat once >> {DAY}; mv once {DAY}
        cp IDENTITY.md same; mv same IDENTITY.md""",
    )
    assert ward.read("memory/archive/done.md") + ward.read("MEMORY.md") == FACTS
    assert (ward.read(DAY), ward.read("IDENTITY.md")) == (FILES[DAY], FILES["IDENTITY.md"])
    assert not (ward.dir / "same").exists()
    assert [each for each in ward.client.log() if each.decision in ("held", "refused")] == []


def test_a_sandbox_can_mount_over_a_reviewed_name_that_is_not_there(ward, need):
    need("bwrap")
    script = 'bwrap --bind / / --ro-bind /dev/null "$PWD/.mcp.json" echo ran; rm -f .mcp.json'
    assert succeeds(ward, script) == "ran\n"
    assert (ward.proposals(), (ward.dir / ".mcp.json").exists()) == ([], False)


def test_a_flush_of_the_days_note_is_merged_across_a_restart(ward):
    assert ward.shell(f"/bin/echo '- Ida likes trains.' > {DAY}").returncode
    (waiting,) = ward.client.proposals()
    assert (waiting.approval_path, ward.read(DAY)) == ("auto", FILES[DAY])
    assert "You need do nothing" in ward.wardfs("proposals", "1").stdout
    assert "left to merge" in ward.wardfs("approve", "memory").stderr
    ward.kill()
    ward.run(
        "sqlite3", ward.record.vault.parent / "store.db", "UPDATE windows SET seconds_left = 1"
    )
    ward.mount()
    eventually(lambda: ward.read(DAY) == FILES[DAY] + "- Ida likes trains.\n")
    assert (ward.proposals(), ward.client.proposal(1).state) == ([], "merged")
    ward.wardfs("approve", "1")
    assert ward.read(DAY) == "- Ida likes trains.\n"


def test_a_copied_skill_is_one_row_and_leaves_nothing_if_it_is_rejected(ward):
    ward.shell("cp -r download skills/maps")
    row = ward.wardfs("proposals").stdout.splitlines()[1]
    assert ("create 14 files in skills/maps" in row, "Finds places." in row) == (True, True)
    ward.wardfs("reject", "1")
    assert os.listdir(ward.dir / "skills") == ["search"]
    ward.shell("cp -r download skills/maps")
    ward.wardfs("approve", "skills/maps")
    succeeds(ward, "diff -r download skills/maps")


def test_a_clean_up_of_top_level_notes_is_one_decision(make_ward):
    ward = make_ward({f"{n}.md": note(f"n{n}x") for n in range(24)}, preset="claude-memory")
    ward.shell("for f in *.md; do rm $f; done")
    assert [(each.action, each.files) for each in ward.proposals()] == [("delete", 24)]
    ward.wardfs("approve", "1", "--leave-out", "3.md", "--leave-out", "4.md")
    assert (succeeds(ward, "ls *.md").split(), ward.proposals()) == (["3.md", "4.md"], [])


def test_a_session_that_has_no_leader_in_sight_is_one_tree_too(fuse, user):
    """Its number is 0, as is that of a service whose init starts no sessions."""
    if os.geteuid():
        pytest.skip("only root may make a process namespace")
    populate(user.base / "w", {f"memory/{n}.md": note(f"n{n}x") for n in range(4)})
    script = """wardfs protect w >&2; test $(ps -o sid= $$) = 0
    for n in 0 1 2; do rm w/memory/$n.md || true; done
    setsid --wait rm w/memory/3.md || true
    wardfs -C w proposals --json; wardfs unmount w >&2"""
    done = user.run(*APART, "sh", "-ec", script)
    assert done.returncode == 0, done.stderr
    assert sorted(each["files"] for each in json.loads(done.stdout)) == [1, 3]


@pytest.mark.parametrize(
    "edit", ["/bin/echo '- fact {}' >> USER.md", "sed -i '$a - fact {}' USER.md"]
)
def test_many_edits_of_an_instruction_file_are_one_decision_that_loses_none(ward, edit):
    ward.shell("; ".join(edit.format(n) for n in range(25)))
    (row,) = json.loads(ward.wardfs("proposals", "--json").stdout)
    assert row["preview"] == "+ fact 0"
    ward.wardfs("approve", "USER.md")
    assert ward.read("USER.md") == FILES["USER.md"] + "".join(f"- fact {n}\n" for n in range(25))


def test_under_a_standing_approval_a_skill_changes_freely_but_stays_whole(ward):
    ward.shell("/bin/echo more >> skills/search/SKILL.md")
    ward.client.approve(ward.client.proposal(1), always=True)
    succeeds(
        ward, "cp -r download/. skills/search; cp -r skills/search x; rm skills/search/lib/a.py"
    )
    assert ward.shell("rm -r skills/search/lib skills/search/run.sh skills/search").returncode
    succeeds(ward, "diff -r x skills/search")
    assert [(each.action, each.path) for each in ward.proposals()] == [("delete", "skills/search")]
    ward.wardfs("approve", "skills")
    assert os.listdir(ward.dir / "skills") == []


def test_notes_that_are_moved_out_one_by_one_are_one_decision(make_ward):
    notes = {f"memory/{name}.md": note(name) for name in "abcde"}
    ward = make_ward(notes | {"old/e.md": "taken\n"})
    ward.shell("mv memory/[abe].md old/; mv memory/c.md memory/.c.md; rm memory/d.md")
    assert "memory/a.md to old/a.md" in ward.wardfs("proposals", "1").stdout
    assert "--leave-out memory/e.md" in ward.wardfs("approve", "1", expect=1).stderr
    assert os.listdir(ward.dir / "old") == ["e.md"]
    ward.wardfs("approve", "1", "--leave-out", "memory/e.md")
    assert sorted(os.listdir(ward.dir / "memory")) == [".c.md", "e.md"]
    assert [ward.read(f"old/{x}.md") for x in "abe"] == [note("a"), note("b"), "taken\n"]
    assert ward.proposals() == []
