"""The working directory, which mounting and unmounting can take from under the user's shell."""

import os
from contextlib import suppress
from pathlib import Path

try:
    HERE, IS_STALE = Path.cwd(), False
except OSError:
    HERE, IS_STALE = Path("/", os.environ.get("PWD", "")), True
    os.chdir("/")
    with suppress(OSError):
        os.chdir(HERE)
