"""`connect`, `disconnect` and `protect --familiar`, as a user runs them."""

import json

import pytest

from tests.wards import SAMPLE, populate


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
