"""The code that a system ward's daemon loads, at first as root."""

import functools
import json
import os
import subprocess
import sys
from pathlib import Path

from wardfs.errors import WardError
from wardfs.exposure.rights import Account, way
from wardfs.text import visible

_ASK = """
import json, sys, wardfs, coven_threads
print(json.dumps([*sys.path, *wardfs.__path__, *coven_threads.__path__]))
"""


@functools.cache
def code() -> frozenset[Path]:
    """Where our code is for the unit's Python, which ignores PYTHONPATH and a user's packages."""
    command = [sys.executable, "-I", "-B", "-c", _ASK]
    done = subprocess.run(command, capture_output=True, cwd="/", timeout=60, check=False)
    if done.returncode:
        raise WardError(
            f"{visible(sys.executable)} finds wardfs only through PYTHONPATH or your own packages, "
            "which a system service does not read. Install it in a virtual environment in /opt."
        )
    python, prefix = Path(sys.executable), Path(sys.prefix)
    named = {python, prefix / "pyvenv.cfg", *map(Path, json.loads(done.stdout))}
    named.update(each for each in way(python) if each.is_symlink() and not each.is_dir())
    if not Path(sys.base_prefix).is_relative_to("/usr"):  # it brings shared libraries of its own
        named.add(Path(sys.base_prefix, "lib"))
    return frozenset({*named, *(each.resolve() for each in named)})


@functools.cache
def changeable(account: Account) -> Path | None:
    """The first file or folder by which this user could change that code."""
    tops = sorted(code())
    for top in tops:
        if weak := account.changes(top):
            return weak
    seen: set[str] = set()
    waiting = [str(top) for top in tops if top.is_dir()]
    while waiting:
        if (folder := waiting.pop()) in seen or not os.access(folder, os.R_OK | os.X_OK):
            continue
        seen.add(folder)
        for entry in list(os.scandir(folder)):
            if entry.name == "site-packages":  # it counts only if it is on the path itself
                continue
            if entry.is_symlink():
                if weak := account.changes(Path(entry.path)):
                    return weak
            elif account.may(entry.path, os.W_OK):
                return Path(entry.path)
            elif entry.is_dir():
                waiting.append(entry.path)
    return None
