"""Starts that hang, and the log."""

import os
import sys

import pytest

from wardfs.client import WardError
from wardfs.setup import preflight
from wardfs.setup.service import launch


def test_a_trial_mount_that_hangs_is_given_up(monkeypatch):
    monkeypatch.setattr(preflight, "_TRIAL", "import os; os.system('sleep 600')")
    monkeypatch.setattr(preflight, "_PATIENCE", 0.3)
    assert "it hung" in preflight.mount_refused()


def test_a_start_is_given_up_once_it_falls_silent_and_no_sooner(ward, monkeypatch):
    ward.unmount()
    script = f"""for _ in 1 2 3 4 5 6; do sleep 0.3; printf '\\0' >&$1; done
    echo $$ > {ward.base}/pid; exec sleep 600"""
    monkeypatch.setattr(launch, "_command", lambda record: ["bash", "-c", script, "bash"])
    monkeypatch.setattr(launch, "SILENCE", 1.5)
    with pytest.raises(WardError, match="made no progress"):
        launch.start(ward.record)
    ended = os.waitpid(int((ward.base / "pid").read_text()), 0)[1]
    assert os.waitstatus_to_exitcode(ended) == -9


def test_the_log_is_rotated_while_the_daemon_runs(user):
    script = """import logging, os, pathlib
from wardfs.daemon import log_file
log_file.keep(pathlib.Path("daemon.log"), aloud=False)
os.umask(0)
for number in range(1000):
    logging.info("%s %d", "x" * 10_000, number)
1 / 0"""
    assert user.run(sys.executable, "-c", script).stderr == ""
    logs = {each.name: each.stat() for each in user.base.glob("daemon.log*")}
    assert {name: found.st_mode & 0o777 for name, found in logs.items()} == {
        "daemon.log": 0o600,
        "daemon.log.old": 0o600,
    }
    assert max(found.st_size for found in logs.values()) <= 4 << 20
    assert "ZeroDivisionError" in (user.base / "daemon.log").read_text()
