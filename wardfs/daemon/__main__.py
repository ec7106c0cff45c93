"""`python -m wardfs.daemon STATE [FD]`: a daemon with no keeper, whose mount ends with it.

On FD it writes `ready`, or why it could not start.
"""

import gc
import logging
import os
import sys
from pathlib import Path

from wardfs.daemon import log_file
from wardfs.errors import WardError
from wardfs.home import Record


def main(state: str, report_to: str | None = None) -> int:
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"  # no stranger's code, and no search for it
    gc.disable()
    from wardfs.daemon import process
    from wardfs.daemon.keeper_link import NoKeeper

    gc.freeze()  # modules live for ever, and no collection need look at them again
    gc.enable()
    log = Path(state, "daemon.log") if report_to else None
    log_file.keep(log, aloud=not log)
    readiness = NoKeeper(int(report_to) if report_to else None)
    try:
        record = Record.read(Path(state))
        log_file.keep(log, aloud=not log, ward=record.directory)
        return int(not process.run(record, readiness))
    except (WardError, OSError) as error:
        logging.error("%s", error)
        readiness.failed(str(error))
        return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
