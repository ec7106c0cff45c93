"""Guarded symlinks, from `protect` to `unprotect`."""

import os
import sqlite3
from contextlib import closing

import pytest

from tests.wards import SAMPLE, populate
from wardfs.setup import survey

TOOL = "skills/search/node_modules/.bin/tool"
LINKS = {
    "CLAUDE.md": "AGENTS.md",
    "skills/dotted": "../../dotfiles/dotted",
    TOOL: "../tool/cli.js",
    "IDENTITY.md": "SOUL.md",
    "memory/latest.md": "today.md",
    ".codex": "src",  # no guarded name itself, but on the way to some
}
UNSOUND = [".codex", "skills/dotted"]


def lay_out(top, links=LINKS):
    files = {path: text for path, text in SAMPLE.items() if path not in links}
    populate(top, files | {"skills/search/node_modules/tool/cli.js": "run()\n"})
    for path, target in links.items():
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).symlink_to(target)
    return top


def links_in(top):
    places = (os.path.join(d, n) for d, folders, files in os.walk(top) for n in folders + files)
    return {os.path.relpath(p, top): os.readlink(p) for p in places if os.path.islink(p)}


@pytest.fixture
def ward(make_ward, tmp_path):
    made = make_ward(lay_out(tmp_path / "plain"))
    populate(made.base / "dotfiles", {"dotted/SKILL.md": "From dotfiles.\n"})
    return made


def test_protect_takes_links_names_the_unsound_ones_and_unprotect_gives_them_back(user, fuse):
    top = lay_out(user.base / "agent")
    os.utime(top / "CLAUDE.md", ns=(10**18, 10**18), follow_symlinks=False)
    planned = user.json("protect", top, "--dry-run")["files"]
    assert [each["path"] for each in planned if each.get("unguarded")] == UNSOUND
    said = [
        user.wardfs(*command, expect=None)
        for command in (("protect", top, "--dry-run"), ("protect", top), ("-C", top, "status"))
    ]
    for done in (*said, user.wardfs("doctor", top, expect=None)):
        text = " ".join((done.stdout + done.stderr).split())
        assert [path for path in sorted(LINKS) if f"{path} is unguarded" in text] == UNSOUND
    assert [done.returncode for done in said] == [0, 0, 0]
    assert "CLAUDE.md -> AGENTS.md" in said[2].stdout
    assert links_in(top) == LINKS
    user.wardfs("unprotect", top)
    assert links_in(top) == LINKS
    assert (top / "CLAUDE.md").lstat().st_mtime_ns == 10**18


@pytest.mark.parametrize(
    ("links", "flaw"),
    [
        ({"CLAUDE.md": "SOUL.md"}, None),
        ({"CLAUDE.md": "{top}/AGENTS.md"}, None),
        ({"CLAUDE.md": "../agent/./AGENTS.md"}, None),
        ({"CLAUDE.md": "GEMINI.md", "GEMINI.md": "AGENTS.md"}, None),
        ({"CLAUDE.md": "GEMINI.md", "GEMINI.md": "CLAUDE.md"}, None),
        ({"CLAUDE.md": "TOOLS.md"}, None),
        ({"skills/alias": "search"}, None),
        ({"CLAUDE.md": "MEMORY.md"}, "is only logged"),
        ({"SOUL.md": "AGENTS.md"}, "is only reviewed"),
        ({"CLAUDE.md": "src/main.py"}, "is not guarded"),
        ({"CLAUDE.md": "hop", "hop": "AGENTS.md"}, "is not guarded"),
        ({"CLAUDE.md": "src/../AGENTS.md"}, "goes by way of src"),
        ({"CLAUDE.md": "GEMINI.md", "GEMINI.md": "../x"}, "is outside the ward"),
        ({"CLAUDE.md": "{top}-other/AGENTS.md"}, "is outside the ward"),
        ({"skills/all": "../.."}, "is outside the ward"),
        ({"skills/all": ".."}, "is a folder whose files may be not guarded"),
        ({"skills/notes": "../memory"}, "is a folder whose files may be"),
        ({"skills/later": "../GEMINI.md"}, "is a folder whose files may be not guarded"),
    ],
)
def test_a_link_is_sound_only_if_it_leads_to_a_tier_as_strict(user, links, flaw):

    top = user.base / "agent"
    lay_out(top, {path: target.format(top=top) for path, target in links.items()})
    with user.acting():
        told = survey.plan(top, None).unguarded.get(next(iter(links)))
    assert f"which {flaw}" in told if flaw else told is None


