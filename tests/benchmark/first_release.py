"""The rows that are set against the first release, which comes from git's history."""

import compileall
import itertools
import subprocess
import time
from functools import partial

from tests.benchmark import restarts, stalls
from tests.benchmark.places import MIB
from tests.benchmark.timing import fraction
from tests.shared import FIRST_RELEASE, REPO
from tests.wards import populate


def release(places):
    (old := places.scratch / "release").mkdir()
    archive = subprocess.check_output(["git", "-C", REPO, "archive", FIRST_RELEASE])
    subprocess.run(["tar", "-xC", old], input=archive, check=True)
    compileall.compile_dir(old, quiet=1)

    def pair(name, fill):
        """A ward of ours, and one that the first release makes and serves."""
        theirs = places.ward(f"old {name}", fill, environment={"PYTHONPATH": str(old)})
        return places.ward(name, fill), theirs

    fill = partial(populate, files={"memory/edited.md": stalls.prose(8 * MIB)})
    yield _edit(pair("edited", fill))
    yield _waking(*pair("woken", restarts.hundred))


def _edit(wards):
    taken = {ward: [] for ward in wards}
    for _, ward in itertools.product(range(7), wards):
        before = _processor_time(pid := ward.pid)
        stalls.edit_both_ends(ward.dir / "memory/edited.md")
        time.sleep(1)  # for the vault's sync
        taken[ward].append(_processor_time(pid) - before)
    return fraction("daemon CPU for that edit", *taken.values(), FIRST_RELEASE, 10)


def _waking(ward, old):
    ours, theirs = [], []
    for _ in range(9):
        restarts.remount(ward, "0.3")
        ours.append(restarts.waking(ward))
        restarts.remount(ward, "0")
        theirs.append(restarts.remount(old, "0"))
    return fraction(
        "that pause, beside the first release", ours, theirs, f"`mount` of {FIRST_RELEASE}", 2
    )


def _processor_time(pid):
    return time.clock_gettime(~pid << 3 | 2)  # the id that clock_getcpuclockid(3) gives


ROWS = (release,)
