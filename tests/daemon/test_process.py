import os
import signal
from pathlib import Path

import pytest

from tests.wards import SAMPLE, eventually
from wardfs import mountpoint


def test_the_mount_is_nosuid_nodev_and_checks_permissions(ward):
    (line,) = (x for x in Path("/proc/mounts").read_text().splitlines() if str(ward.dir) in x)
    assert {"nosuid", "nodev", "default_permissions"} <= set(line.split()[3].split(","))


def test_an_idle_daemon_never_wakes(ward):
    def switches():
        return [x for x in Path(f"/proc/{ward.pid}/status").read_text().split("\n") if "ctxt" in x]

    def stays_asleep():
        before = switches()
        ward.run("sleep", "1.2", cwd="/")
        return switches() == before

    ward.shell("echo x >> MEMORY.md; echo x >> SOUL.md; echo x >> SOUL.md")
    eventually(stays_asleep, seconds=30)


@pytest.mark.parametrize("how", ["SIGTERM", "unmounted"])
def test_a_stop_that_the_owner_did_not_sign_is_on_the_record(ward, how):
    if how == "SIGTERM":
        os.kill(ward.pid, signal.SIGTERM)
    else:
        assert ward.run("fusermount3", "-u", ward.dir, cwd="/").returncode == 0
    with ward.record.locked():
        assert os.listdir(ward.dir) == [mountpoint.NOTE]
    ward.mount()
    (stop,) = (event for event in ward.client.log() if event.event == "unmount")
    assert (stop.writer, how in stop.reason) == ("wardfs", True)


def test_text_that_is_still_open_at_unmount_is_judged_and_not_lost(ward):
    descriptor = os.open(ward.dir / "AGENTS.md", os.O_WRONLY | os.O_TRUNC)
    os.write(descriptor, b"half a thought")
    ward.unmount()
    with pytest.raises(OSError, match="not connected"):
        os.close(descriptor)
    ward.mount()
    assert ward.proposed("AGENTS.md") == ["half a thought"]
    assert ward.read("AGENTS.md") == SAMPLE["AGENTS.md"]


def test_the_daemon_imports_no_code_from_the_ward(ward):
    for name in ("trio.py", "sitecustomize.py", "wardfs.py"):
        (ward.dir / name).write_text("raise SystemExit('planted')")
    ward.wardfs("put", "SOUL.md", input="new")
    assert ward.read("SOUL.md") == "new"
