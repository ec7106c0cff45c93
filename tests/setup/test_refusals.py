"""What `protect` will not take. It says why, and touches nothing."""

import os
import shutil
import sys

import pytest

from tests.setup.trees import picture, small_disk
from tests.shared import REPO
from tests.wards import SAMPLE, populate


@pytest.mark.parametrize(
    ("script", "told"),
    [
        ("mkfifo USER.md", "USER.md is guarded, but is not a regular file"),
        ("truncate -s 1T MEMORY.md", "may have at most 64 MiB"),
        ("echo 'tier = [' > ward.toml", "not valid TOML"),
        ("truncate -s 1T ward.toml", "larger than the limit"),
        ("ln -s ../w ward.toml", "ward.toml is a symlink"),
        ("touch Ward.TOML", "Rename it to ward.toml"),
        ("mkdir .ward", "needs the name .ward"),
    ],
)
@pytest.mark.slow
def test_a_folder_that_cannot_be_guarded_is_left_alone(user, script, told):
    populate(folder := user.base / "familiar", SAMPLE)
    assert user.shell(script, cwd=folder).returncode == 0
    before = sorted(folder.rglob("*"))
    assert told in user.wardfs("protect", folder, expect=2).stderr
    assert (sorted(folder.rglob("*")), user.json("list")) == (before, [])


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["~"], "home directory"),
        (["."], "home directory"),
        (["link-to-home"], "home directory"),
        (["missing"], "there is no such folder"),
        (["familiar/SOUL.md"], "it is not a folder"),
        (["state"], "which the agent must not reach"),
        (["familiar", "--preset", "nonsense"], "claude-memory"),
    ],
)
@pytest.mark.slow
def test_a_place_that_is_no_workspace_is_refused(user, arguments, told):
    populate(user.base / "familiar", SAMPLE)
    (user.base / "link-to-home").symlink_to("home")
    assert told in user.wardfs("protect", *arguments, expect=2).stderr


def test_wards_cannot_be_nested_even_while_unmounted_or_kept_by_another_home(fuse, user):
    populate(inner := user.base / "outer/inner", SAMPLE)
    user.wardfs("protect", inner)
    stranger = {"WARDFS_HOME": str(user.base / "other")}
    for folder, env in ((inner / "src", {}), (inner.parent, {}), (inner, stranger)):
        assert "cannot be nested" in user.wardfs("protect", folder, expect=2, env=env).stderr
    user.wardfs("unmount", inner)
    assert "cannot be nested" in user.wardfs("protect", inner.parent, expect=2).stderr
    for folder in (inner, inner.parent):
        assert "kept elsewhere" in user.wardfs("protect", folder, expect=2, env=stranger).stderr


def test_a_folder_that_holds_wardfs_itself_is_refused(user):
    shutil.copytree(REPO / "wardfs", user.base / "familiar/wardfs")
    done = user.run(sys.executable, "-m", "wardfs", "protect", ".", cwd=user.base / "familiar")
    assert (done.returncode, "wardfs itself is installed in it" in done.stderr) == (2, True)


def test_a_folder_with_a_mount_inside_is_refused(user):
    populate(folder := user.base / "familiar", SAMPLE)
    with small_disk(folder / "disk", "1m"):
        assert "is a mount point" in user.wardfs("protect", folder, expect=2).stderr


def test_without_fuse_nothing_is_moved_and_what_is_missing_is_named(fuse, user):
    populate(folder := user.base / "familiar", SAMPLE)
    before = picture(folder)
    only_wardfs = {"PATH": user.env["PATH"].split(os.pathsep)[0]}
    said = user.wardfs("protect", folder, expect=1, env=only_wardfs).stderr
    assert ("fusermount3 is not installed" in said, picture(folder)) == (True, before)
