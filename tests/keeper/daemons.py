"""The ways in which a ward's daemon is replaced."""

import os
import signal
from contextlib import suppress
from pathlib import Path

from tests.wards import eventually
from wardfs.client import NoDaemon
from wardfs.messages import requests


def wait_for_another(ward):
    def another():
        with suppress(NoDaemon):  # the old one died with this connection
            return (pid := ward.client._ask(requests.Status(brief=True))["pid"]) != ward.pid and pid

    ward.pid = eventually(another, 30)
    ward.rewind_watchdog()


def restart(ward):
    ward.client._order(requests.Restart())
    wait_for_another(ward)


def crash(ward):
    os.kill(ward.pid, signal.SIGKILL)
    wait_for_another(ward)


def remount(ward, **environment):
    ward.unmount()
    ward.env |= environment
    ward.mount()


def fall_asleep(ward):
    """Returns the event at which it sleeps."""
    return eventually(ward.record.asleep_at, 60)


def children(pid):
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


def alerts(ward):
    return [line for line in ward.record.log.read_text().splitlines() if "ALERT" in line]
