"""A full, read-only or failing disk: surfaces are still read, and writes fail with a reason."""

import os
import signal

import pytest

from tests.faults.daemons import kill
from tests.faults.disks import ward_on_a_disk
from tests.faults.scale import sized
from tests.wards import SAMPLE, MountedWard, eventually
from wardfs.client import WardError

MEMORY = SAMPLE["MEMORY.md"] + "before\n"
FILES = SAMPLE | {"MEMORY.md": MEMORY}
LINE = "word " * 20_000
STOPS = [MountedWard.unmount, *sized([], [kill])]


@pytest.fixture
def place(root, fuse, need, tmp_path):
    need("mkfs.ext4")
    with ward_on_a_disk(tmp_path, SAMPLE, size=24 << 20) as (ward, disk):
        assert ward.shell("echo before >> MEMORY.md").returncode == 0
        yield ward, disk


def must_be_readable(ward):
    guarded = {path: text for path, text in FILES.items() if path.endswith(".md")}
    assert {path: ward.read(path) for path in guarded} == guarded


def must_refuse_writes(ward, errno_text, told):
    for save in (">> MEMORY.md", "> memory/today.md", "> AGENTS.md"):
        assert errno_text in ward.shell(f"cat {save}", input=os.urandom(50_000).hex()).stderr
        last = ward.read(".ward/last").split("Before that")[0]
        assert (save.split()[1] in last, told in last) == (True, True), last
    with pytest.raises(WardError, match=told):
        ward.client.put("SOUL.md", LINE.encode())
    must_be_readable(ward)


def must_work_again(ward):
    assert ward.shell("cat >> MEMORY.md", input=LINE).returncode == 0
    eventually(lambda: (ward.vault / "MEMORY.md").read_text() == MEMORY + LINE)
    assert ward.client.status().healthy


@pytest.mark.parametrize("stop", STOPS, ids=lambda stop: stop.__name__)
def test_a_ward_mounts_on_a_full_disk_and_takes_writes_once_there_is_room(place, stop):
    ward, disk = place
    ward.expected_errors = ["is full", "No space left", "vault file is behind"]
    stop(ward)
    disk.fill()
    assert ward.wardfs("-C", ward.dir, "show", "MEMORY.md", cwd="/").stdout == MEMORY
    ward.wardfs("-C", ward.dir, "backup", ward.base / "saved.tar", cwd="/")
    disk.fill()
    ward.mount()
    disk.fill()
    must_refuse_writes(ward, "No space left", "is full")
    assert "is full" in ward.wardfs("status", expect=1).stdout
    disk.make_room()
    must_work_again(ward)


def test_a_read_only_store_is_mounted_for_reading(place, need):
    need("chattr")
    ward, _ = place
    ward.expected_errors = ["is read-only"]
    ward.unmount()
    assert ward.run("chattr", "+i", ward.record.state / "store.db").returncode == 0
    ward.mount()
    must_refuse_writes(ward, "Read-only file system", "is read-only")
    assert "is read-only" in ward.json("status", expect=1)["store_failure"]
    ward.unmount()
    assert ward.run("chattr", "-i", ward.record.state / "store.db").returncode == 0
    ward.mount()
    must_work_again(ward)


@pytest.mark.parametrize("stop", STOPS, ids=lambda stop: stop.__name__)
def test_on_a_read_only_disk_the_commands_still_read_and_back_up(place, stop):
    ward, disk = place
    ward.expected_errors = ["ead-only"]
    stop(ward)
    disk.remount("ro")
    ward.cwd = ward.base
    assert "read-only" in ward.wardfs("mount", ward.dir, expect=1).stderr.lower()
    assert ward.shell(f"echo x > {ward.dir}/SOUL.md").returncode
    assert ward.wardfs("-C", ward.dir, "show", "MEMORY.md").stdout == MEMORY
    assert ward.json("-C", ward.dir, "verify")["ok"]
    assert "is sound" in ward.wardfs("rebuild", ward.dir, "--yes", expect=1).stderr
    ward.wardfs("-C", ward.dir, "backup", "saved.tar")
    disk.remount("rw")
    ward.wardfs("recover", "saved.tar", "twin")
    assert (ward.base / "twin/MEMORY.md").read_text() == MEMORY
    ward.wardfs("unmount", "twin")


def test_a_disk_that_fails_under_a_mount_takes_no_write(place):
    ward, disk = place
    ward.expected_errors = ["Input/output error", "has failed"]
    must_be_readable(ward)
    ward.client.put("USER.md", b"The key is on this disk too, and is now in memory.")
    keeper = ward.record.keeper()  # which is read from that disk
    disk.cut()
    must_refuse_writes(ward, "Input/output error", "has failed")
    os.killpg(keeper, signal.SIGKILL)
    kill(ward)
    disk.unmount()
    disk.mount()
    ward.mount()
    must_work_again(ward)