def test_a_write_through_a_link_is_judged_as_one_to_its_target(ward):
    assert ward.read("CLAUDE.md") == SAMPLE["AGENTS.md"]
    assert ward.read("skills/dotted/SKILL.md") == "From dotfiles.\n"
    assert ward.shell("/bin/echo more >> CLAUDE.md").returncode != 0
    assert ward.proposed("AGENTS.md") == [SAMPLE["AGENTS.md"] + "more\n"]
    assert ward.shell("/bin/echo more >> memory/latest.md").returncode == 0
    assert ward.read("memory/today.md") == SAMPLE["memory/today.md"] + "more\n"
    assert ward.shell("/bin/echo more >> IDENTITY.md").returncode != 0
    assert len(ward.proposals()) == 1
    for command in ("put", "edit"):
        done = ward.wardfs(command, "CLAUDE.md", input="text\n", expect=None)
        assert (done.returncode != 0, "symlink to AGENTS.md" in done.stderr) == (True, True)
    assert links_in(ward.dir) == LINKS


@pytest.mark.parametrize(
    ("script", "shown", "after"),
    [
        ("ln -s AGENTS.md GEMINI.md", "becomes a symlink to AGENTS.md", {"GEMINI.md": "AGENTS.md"}),
        ("ln -s /etc memory/etc", "becomes a symlink to /etc", {"memory/etc": "/etc"}),
        ("ln -s src .gemini", "becomes a symlink to src", {".gemini": "src"}),
        ("ln -sf USER.md CLAUDE.md", "was a symlink to AGENTS.md", {"CLAUDE.md": "USER.md"}),
        ("ln -sf SOUL.md BOOTSTRAP.md", "symlink to SOUL.md", {"BOOTSTRAP.md": "SOUL.md"}),
        ("rm memory/latest.md", "was a symlink to today.md", {"memory/latest.md": None}),
        ("rm .codex", "was a symlink to src", {".codex": None}),
        ("echo text > new; mv -T new .codex", "was a symlink to src", {".codex": None}),
        # The same bytes, but as a file's text.
        ("printf AGENTS.md > new; mv new CLAUDE.md", "+AGENTS.md", {"CLAUDE.md": None}),
        (
            "mv memory/latest.md memory/now.md",
            "becomes a symlink to today.md",
            {"memory/latest.md": None, "memory/now.md": "today.md"},
        ),
        ("mkdir s; ln -s .. s/up; mv s skills", "symlink to ..", {"skills/s/up": ".."}),
    ],
)
def test_a_familiars_change_to_a_link_waits_and_is_shown_as_one(ward, script, shown, after):
    def guarded(top=ward.dir):
        return {path: to for path, to in links_in(top).items() if not path.startswith("s/")}

    assert "Permission denied" in ward.shell(script).stderr
    assert guarded() == LINKS
    (proposal,) = ward.proposals()
    assert shown in ward.wardfs("proposals", str(proposal.id)).stdout
    ward.client.approve(proposal)
    expected = {path: to for path, to in (LINKS | after).items() if to}
    assert guarded() == guarded(ward.vault) == expected
    if "+AGENTS.md" in shown:
        assert ward.read("CLAUDE.md") == "AGENTS.md"


def test_a_link_on_tier_0_or_under_a_passing_name_is_refused(ward):
    attempts = [
        "rm IDENTITY.md",
        "ln -sf MEMORY.md IDENTITY.md",
        "ln -sf MEMORY.md SOUL.md",
        "ln -sf MEMORY.md ward.toml",
        "ln -s ida@host.1 memory/.#today.md",
        "chown -h 12345 CLAUDE.md",
    ]
    assert [each for each in attempts if ward.shell(each).returncode == 0] == []
    assert ward.shell("touch -h CLAUDE.md && ln -s ../SOUL.md src/free").returncode == 0
    assert ward.proposals() == []
    assert links_in(ward.dir) == LINKS | {"src/free": "../SOUL.md"}


