"""When no daemon can serve, or the keeper is killed, calls fail and the owner hears of it."""

import errno
import os
import re
import signal
import struct
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.fs.spots import fails_with, opened
from tests.keeper.daemons import alerts, children, crash, fall_asleep, remount, restart
from tests.wards import SAMPLE, daemon_pid, eventually
from wardfs import mountpoint
from wardfs.keeper import device
from wardfs.keeper.process import GAVE_UP

# A real keeper with shorter waits. Each daemon first runs the file that the test has written.
KEEPER = """
import runpy, sys
from wardfs.daemon import process as loaded
from wardfs.keeper import process
from wardfs.keeper.readiness import Readiness
from wardfs.testing import starter

class Children(starter._Forked):
    def _be_daemon(self, link):
        runpy.run_path(sys.argv[2])
        super()._be_daemon(link)

process._LONGEST_WAIT, process._PAUSES = float(sys.argv[3]), (0,) * 5
state = sys.argv[1]
sys.exit(process.Keeper(state, Children(state, "background", is_system=False), Readiness()).run())
"""


@contextmanager
def planted(ward, code="", wait=60):
    """Gives the keeper, and the file that its daemons run."""
    ward.unmount()
    (file := ward.base / "planted.py").write_text(code)
    command = [sys.executable, "-P", "-c", KEEPER, ward.record.state, file, str(wait)]
    with subprocess.Popen(command, env=ward.env, start_new_session=True) as keeper:
        try:
            eventually(ward.record.keeper, 60)
            ward.pid = ward.client.status().pid
            yield keeper, file
        finally:
            if keeper.poll() is None:
                ward.kill()
    ward.mount()


def is_dead(ward):
    refused = ward.shell(f"echo x >> {ward.dir}/MEMORY.md", cwd="/").stderr
    return mountpoint.is_mounted(ward.dir) and bool(re.search("not connected|abort", refused))


@pytest.mark.parametrize("is_asleep", [False, True])
def test_a_keeper_that_is_killed_fails_closed_and_the_owner_is_alerted(ward, inbox, is_asleep):
    ward.wardfs("alerts", "add", "phone", input=inbox.url())
    if is_asleep:
        remount(ward, WARDFS_SLEEP_AFTER="0.2")
        fall_asleep(ward)
    os.kill(ward.record.keeper(), signal.SIGKILL)
    with ward.record.locked():
        assert (is_dead(ward), ward.record.asleep_at()) == (True, None)
    eventually(lambda: any("keeper was killed" in each["message"] for each in inbox.messages), 60)
    ward.env["WARDFS_SLEEP_AFTER"] = "0"
    ward.mount()
    assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"]


def test_a_daemon_that_keeps_dying_before_it_serves_is_given_up(ward):
    with planted(ward) as (keeper, file):
        file.write_text("import os; os.kill(os.getpid(), 9)")
        os.kill(ward.pid, signal.SIGKILL)
        assert (is_dead(ward), keeper.wait(60)) == (True, GAVE_UP)
        assert "gone down, because no daemon could take it over" in alerts(ward)[0]


def test_a_call_that_kills_each_daemon_is_not_sent_for_ever(ward):
    poison = """import os
from wardfs.fs.calls import metadata
metadata.read_link = lambda *_: os.kill(os.getpid(), 9)"""
    (ward.dir / "src/link").symlink_to("main.py")
    with planted(ward, poison) as (keeper, _):
        with fails_with(errno.ENOTCONN, errno.ECONNABORTED):
            os.readlink(ward.dir / "src/link")
        assert keeper.wait(60) == GAVE_UP


def test_such_a_call_fails_by_itself_if_that_takes_too_long_and_the_ward_goes_on(ward):
    poison = """import os, time
from wardfs.fs.calls import metadata
metadata.read_link = lambda *_: (time.sleep(0.2), os.kill(os.getpid(), 9))"""
    (ward.dir / "src/link").symlink_to("main.py")
    with planted(ward, poison, wait=0.3):
        with fails_with(errno.ENOTCONN):
            os.readlink(ward.dir / "src/link")
        assert ward.client.status().healthy
        assert ward.shell("/bin/echo more >> MEMORY.md").returncode == 0


def test_the_fifth_death_raises_one_alert_and_the_ward_goes_on(ward):
    for _ in range(40):
        crash(ward)
        ward.run("sleep", "0.05", cwd="/")  # a daemon counts as having served after a moment
        if len(children(ward.record.keeper())) > 2:
            break
    (alert,) = eventually(lambda: alerts(ward), 60)
    assert "keeps dying. The last time, it was killed by signal 9" in alert
    assert ward.shell("/bin/echo more >> MEMORY.md").returncode == 0


def test_calls_fail_once_they_have_waited_too_long_and_work_when_a_daemon_comes(ward):
    go_on = ward.base / "go on"
    slow = f"import os, time\nwhile not os.path.exists({str(go_on)!r}): time.sleep(0.01)"
    with (
        planted(ward, wait=0.3) as (_, file),
        opened(ward.dir / "MEMORY.md", os.O_WRONLY | os.O_APPEND) as log,
    ):
        file.write_text(slow)
        os.kill(ward.pid, signal.SIGKILL)
        with fails_with(errno.ENOTCONN):
            os.write(log, b"refused\n")
        go_on.touch()
        ward.pid = ward.client.status().pid
        os.write(log, b"landed\n")
        assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"] + "landed\n"


def test_a_kernel_that_cannot_resend_gets_the_restart_and_a_dead_mount_at_a_crash(ward):
    old_kernel = """from wardfs.keeper import device
device.can_resend, device.resend = lambda greeting: False, lambda fuse: None"""
    with (
        planted(ward, old_kernel) as (keeper, _),
        opened(ward.dir / "MEMORY.md", os.O_WRONLY | os.O_APPEND) as log,
    ):
        restart(ward)
        os.write(log, b"landed\n")
        os.kill(ward.pid, signal.SIGKILL)
        assert (is_dead(ward), keeper.wait(60)) == (True, GAVE_UP)
        ward.expected_errors = ["before Linux 6.9"]
        assert "before Linux 6.9" in alerts(ward)[0]


@pytest.mark.parametrize(
    ("minor", "more", "can"), [(31, (), False), (39, (0x7F,), False), (40, (0x80,), True)]
)
def test_the_kernels_greeting_says_whether_it_can_resend(minor, more, can):
    body = struct.pack(f"={4 + len(more)}I", 7, minor, 0, 2**32 - 1, *more)
    assert device.can_resend(bytes(40) + body) is can


def test_a_signal_to_the_keeper_ends_the_mount_on_the_record_even_in_sleep(ward):
    remount(ward, WARDFS_SLEEP_AFTER="0.2")
    fall_asleep(ward)
    os.kill(ward.record.keeper(), signal.SIGTERM)
    with ward.record.locked():
        assert os.listdir(ward.dir) == [mountpoint.NOTE]
    ward.env["WARDFS_SLEEP_AFTER"] = "0"
    ward.mount()
    assert [e.reason for e in ward.client.log() if e.event == "unmount"][-1].endswith("SIGTERM")
    assert (alerts(ward), daemon_pid(ward.record)) == ([], ward.pid)
