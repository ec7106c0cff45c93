"""python -m tests.benchmark [ROW...]: wardfs beside bindfs, the plain disk and git."""

import argparse
import os
import platform
import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from tests.benchmark import calls, first_release, footprint, growth, restarts, stalls
from tests.benchmark.places import Places
from tests.benchmark.timing import HEADER
from wardfs.setup import preflight

MODULES = (calls, growth, stalls, footprint, restarts, first_release)
ROWS = {row.__name__: row for module in MODULES for row in module.ROWS}
ON_REQUEST = ("release", "hour")


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmark", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it runs")
    parser.add_argument(
        "--dir", type=Path, help="work on this disk, and keep the large wards there for next time"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]}. Choose from {', '.join(ROWS)}")
    if missing := [name for name in ("bindfs", "git") if not shutil.which(name)]:
        sys.exit(f"The benchmark needs {' and '.join(missing)}: apt-get install {missing[0]}")
    if why := preflight.missing() or preflight.mount_refused():
        sys.exit(f"FUSE cannot be used here: {why}")
    print(
        f"Linux {platform.release()}, {os.cpu_count()} cores, Python {platform.python_version()}, "
        f"load {os.getloadavg()[0]:.1f}\n\n{HEADER}"
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it unmounts
    with ExitStack() as stack:
        # Not /tmp, which is often in memory, where an fsync costs nothing.
        base = options.dir or stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp"))
        places = stack.enter_context(closing(Places(Path(base).resolve(), options.quick)))
        for name in options.rows or [name for name in ROWS if name not in ON_REQUEST]:
            for line in ROWS[name](places):
                print(line, flush=True)


if __name__ == "__main__":
    main()