def test_no_standing_approval_covers_a_link(ward):
    ward.shell("/bin/echo more >> skills/search/SKILL.md")
    ward.client.approve(ward.proposals()[0], always=True)
    assert ward.shell("/bin/echo more >> skills/search/SKILL.md").returncode == 0
    attempts = [
        "ln -s /etc/passwd skills/search/a.md",
        f"rm {TOOL}",
        f"mv {TOOL} skills/search/tool",
        f"echo text > new; mv new {TOOL}",
    ]
    assert [each for each in attempts if ward.shell(each).returncode == 0] == []
    assert links_in(ward.dir) == LINKS


def test_a_burst_keeps_links_and_texts_apart(ward):
    """The text that follows a link at one name is no new target, and a moved link stays one."""
    skill = "skills/search/SKILL.md"
    ward.shell(f"ln -s /etc link; mv link {skill}; /bin/echo text > {skill}; true")
    (edit,) = ward.proposals()[0].edits
    assert (edit.is_link, edit.after) == (False, b"text\n")
    ward.shell("mv memory/today.md memory/latest.md src/")
    ward.client.approve(ward.proposals()[1])
    assert os.readlink(ward.dir / "src/latest.md") == "today.md"


def test_a_proposed_link_cannot_be_edited_as_a_text(ward):
    ward.shell("ln -s AGENTS.md GEMINI.md")
    done = ward.wardfs("approve", "1", "--edit", env={"EDITOR": "true"}, expect=None)
    assert (done.returncode != 0, "makes a symlink" in done.stderr) == (True, True)


def test_git_changes_a_link_as_one_save(ward, need):
    need("git")
    blob = "$(printf USER.md | git hash-object -w --stdin)"
    for mode in ("120000", "100644"):
        index = f"git init -q; git update-index --add --cacheinfo {mode},{blob},CLAUDE.md"
        ward.shell(f"{index}; git checkout CLAUDE.md")
        edit = ward.proposals()[-1].edits[0]
        assert (edit.was_link, edit.is_link, edit.after) == (True, mode == "120000", b"USER.md")
    assert None not in ward.proposed("CLAUDE.md")
    assert links_in(ward.dir) == LINKS


def test_apply_makes_changes_and_removes_links_and_history_brings_them_back(ward, need):
    need("bwrap")
    script = """ln -sf USER.md CLAUDE.md; ln -s AGENTS.md GEMINI.md; ln -sf SOUL.md MEMORY.md
        rm skills/dotted .codex IDENTITY.md; mkdir skills/dotted; echo a > skills/dotted/SKILL.md
        echo free > .codex; printf SOUL.md > IDENTITY.md; rm -r memory; ln -s src memory"""
    ward.expected_errors = ("'memory' is committed, but its vault file is behind",)
    assert ward.read("MEMORY.md")  # so that the kernel knows it as a file
    ward.wardfs("apply", "--yes", "--", "sh", "-ec", script)
    changed = {"CLAUDE.md": "USER.md", "GEMINI.md": "AGENTS.md", "MEMORY.md": "SOUL.md"}
    assert (
        links_in(ward.dir) == links_in(ward.vault) == changed | {TOOL: LINKS[TOOL], "memory": "src"}
    )
    texts = [ward.read(path) for path in (".codex", "IDENTITY.md", "skills/dotted/SKILL.md")]
    assert texts == ["free\n", "SOUL.md", "a\n"]
    assert "becomes a symlink to USER.md" in ward.wardfs("diff", "CLAUDE.md").stdout
    ward.wardfs("undo", "CLAUDE.md")
    ward.wardfs("undo", "MEMORY.md")
    ward.wardfs("restore", "IDENTITY.md@1")
    ward.client.remove("memory")
    ward.wardfs("restore", "memory@1")
    assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"]
    back = {name: os.readlink(ward.dir / name) for name in ("CLAUDE.md", "IDENTITY.md", "memory")}
    assert back == {"CLAUDE.md": "AGENTS.md", "IDENTITY.md": "SOUL.md", "memory": "src"}
    done = ward.wardfs("apply", "--yes", "--", "ln", "-sf", "SOUL.md", "ward.toml", expect=1)
    assert "ward.toml" in done.stderr


