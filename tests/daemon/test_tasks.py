"""A bug in a background task is logged and shown, and the mount is served all the same."""

import subprocess
import sys
from contextlib import contextmanager

import pytest
import trio
import trio.testing

from tests.wards import SAMPLE, daemon_pid, eventually
from wardfs.client import NoDaemon
from wardfs.daemon.tasks import Tasks

DAEMON = """
import sys, trio
from wardfs.daemon import __main__, alerts, mount_watcher, serving, state_folder
from wardfs.daemon import vault_watcher, veto_timer
from wardfs.daemon.door import answers
from wardfs.daemon.socket import server
from wardfs.fs import file_events as echo

def fail_once(owner, name):
    real = getattr(owner, name)
    async def failing(*arguments):
        setattr(owner, name, real)
        if failed:
            return await real(*arguments)
        failed.append(name)
        with trio.move_on_after(0.05):
            await real(*arguments)
        raise RuntimeError("a planted bug")
    setattr(owner, name, failing)

def bug(*arguments):
    raise RuntimeError("a planted bug")

failed = []
exec(sys.argv[2])
sys.exit(__main__.main(sys.argv[1]))
"""


@contextmanager
def with_a_bug(ward, planting):
    """Serves the ward by a daemon that has run `planting` first."""
    ward.unmount()
    command = [sys.executable, "-P", "-c", DAEMON, ward.record.state, planting]
    log = ward.base / "buggy.log"
    with log.open("w") as out, subprocess.Popen(command, env=ward.env, stderr=out) as daemon:
        try:
            eventually(lambda: "Mounted" in log.read_text(), seconds=60)
            ward.pid = daemon_pid(ward.record)
            yield daemon, log
        finally:
            daemon.terminate()
            daemon.wait(30)
    ward.mount()


def warned(ward):
    return [each for each in ward.client.status().warnings if "RuntimeError" in each]


@pytest.mark.parametrize(
    "task",
    [
        "vault_watcher.VaultWatcher, 'run'",
        "state_folder.StateFolder, 'run'",
        "alerts.Alerts, 'run'",
        "answers.Door, 'run'",
        "veto_timer, 'run'",
        "serving, '_settle'",
        "server.Server, 'run'",
        "mount_watcher.MountWatcher, 'run'",
    ],
)
def test_a_task_that_fails_does_not_end_the_mount(ward, task):
    with with_a_bug(ward, f"fail_once({task})") as (daemon, log):
        eventually(lambda: "a planted bug" in log.read_text())
        assert ward.shell("/bin/echo more >> MEMORY.md").returncode == 0
        assert ward.shell("/bin/echo more >> SOUL.md").returncode
        (warning,) = warned(ward)
        assert "failed 1 time" in warning
        assert daemon.poll() is None


def test_a_watcher_that_starts_again_finds_what_it_missed(ward):
    planting = """
def lose_the_events(self, inotify, *more, real=vault_watcher.VaultWatcher._follow):
    vault_watcher.VaultWatcher._follow = real
    inotify.read(timeout=0)
    bug()
vault_watcher.VaultWatcher._follow = lose_the_events
"""
    ward.is_damaged = True
    with with_a_bug(ward, planting) as (_, log):
        (ward.vault / "SOUL.md").write_text("tampered")
        eventually(lambda: "thread frayed" in log.read_text(), seconds=30)
        assert "a planted bug" in log.read_text()


def test_a_commit_whose_announcement_fails_is_still_reported_as_made(ward):
    with with_a_bug(ward, "echo.rounds = bug"):
        assert ward.client.put("SOUL.md", b"new").version == 2
        assert ward.read("SOUL.md") == "new"
        assert warned(ward)


def test_the_mount_ends_rather_than_treat_a_newly_guarded_file_as_free(ward):
    policy = ward.read("ward.toml") + '\n[[surface]]\npath = "src/main.py"\ntier = 1\n'
    with with_a_bug(ward, "serving.absorb = bug") as (daemon, _):
        with pytest.raises(NoDaemon):
            ward.client.put("ward.toml", policy.encode())
        assert daemon.wait(30) == 1
    assert ward.shell("/bin/echo x >> src/main.py").returncode
    assert ward.read("src/main.py") == SAMPLE["src/main.py"]
    assert "newly guarded" in [e for e in ward.client.log() if e.event == "unmount"][-1].reason


def test_a_task_that_always_fails_waits_longer_each_time_and_is_one_warning():
    starts, warnings = [], []

    async def broken():
        starts.append(trio.current_time())
        raise ValueError

    async def main():
        with trio.move_on_after(200):
            async with trio.open_nursery() as nursery:
                Tasks(nursery, warnings).start("sweeping", broken)

    trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0))
    assert starts == [0, 1, 3, 7, 15, 31, 63, 123, 183]
    assert len(warnings) == 1
    assert "failed 9 times" in warnings[0]
