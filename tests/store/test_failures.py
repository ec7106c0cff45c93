"""A store that cannot be used, or has no room, means refusal and never loss."""

import os
import sqlite3
from contextlib import closing

import pytest

from tests.metrics.scrapes import figures
from tests.setup.trees import small_disk
from tests.wards import SAMPLE, MountedWard, User, eventually
from wardfs.gate.change import Change, Restat, Writer


def newer_format(state):
    with closing(sqlite3.connect(state / "store.db")) as db:
        db.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("harm", "told"),
    [
        (newer_format, "has format 99, and this wardfs reads format"),
        (lambda state: (state / "store.db").write_bytes(b"junk" * 999), "put back a backup"),
        (lambda state: (state / "store.db").unlink(), "put back a backup"),
        (lambda state: (state / "ledger.key").write_text("junk"), "is missing or damaged"),
    ],
)
def test_a_store_that_cannot_be_read_is_not_mounted(ward, harm, told):
    ward.unmount()
    harm(ward.record.state)
    ward.expected_errors = [told]
    assert told in ward.wardfs("mount", expect=1).stderr
    assert told in ward.wardfs("status", expect=1).stderr
    assert os.listdir(ward.dir) == ["WARDFS-NOT-MOUNTED.txt"]
    assert (ward.vault / "SOUL.md").read_text() == SAMPLE["SOUL.md"]


@pytest.fixture
def small_ward(fuse, tmp_path):
    with small_disk(tmp_path, "4m"):
        try:
            ward = MountedWard(tmp_path, SAMPLE)
            yield ward
            ward.check_health()
            ward.clean_up()
        finally:
            User(tmp_path).clean_up()


def test_a_full_disk_gives_enospc_and_the_ward_goes_on_once_there_is_room(small_ward):
    ward, filler = small_ward, small_ward.base / "filler"
    ward.expected_errors = ["is full", "No space left", "vault file is behind"]
    assert "No space left" in ward.shell(f"cat /dev/zero > {filler}").stderr
    line = "word " * 20_000
    for save in (">> MEMORY.md", "> memory/new.md", "> AGENTS.md"):
        assert "No space left" in ward.shell(f"cat {save}", input=line).stderr
    assert "Permission denied" in ward.shell("echo x >> SOUL.md").stderr
    assert "is full" in ward.read(".ward/last")
    assert "is full" in ward.wardfs("put", "SOUL.md", input=line, expect=1).stderr
    assert {path: ward.read(path) for path in SAMPLE} == SAMPLE
    counts = figures(ward.wardfs("metrics").stdout, ward.dir)
    assert (counts["wardfs_commit_failures_total"], counts["wardfs_trouble:store"]) == (4, 1)
    filler.unlink()
    assert ward.shell("cat >> MEMORY.md", input=line).returncode == 0
    eventually(lambda: (ward.vault / "MEMORY.md").read_text() == SAMPLE["MEMORY.md"] + line)


def test_a_commit_survives_the_daemons_death_and_a_dead_daemon_means_refusal(ward):
    assert ward.shell("/bin/echo last words >> MEMORY.md").returncode == 0
    ward.kill()
    assert ward.shell(f"echo x >> {ward.dir}/SOUL.md", cwd="/").returncode
    found = ward.json("-C", ward.dir, "status", expect=3, cwd="/")
    assert found["mounted"] is False
    ward.mount()
    assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"] + "last words\n"


def test_an_extended_attribute_is_set_only_by_a_commit_that_stands(gate):
    file = gate.store.db.file.with_name("vault") / "MEMORY.md"

    def change(value, along=None):
        gate.submit(Change((Restat("MEMORY.md", xattr=(b"user.a", value)),), Writer()), along)

    with pytest.raises(ZeroDivisionError):
        change(b"1", lambda: 1 / 0)
    assert os.listxattr(file) == []
    change(b"2")
    assert os.getxattr(file, "user.a") == b"2"
    change(None)
    assert (os.listxattr(file), gate.store.tensions.get("MEMORY.md")) == ([], None)
