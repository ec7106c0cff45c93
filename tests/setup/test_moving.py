"""`wardfs move`, and wards whose parent folder was renamed."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.shared import lengthy
from tests.wards import SAMPLE, populate
from wardfs import home, mountpoint
from wardfs.testing import daemons


@pytest.fixture
def folder(fuse, user):
    """A mounted ward at a/w. Whatever a failed test leaves sealed or mounted is cleared."""
    populate(user.base / "a/w", SAMPLE)
    user.pid = user.json("protect", "a/w")["pid"]
    yield user.base / "a/w"
    user.clean_up()
    for place, _ in mountpoint.mounts():
        if place.is_relative_to(user.base):
            mountpoint.detach_dead(place)
    for note in user.base.rglob(mountpoint.NOTE):
        mountpoint.open_up(note.parent)


def is_at(user, place):
    (found,) = user.json("list")
    return (found["directory"], found["healthy"]) == (str(user.base / place), True)


def test_a_ward_moves_with_its_history_and_proposals_and_says_what_holds_the_old_path(user, folder):
    user.shell("cd a/w; echo more >> MEMORY.md; echo rule >> AGENTS.md")
    home = Path(user.env["HOME"])
    config = json.dumps({"agents": {"defaults": {"workspace": str(folder)}}})
    memory = ".claude/projects/" + "".join(c if c.isalnum() else "-" for c in str(folder))
    trust = f'[projects."{folder}"]\n[projects."{folder}2"]\n'
    files = {".openclaw/openclaw.json": config, ".codex/config.toml": trust}
    populate(home, {**files, f"{memory}/memory/MEMORY.md": "note\n"})
    new = user.base / "b c/new"
    openclaw, codex, claude = user.json("move", "a/w", new)["to_do"]
    assert (f"OpenClaw's `workspace` to {new}" in openclaw, "config.toml" in codex) == (True, True)
    assert user.shell(claude.split("`")[1]).returncode == 0
    assert [each.parent.parent.name[-8:] for each in home.rglob("MEMORY.md")] == ["-b-c-new"]
    assert (is_at(user, new), os.listdir(folder.parent)) == (True, [])
    assert (new / "MEMORY.md").read_text() == SAMPLE["MEMORY.md"] + "more\n"
    assert len(user.json("-C", new, "proposals")) == 1
    assert user.json("-C", new, "log", "--event", "relocate")[0]["reason"] == f"to {new}"
    user.wardfs("-C", new, "verify")


def test_a_move_that_cannot_be_changes_nothing(user, folder):
    populate(user.base / "full", {"file": ""})
    for old, new, cause in [
        ("a/w", "full", "something is there"),
        ("a/w", "full/file/x", "not a folder that you may write to"),
        ("a/w", "a/w/inner", "cannot be nested"),
        ("a/w", "a/w", "there already"),
        ("a/w/memory", "x", "inside the ward"),
        ("full", "x", "not in a ward"),
    ]:
        assert cause in user.wardfs("move", old, new, expect=2).stderr
    keyless = user.wardfs("move", "a/w", "x", env={"WARDFS_KEY": "none"}, expect=1)
    assert ("Only the owner" in keyless.stderr, (user.base / "x").exists()) == (True, False)
    assert user.json("-C", folder, "status")["pid"] == user.pid


@pytest.mark.parametrize(
    ("state", "command"),
    [
        ("mounted", "move a/w b/w"),
        ("unmounted", "mount --all"),
        pytest.param("dead", "mount b/w", marks=lengthy),
        pytest.param("mounted", "mount a/w", marks=lengthy),
        pytest.param("unmounted", "mount a/w", marks=lengthy),
        pytest.param("unmounted", "-C b/w mount", marks=lengthy),
        pytest.param("linked", "mount --all", marks=lengthy),
    ],
)
def test_a_ward_is_found_again_and_its_old_path_is_not_made_anew(user, folder, state, command):
    if state in ("unmounted", "linked"):
        user.wardfs("unmount", folder)
    folder.parent.rename(user.base / "b")
    if state == "linked":
        folder.parent.symlink_to("b")
    elif state == "dead":
        with user.acting():
            daemons.kill(record := home.find(folder))
        with record.locked():
            pass
    elif state == "mounted":
        found = user.json("-C", folder, "status", expect=3)
        assert f"the mount went with it to {user.base / 'b/w'}." in found["warnings"][0]
        assert user.json("doctor", expect=1)["findings"][0]["check"] == "moved"
        assert f"wardfs move {folder} " in user.wardfs("-C", "b/w/memory", "log", expect=2).stderr
    user.wardfs(*command.split())
    assert (is_at(user, "b/w"), os.path.lexists(folder.parent)) == (True, state == "linked")
    assert [place for place, _ in mountpoint.mounts()].count(user.base / "b/w") == 1
    assert (user.base / "b/w/SOUL.md").read_text() == SAMPLE["SOUL.md"]


@lengthy
def test_where_it_went_is_never_guessed_and_only_the_owner_settles_it(user, folder):
    user.wardfs("unmount", folder)
    user.shell("mkdir far; mv a far/b")
    assert "the folder above it is gone" in user.wardfs("mount", folder, expect=1).stderr
    user.shell("cp -r far/b c; mv far/b b")
    assert "each of these could be" in user.wardfs("mount", "--all", expect=1).stderr
    user.wardfs("mount", "b/w", env={"WARDFS_KEY": "none"}, expect=1)
    assert not folder.parent.exists()
    assert user.json("move", "a/w", "b/w")["mounted"] is False
    assert f"-C {user.base}/b/w mount" in (user.base / "b/w" / mountpoint.NOTE).read_text()
    assert "or a copy of it" in user.wardfs("mount", "c/w", expect=2).stderr
    user.wardfs("move", "c/w", "b/w")  # as after a move that was cut off before it had tidied up
    assert os.listdir(user.base / "c") == []


@lengthy
def test_a_ward_is_unmounted_by_its_new_name_and_stays_on_the_mesh(user, folder):
    user.wardfs("-C", folder, "mesh", "join", "wren")
    folder.parent.rename(user.base / "b")
    user.wardfs("unmount", "b/w")
    assert os.listdir(user.base / "b/w") == [mountpoint.NOTE]
    user.wardfs("mount", "b/w")
    serve = ["wardfs", "mesh", "serve"]
    with subprocess.Popen(
        serve, env=user.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as server:
        said = next(line for line in server.stdout if b"wren.ward" in line)
        server.terminate()
    assert b"is on the mesh" in said