def test_a_new_policy_adopts_a_link_and_lets_it_go(ward):
    ward.shell("ln -s src lib")
    policy = ward.client.read("ward.toml")
    ward.client.put("ward.toml", policy + b'\n[[surface]]\npath = "lib/*.py"\ntier = 2\n')
    assert (ward.surface("lib").tier, ward.surface("lib").link) == (1, "src")
    assert ward.shell("rm lib").returncode != 0
    ward.client.put("ward.toml", policy)
    assert ward.shell("readlink lib && rm lib").stdout == "src\n"
    assert links_in(ward.dir) == LINKS


def test_a_link_that_is_changed_in_the_vault_is_detected_and_never_served(ward):
    outside = ward.base / "outside"
    outside.write_text("Not the ward's.\n")
    before = outside.stat()
    for path in ("CLAUDE.md", TOOL):
        (ward.vault / "new").symlink_to(outside)
        (ward.vault / "new").rename(ward.vault / path)
    (ward.vault / "new").write_text("today.md")
    (ward.vault / "new").rename(ward.vault / "memory/latest.md")
    assert not ward.client.verify().ok
    tensions = [ward.surface(path).tension for path in ("CLAUDE.md", TOOL, "memory/latest.md")]
    assert tensions == ["Frayed", "Frayed", "Snapped"]
    assert links_in(ward.dir) == LINKS
    ward.client.repair("CLAUDE.md")
    ward.client.repair(TOOL, adopt=True)
    ward.client.reweave("memory/latest.md", reason="it was replaced")
    assert links_in(ward.dir) == links_in(ward.vault) == LINKS | {TOOL: str(outside)}
    assert outside.stat() == before


def test_a_crash_before_the_vault_has_a_link_is_rolled_forward(ward):

    ward.shell("ln -sf USER.md CLAUDE.md")
    ward.client.approve(ward.proposals()[0])
    ward.unmount()
    (ward.vault / "CLAUDE.md").unlink()
    (ward.vault / "CLAUDE.md").symlink_to("AGENTS.md")
    with closing(sqlite3.connect(ward.record.state / "store.db")) as db, db:
        db.execute("REPLACE INTO unsettled VALUES (?, 1)", [b"CLAUDE.md"])
    ward.mount()
    assert os.readlink(ward.vault / "CLAUDE.md") == "USER.md"


@pytest.mark.parametrize(("out", "back"), [("backup", "recover"), ("export", "import")])
def test_links_travel_and_stay_guarded(ward, out, back):
    file, there = ward.base / "ward.weave", ward.base / "there"
    ward.shell("ln -s AGENTS.md GEMINI.md")
    ward.wardfs(out, file)
    done = ward.wardfs(back, file, there, cwd=ward.base)
    assert "skills/dotted is unguarded" in done.stderr
    assert links_in(there) == LINKS
    assert ward.shell("rm .codex", cwd=there).returncode != 0
    assert ward.json("-C", there, "verify")["ok"]
    if back == "recover":
        ward.wardfs("-C", there, "approve", "1")
        assert os.readlink(there / "GEMINI.md") == "AGENTS.md"


@pytest.mark.parametrize("is_readable", [True, False])
def test_a_rebuild_keeps_links(ward, is_readable):

    ward.unmount()
    if is_readable:
        (ward.vault / "CLAUDE.md").unlink()
        with closing(sqlite3.connect(ward.record.state / "store.db")) as db, db:
            db.execute("UPDATE versions SET seq = 1")
    else:
        (ward.record.state / "store.db").write_bytes(b"rubbish" * 1000)
    ward.wardfs("rebuild", "--yes", ward.dir, cwd=ward.base)
    assert links_in(ward.dir) == LINKS
    assert {each.path: each.link for each in ward.client.status().surfaces if each.link} == LINKS
    assert ward.client.verify().ok
