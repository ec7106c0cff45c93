"""`connect`, `disconnect` and `protect --familiar`, as a user runs them."""

import json
import re

import pytest

from tests.wards import SAMPLE, note, populate


def test_it_shows_the_change_first_guards_both_folders_and_can_be_undone(fuse, user):
    user.cwd, settings = user.base / "it's here", user.base / "home/.claude/settings.json"
    populate(user.cwd, SAMPLE)
    populate(settings.parent, {"settings.json": (mine := '{"theme": "dark"}\n')})

    unasked = user.wardfs("connect", "claude-code", expect=1)
    assert ("PreCompact" in unasked.stdout, "--yes" in unasked.stderr) == (True, True)
    assert "Unguarded" in user.wardfs("connect", "Claude-Code", "--dry-run").stdout
    assert (settings.read_text(), user.json("list")) == (mine, [])

    said = user.json("connect", "claude-code", "--yes")
    workspace, notes = said["guarded"]
    assert (workspace, notes.endswith("it-s-here/memory")) == (str(user.cwd), True)
    assert user.json("connect", "claude-code", "--yes") == said | {"changed": []}

    user.shell("echo other > SOUL.md")
    (group,) = json.loads(settings.read_text())["hooks"]["PostToolUse"]
    heard = user.shell(group["hooks"][0]["command"], input='{"hook_event_name": "PostToolUse"}')
    assert "SOUL.md was not changed" in heard.stdout

    assert "Still guarded" in user.wardfs("disconnect", "claude-code", "--yes").stdout
    assert settings.read_text() == mine
    assert "is not connected" in user.wardfs("disconnect", "claude-code").stdout


def test_it_warns_of_too_long_an_identity_and_leaves_its_caller_free_to_sign(ward):
    ward.client.put("SOUL.md", b"long " * 30_000)
    said = ward.wardfs("connect", "codex", "--yes").stdout
    assert "no compaction can go through: SOUL.md and IDENTITY.md would take" in said
    ward.wardfs("rm", "IDENTITY.md")


def test_an_unknown_harness_gets_the_list_of_known_ones(user):
    assert "openclaw" in user.wardfs("connect", "emacs", expect=2).stderr


@pytest.mark.slow
def test_a_coven_familiars_workspace_is_found(user):
    listed = '[[familiar]]\r\nid = "wren"\r\n[[familiar]]\r\nid = "owl"\r\nworkspace = "~/owl"\r\n'
    files = {".coven/familiars/wren/SOUL.md": "", "owl/SOUL.md": ""}
    populate(home := user.base / "home", {".coven/familiars.toml": f"\ufeff{listed}", **files})
    for name, file in zip(("wren", "owl"), files, strict=True):
        found = user.json("protect", "--familiar", name, "--dry-run")["directory"]
        assert found == str((home / file).parent)
    assert "owl" in user.wardfs("protect", "--familiar", "crow", expect=2).stderr
    assert "--familiar" in user.wardfs("protect", expect=2).stderr


def is_refused(user, file):
    before = file.read_bytes()
    user.run("sh", "-c", 'echo other > "$0"', file)
    return file.read_bytes() == before


def openclaw_with(user, agents, files):
    agents["defaults"] = {"skipBootstrap": True, **agents.get("defaults", {})}
    config = {".openclaw/openclaw.json": json.dumps({"agents": agents})}
    populate(home := user.base / "home", config | files)
    return home


@pytest.mark.parametrize("is_ward", [False, True], ids=["new", "a ward already"])
def test_a_workspace_inside_another_is_guarded_too(fuse, user, is_ward):
    entries = {"main": {"default": True}, "owl": {"workspace": "~/w/[my] owl"}}
    files = {f"w/{top}{name}": text for name, text in SAMPLE.items() for top in ("", "[my] owl/")}
    home = openclaw_with(user, {"defaults": {"workspace": "~/w"}, "entries": entries}, files)
    outer, inner = home / "w", home / "w/[my] owl"
    if is_ward:
        user.wardfs("protect", outer)
        assert user.json("connect", "openclaw", "--dry-run")["guarded"] == [str(outer)]
    assert user.json("connect", "openclaw", "--yes")["guarded"] == [str(outer), str(inner)]
    for name in ("SOUL.md", "AGENTS.md", "skills/search/SKILL.md", "memory/today.md"):
        assert is_refused(user, inner / name)
    assert not is_refused(user, inner / "src/main.py")
    rules = (outer / "ward.toml").read_text()
    user.wardfs("connect", "openclaw")
    assert (outer / "ward.toml").read_text() == rules
    user.wardfs("check", "--strict", outer / "ward.toml")


