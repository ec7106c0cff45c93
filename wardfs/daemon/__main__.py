"""`python -m wardfs.daemon STATE [FD]`. On FD it writes `ready`, or why it could not start."""

import logging
import os
import sys
from pathlib import Path

from wardfs.daemon import process
from wardfs.errors import WardError
from wardfs.home import Record


def main(state: str, report_to: str | None = None) -> int:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")

    def report(text: str) -> None:
        nonlocal report_to
        if report_to:
            descriptor, report_to = int(report_to), None
            try:
                os.write(descriptor, text.encode(errors="backslashreplace"))
            except BrokenPipeError:
                logging.info("Whoever started this daemon has gone")
            os.close(descriptor)

    try:
        process.run(Record.read(Path(state)), lambda: report("ready"))
    except (WardError, OSError) as error:
        logging.error("%s", error)
        report(str(error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
