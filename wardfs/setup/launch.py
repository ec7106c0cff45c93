"""Starting a ward's daemon."""

import os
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


def start(record: Record) -> None:
    """Returns once the mount answers."""
    if record.log.exists() and record.log.stat().st_size > _LARGEST_LOG:
        record.log.replace(record.log.with_suffix(".log.old"))
    ours, theirs = os.pipe()
    with open(ours, "rb") as report:
        with record.log.open("ab") as log, open(theirs, "wb"), warnings.catch_warnings():
            warnings.simplefilter("ignore", ResourceWarning)  # it is meant to outlive us
            subprocess.Popen(
                [*_command(record), str(theirs)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs],
                cwd="/",
                start_new_session=True,
            )
        said = report.read().decode(errors="replace")
    if said != "ready":
        raise WardError(
            f"{visible(str(record.directory))} was not mounted. {said or 'The daemon failed.'}\n"
            f"Its log is {record.log}. No file is lost: they are in {record.vault}."
        )
    os.statvfs(record.directory)  # the one call that the kernel never answers from its cache
