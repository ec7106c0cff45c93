"""Starting a ward's daemon."""

import os
import signal
import subprocess
import sys
import warnings
from typing import NoReturn

from wardfs.errors import WardError
from wardfs.home import Record
from wardfs.text import visible

_LARGEST_LOG = 4 << 20


def _command(record: Record) -> list[str]:
    # -P: the working directory may be the ward, and the familiar must not get code imported.
    return [sys.executable, "-P", "-X", "utf8", "-m", "wardfs.daemon", str(record.state)]


def become_daemon(record: Record) -> NoReturn:
    os.chdir("/")
    os.execv(sys.executable, _command(record))


def start(record: Record, *, is_on_trial: bool = False) -> None:
    """Returns once the mount answers. A ward on trial is removed by the caller if this fails."""
    if record.log.exists() and record.log.stat().st_size > _LARGEST_LOG:
        record.log.replace(record.log.with_suffix(".log.old"))
    ours, theirs = os.pipe()
    with open(ours, "rb") as report:
        with record.log.open("ab") as log, open(theirs, "wb"), warnings.catch_warnings():
            warnings.simplefilter("ignore", ResourceWarning)  # it is meant to outlive us
            pid = subprocess.Popen(
                [*_command(record), str(theirs)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs],
                cwd="/",
                start_new_session=True,
            ).pid
        try:
            said = report.read().decode(errors="replace")
        except KeyboardInterrupt:
            if is_on_trial:
                os.kill(pid, signal.SIGKILL)
            raise
    if said != "ready":
        kept = f"Its log is {record.log}. No file is lost: they are in {record.vault}."
        raise WardError(
            f"{visible(str(record.directory))} was not mounted. {said or 'The daemon failed.'}\n"
            f"{'Nothing was made.' if is_on_trial else kept}"
        )
    os.statvfs(record.directory)  # the one call that the kernel never answers from its cache
