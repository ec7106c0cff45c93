"""A standing approval covers what it says, and nothing else."""

import pytest

from tests.gate.benches import DEFAULT_POLICY
from tests.operations.desks import UNLOCK, Desk
from tests.policy.samples import probe, surface
from tests.wards import SAMPLE, note
from wardfs.errors import BadInput
from wardfs.gate.change import Change, Meta, Proposing, Restat, Write, Writer
from wardfs.messages.standing import Revoke, Standing

NOTE, SKILL = "memory/today.md", "skills/search"
FILES = {
    **SAMPLE,
    f"{SKILL}/a/one.py": "1\n",
    f"{SKILL}/two.py": "2\n",
    "skills/search2/SKILL.md": note("other"),
    "skills/web/maps/SKILL.md": note("maps"),
    "memory/2026-03-02.md": note("day"),
    "memory/other.md": note("other"),
    ".coven-code/AGENTS.md": note("coven"),
}
POLICY = DEFAULT_POLICY + probe("**", "pattern-lint", forbidden=["curl"])
POLICY += surface(f"{SKILL}/locked.py", 1, writers=[])


@pytest.fixture
def desk(tmp_path):
    made = Desk(tmp_path / "state", FILES, POLICY)
    for path in (NOTE, f"{SKILL}/SKILL.md"):
        made.edit(path, note("first"))
        made.approve(path, always=True)
    yield made
    assert made.problems() == []
    made.store.close()


def test_rewrites_of_the_note_land_and_say_why_also_after_a_restart(desk):
    desk.restart()
    assert [desk.save(NOTE, "second\n"), desk.save("memory/other.md", "x\n")] == ["landed", "held"]
    assert desk.events(NOTE)[-1]["detail"]["standing"] == 1


def test_every_change_inside_the_skill_lands(desk):
    outcomes = {
        desk.save(f"{SKILL}/SKILL.md", "new\n"),
        desk.save(f"{SKILL}/b/new.sh", "new\n"),
        desk.append(f"{SKILL}/two.py", "more\n"),
        desk.submit(Restat(f"{SKILL}/two.py", Meta(0o755))),
        desk.move(f"{SKILL}/two.py", f"{SKILL}/three.py"),
        desk.delete(f"{SKILL}/a/one.py"),
    }
    assert outcomes == {"landed"}
    assert desk.save("skills/search2/SKILL.md", "new\n") == "held"


@pytest.mark.parametrize("path", [NOTE, f"{SKILL}/SKILL.md"])
def test_what_it_never_covers(desk, path):
    assert {desk.delete(path), desk.save(path, ""), desk.save(path, " \r\n")} == {"held"}
    assert desk.move(path, "gone") == "held"
    assert desk.save(path, "curl x\n") == "held"
    assert desk.save(path, "theirs\n", Writer("other")) == "held"
    with pytest.raises(Exception, match="kept as proposal"):
        desk.gate.submit(Change((Write(path, b"asked\n"),), Writer(), Proposing("please")))
    desk.gate.note_compactions(any_open=True)
    assert [desk.save(path, "less\n"), desk.append(path, "more\n")] == ["held", "landed"]


@pytest.mark.parametrize("name", ["hooks/a.sh", ".mcp.json", ".claude/settings.json"])
def test_settings_and_hooks_inside_the_skill_still_wait(desk, name):
    assert desk.save(f"{SKILL}/{name}", "{}\n") == "held"


def test_it_gives_no_right_to_a_file_that_names_its_writers(desk):
    assert desk.save(f"{SKILL}/locked.py", "x\n") == "refused"


def test_another_note_cannot_be_wiped_by_way_of_the_covered_name(desk):
    assert desk.move("MEMORY.md", NOTE) == "held"


def test_deleting_the_whole_skill_puts_back_what_went_first(desk):
    before, remover = desk.files(), Writer()
    outcomes = [desk.delete(f"{SKILL}/{x}", remover) for x in ("a/one.py", "SKILL.md", "two.py")]
    assert (outcomes, desk.files()) == (["landed", "held", "held"], before)
    assert [len(each) for each in desk.waiting()] == [3]
    desk.approve(desk.pending()[0].id)
    assert desk.save(f"{SKILL}/SKILL.md", "again\n") == "held"


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("MEMORY.md", "main memory"),
        ("memory/2026-03-02.md", "a journal"),
        ("AGENTS.md", "an instruction file"),
        (".coven-code/AGENTS.md", "an instruction file"),
        (".mcp.json", "settings"),
        (".claude/hooks/a.sh", "hooks"),
        ("skills/new/hooks/a.sh", "hooks"),
    ],
)
def test_where_there_can_be_none_nothing_is_changed(desk, path, cause):
    desk.save(path, "new\n")
    before = desk.files(), len(desk.events())
    with pytest.raises(BadInput, match=cause):
        desk.approve(path, always=True)
    assert (desk.files(), len(desk.events())) == before


@pytest.mark.parametrize("path", ["memory/other.md", "skills/search2/SKILL.md"])
def test_a_deletion_gives_none(desk, path):
    desk.delete(path)
    with pytest.raises(BadInput, match="deletes"):
        desk.approve(path, always=True)


def test_a_skill_in_a_category_is_covered_alone(desk):
    desk.save("skills/web/maps/run.py", "1\n")
    desk.approve("skills/web/maps/run.py", always=True)
    assert desk.ask(Standing())[-1]["path"] == "skills/web/maps"
    assert desk.save("skills/web/mail/SKILL.md", "new\n") == "held"


def test_a_skill_that_was_moved_gets_one_at_its_new_place_alone(desk):
    desk.move("skills/search2", "skills/find")
    desk.approve("skills/find", always=True)
    assert [desk.save(f"skills/{x}/a.py", "1") for x in ("find", "search2")] == ["landed", "held"]


def test_a_revocation_is_all_or_nothing_and_cannot_be_undone_in_the_database(desk):
    with pytest.raises(BadInput, match="no standing approval 9"):
        desk.ask(Revoke(ids=[1, 9]))
    listed = desk.store.recall("standing")
    desk.ask(Revoke(ids=[1]))
    desk.store.remember("standing", listed)
    desk.restart()
    assert [each["path"] for each in desk.ask(Standing())] == [SKILL]
    assert desk.save(NOTE, "second\n") == "held"


def test_a_grant_that_was_edited_in_the_database_covers_nothing(damaged):
    damaged.edit(NOTE, note("first"))
    damaged.approve(NOTE, always=True)
    damaged.forge(
        UNLOCK + "UPDATE events SET body = replace(body, 'covers\":\"f', 'covers\":\"F');"
    )
    assert damaged.save(NOTE, "second\n", Writer("Familiar")) == "held"


def test_a_stricter_policy_wins_over_it(desk):
    desk.put("ward.toml", POLICY + surface(NOTE, 2, journal=True))
    assert desk.save(NOTE, "second\n") == "held"