def test_a_folder_that_cannot_be_protected_is_named_and_does_not_stop_the_others(fuse, user):
    entries = {"a": {"workspace": "~"}, "b": {}}
    home = openclaw_with(user, {"entries": entries}, {".openclaw/workspace-b/SOUL.md": "b\n"})
    said = user.json("connect", "openclaw", "--yes", expect=1)
    assert said["guarded"] == [str(home / ".openclaw/workspace-b")]
    assert said["unguarded"][0].startswith(f"{home}: it is, or holds, a home directory")
    assert not (home / ".openclaw/workspace").exists()


@pytest.mark.slow
def test_settings_that_the_harness_ignores_are_not_called_connected(user):
    populate(user.base / "home", {".codex/hooks.json": "// mine\n{}"})
    said = user.wardfs("connect", "codex", "--yes").stdout
    assert ("is connected" in said, "Codex ignores all of" in said) == (False, True)


@pytest.mark.parametrize("variables", [{}, {"COVEN_HOME": "~/c"}], ids=["usual", "COVEN_HOME"])
def test_coven_codes_home_is_moved_first_so_that_it_cannot_carry_a_ward_away(fuse, user, variables):
    home = user.base / "home"
    populate(old := home / ".coven-code", {"auth.json": "mine", "memory/MEMORY.md": note("a")})
    new = home / ("c/code" if variables else ".coven/code")
    user.env |= variables
    assert "leave a symlink" in user.wardfs("connect", "coven-code", expect=1).stdout
    assert not new.exists()
    assert str(new / "memory") in user.json("connect", "coven-code", "--yes")["guarded"]
    assert (old.readlink(), (new / "auth.json").read_text()) == (new, "mine")
    assert "wardfs" in (new / "settings.json").read_text()
    assert is_refused(user, old / "memory/MEMORY.md")
    assert user.json("-C", old / "memory", "proposals")


def test_a_ward_that_coven_code_will_move_or_has_moved_is_named_with_the_way_out(fuse, user):
    populate(old := user.base / "home/.coven-code", {"memory/MEMORY.md": note("a")})
    assert "will lose track" in user.wardfs("protect", old / "memory").stderr
    assert "will lose track" in user.wardfs("connect", "coven-code", "--dry-run").stdout
    user.shell("mkdir ~/.coven; mv ~/.coven-code ~/.coven/code; ln -s .coven/code ~/.coven-code")
    (command,) = re.findall("`(.*?)`", user.wardfs("connect", "coven-code", expect=2).stderr)
    assert (done := user.shell(command)).returncode == 0, done.stderr
    notes = old.resolve() / "memory"
    assert user.json("connect", "coven-code", "--dry-run")["guarded"] == [str(notes)]
    assert is_refused(user, notes / "MEMORY.md")


def test_settings_in_a_ward_are_changed_by_signature(fuse, user):
    populate(top := user.base / "home/.claude", {"CLAUDE.md": "Be kind.\n"})
    user.wardfs("protect", top, "--preset", "claude-home")
    keyless = user.wardfs("connect", "claude-code", "-y", env={"WARDFS_KEY": "/none"}, expect=1)
    assert "Nothing was changed" in keyless.stderr
    said = user.json("connect", "claude-code", "--yes")
    assert "hook claude-code" in (top / "settings.json").read_text()
    assert not [each for each in said["unguarded"] if "wardfs setup" in each]
    assert len(user.json("list")) == 1
    user.wardfs("disconnect", "claude-code", "--yes")
    assert list(top.glob("settings*")) == []
    assert user.json("-C", top, "proposals") == []
    assert {each["writer"] for each in user.json("-C", top, "log", "settings.json")} == {
        "principal"
    }
    user.wardfs("unmount", top)
    assert "is not mounted" in user.wardfs("disconnect", "claude-code", expect=3).stderr
