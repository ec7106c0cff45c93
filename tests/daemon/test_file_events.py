"""The principal's changes come by the socket, yet the kernel and file watchers learn of them."""

import os

import pytest
from inotify_simple import INotify, flags

WATCHED = flags.CREATE | flags.DELETE | flags.MODIFY | flags.CLOSE_WRITE


@pytest.fixture
def heard(ward):
    with INotify() as inotify:
        for folder in (ward.dir, ward.dir / "skills"):
            inotify.add_watch(folder, WATCHED)
        yield lambda: [(e.name, flags(e.mask & WATCHED)) for e in inotify.read(timeout=0)]


def test_an_edit_fires_watchers_and_shows_at_once(ward, heard):
    assert (ward.dir / "SOUL.md").stat().st_size > 3
    ward.client.put("SOUL.md", b"new")
    assert {("SOUL.md", flags.MODIFY), ("SOUL.md", flags.CLOSE_WRITE)} <= set(heard())
    assert ((ward.dir / "SOUL.md").stat().st_size, ward.read("SOUL.md")) == (3, "new")
    assert [event.version for event in ward.client.log("SOUL.md")] == [1, 2]


def test_new_files_and_folders_fire_watchers(ward, heard):
    assert not (ward.dir / "USER.md").exists()
    ward.client.put("USER.md", b"Ida")
    ward.client.put("skills/cook/SKILL.md", b"boil")
    assert {("USER.md", flags.CREATE), ("cook", flags.CREATE)} <= set(heard())
    assert (ward.read("USER.md"), ward.read("skills/cook/SKILL.md")) == ("Ida", "boil")


def test_removals_fire_watchers_and_show_at_once(ward, heard):
    assert (ward.dir / "skills/search/SKILL.md").exists()
    ward.client.remove("skills/search")
    ward.client.remove("SOUL.md")
    assert heard() == [("search", flags.DELETE), ("SOUL.md", flags.DELETE)]
    assert not (ward.dir / "SOUL.md").exists()
    assert os.listdir(ward.dir / "skills") == []


def test_an_approved_folder_move_takes_its_free_files_along(ward):
    ward.shell("echo swap > skills/search/notes.tmp; cat skills/search/*")
    assert ward.shell("mv skills/search skills/find").returncode
    ward.client.approve(*ward.proposals())
    assert os.listdir(ward.dir / "skills") == ["find"]
    assert not (ward.dir / "skills/search/notes.tmp").exists()
    assert ward.read("skills/find/notes.tmp") == "swap\n"
