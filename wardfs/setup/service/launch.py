"""Starting a ward's keeper: through its unit if it has one, and else as a process of its own."""

import os
import select
import signal
import subprocess
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from wardfs import mountpoint
from wardfs.errors import WardError
from wardfs.home import Record
from wardfs.keeper import children
from wardfs.keeper.readiness import SILENCE
from wardfs.setup.service.units import Unit
from wardfs.store.files import alert_files
from wardfs.text import visible

_ANSWER_WITHIN = 30  # seconds
_NOT_FOR_A_CHILD = ("NOTIFY_SOCKET", "WATCHDOG_USEC")


# Starts a keeper in a session of its own, and gives its pid. It takes the environment, the
# descriptor on which to report, and that of the log.
Spawn = Callable[[Record, dict[str, str], int, int], int]


def _spawn(record: Record, environment: dict[str, str], report: int, log: int) -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ResourceWarning)  # it is meant to outlive us
        return subprocess.Popen(
            [*_command(record), str(report)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[report],
            cwd="/",
            env=environment,
            start_new_session=True,
        ).pid


def _command(record: Record) -> list[str]:
    return record.keeper_command(children.BACKGROUND)


def become_keeper(record: Record) -> NoReturn:
    os.chdir("/")
    os.execv(sys.executable, record.keeper_command(children.FOREGROUND))


def start(
    record: Record, *, is_on_trial: bool = False, is_booting: bool = False, spawn: Spawn = _spawn
) -> str | None:
    """Returns once the mount answers, perhaps with a warning.

    A ward on trial is removed by the caller if this fails.
    """
    unit, warning = Unit(record), None
    if alert_files.is_blank(record.state):
        from wardfs.setup import shared_receivers  # which loads the whole gate

        warning = shared_receivers.hand_to(record)
    if not (unit.has_manager and unit.is_installed):
        why = _start_process(record, is_on_trial, spawn)
    elif (why := _start_unit(record, unit, is_booting)) and not record.is_system:
        unit.run("stop", unit.name, check=False)
        warning = f"Your systemd could not run the ward, so its unit is removed. {why}"
        if not (why := _start_process(record, is_on_trial, spawn)):
            unit.remove()
    if why:
        kept = f"Its log is {record.log}. No file is lost: they are in {record.vault}."
        raise WardError(
            f"{visible(str(record.directory))} was not mounted. {why}\n"
            f"{'Nothing was made.' if is_on_trial else kept}"
        )
    return warning


def _start_unit(record: Record, unit: Unit, is_booting: bool) -> str | None:
    # A service waits for fstab's mounts, and here one of those waits for the service.
    how = ["--job-mode=ignore-dependencies"] if is_booting else []
    if not is_booting:
        unit.refresh()
    for verb in ("start", "restart"):  # to systemd, a daemon that is just ending is still up
        try:
            unit.run(verb, *how, unit.name)
        except WardError:
            return unit.why_it_failed()
        if not (why := _silence(record)):
            break
    return why


def _start_process(record: Record, is_on_trial: bool, spawn: Spawn) -> str | None:
    ours, theirs = os.pipe()
    with open(ours, "rb", buffering=0) as report:
        with open(theirs, "wb"), open(_log(record), "wb") as log:
            environment = {k: v for k, v in os.environ.items() if k not in _NOT_FOR_A_CHILD}
            pid = spawn(record, environment, theirs, log.fileno())
        try:
            said = _heard(report.fileno())
        except KeyboardInterrupt:
            if is_on_trial:
                os.killpg(pid, signal.SIGKILL)
            raise
    if said is None:
        why: str | None = f"The daemon made no progress for {SILENCE} seconds."
    else:
        why = _silence(record) if said == "ready" else said or "The daemon failed."
    if why and said in (None, "ready"):
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
    if why and record.is_system:  # it mounts first, and cannot unmount
        with suppress(WardError), record.locked(2):
            mountpoint.clear(record)
    return why


def _log(record: Record) -> int:
    """Open the log, for what Python itself says. A ward mounts though it cannot be written."""
    try:
        return os.open(record.log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    except OSError:
        return os.open(os.devnull, os.O_WRONLY)


def _heard(pipe: int) -> str | None:
    """What the daemon says, or None if it falls silent. At work, it sends a NUL each second."""
    said = b""
    (waiting := select.poll()).register(pipe, select.POLLIN)
    while waiting.poll(SILENCE * 1000):
        if not (more := os.read(pipe, 1 << 16)):
            return said.lstrip(b"\0").decode(errors="replace")
        said += more
    return None


def _silence(record: Record) -> str | None:
    if not mountpoint.is_mounted(record.directory):
        return "The daemon started, but its mount cannot be seen from here."
    if code := mountpoint.probe(record.directory, _ANSWER_WITHIN):
        return f"The mount does not answer: {os.strerror(code)}."
    return None
