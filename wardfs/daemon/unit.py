"""`python -m wardfs.daemon.unit start|stop DIR`, as wardfs@.service runs it."""

import logging
import os
import sys
from contextlib import suppress
from pathlib import Path

from wardfs import home, mountpoint
from wardfs.daemon import log_file
from wardfs.errors import BadInput, NoDaemon, WardError
from wardfs.home import Record
from wardfs.keeper import children
from wardfs.keeper.process import GAVE_UP
from wardfs.keeper.readiness import Readiness
from wardfs.text import visible

_DEATHS = ("signal", "core-dump", "watchdog", "oom-kill")


def start(directory: Path) -> int:
    """Become the keeper. EX_CONFIG tells systemd that starting again would not help."""
    try:
        record = _ward(directory)
        log_file.keep(record.log, aloud=True, ward=directory)
        record.must_be_whole()
        record.must_have_its_place()
        if record.listener():
            raise WardError(f"Another daemon serves it. Run {record.command('unmount')} first.")
        os.execv(sys.executable, record.keeper_command(children.UNIT))
    except (WardError, OSError) as error:
        logging.error("%s", error)
        Readiness().failed(str(error))
        return 1 if isinstance(error, NoDaemon | OSError) else os.EX_CONFIG


def stop(directory: Path) -> int:
    """Clear up after the keeper. After a death the mount stays until the restart: an error misleads
    no harness, and an empty folder might."""
    result = os.environ.get("SERVICE_RESULT", "")
    with suppress(BadInput, NoDaemon):  # it is no ward now, or another daemon's
        record = _ward(directory)
        if result in _DEATHS:
            from wardfs.daemon import alarm

            alarm.main(str(record.state), children.UNIT, "down", f"{children.KILLED} ({result})")
        elif os.environ.get("EXIT_STATUS") != str(GAVE_UP):  # it has raised the alarm itself
            with record.locked(0 if record.listener() else 10):
                mountpoint.clear(record)
    return 0


def _ward(directory: Path) -> Record:
    for record in home.survey()[0]:
        if record.directory == directory:
            return record
    raise BadInput(f"{visible(str(directory))} is not a ward. `wardfs list` shows the wards.")


if __name__ == "__main__":
    sys.exit({"start": start, "stop": stop}[sys.argv[1]](Path(sys.argv[2])))
