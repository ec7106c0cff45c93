"""What a change of daemons costs the agent, and what wards cost that nobody uses."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.benchmark import works
from tests.benchmark.places import KIB, text
from tests.benchmark.timing import compared, line, timed
from tests.keeper.daemons import children
from tests.wards import eventually, populate


def remount(ward, sleep_after):
    ward.unmount()
    ward.env["WARDFS_SLEEP_AFTER"] = sleep_after
    return timed(lambda: ward.command("mount", ward.dir))


def _longest_read(file, work):
    with ThreadPoolExecutor(1) as pool:
        job, longest = pool.submit(work), 0
        while not job.done():
            longest = max(longest, timed(lambda: works.read(file)))
            time.sleep(0.001)
        job.result()
    return longest


def _sleeps(ward):
    """Its last daemon has ended too, which leaves the keeper only its lookout."""
    return ward.record.asleep_at() and len(children(ward.record.keeper())) == 1


def waking(ward):
    eventually(lambda: _sleeps(ward), 60)
    return timed(lambda: works.read(ward.dir / "MEMORY.md"))


def hundred(folder):
    notes = {f"memory/{n}.md": text(4 * KIB, n) for n in range(98)}
    populate(folder, {"MEMORY.md": text(4 * KIB), **notes})


def pause(places):
    count = places.sized(100, 0)
    ward = places.ward("hundred", hundred if count else None)
    file, taken = ward.dir / "MEMORY.md", {"restart": [], "waking": [], "`wardfs mount`": []}
    for _ in range(places.sized(9, 1)):
        taken["`wardfs mount`"].append(remount(ward, "0.3"))
        taken["waking"].append(waking(ward))
        taken["restart"].append(_longest_read(file, lambda: ward.command("restart", ward.dir)))
    for name in ("restart", "waking"):
        both = {each: taken[each] for each in (name, "`wardfs mount`")}
        yield compared(
            f"the pause at a {name}, {count} surfaces", both, "`wardfs mount`", 0.5, name
        )
    if count:
        remount(ward, "0")


def _share(pid):
    """MiB of the process and its descendants, with each shared page divided among its users."""
    own = re.search(r"Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())
    return int(own[1]) / KIB + sum(map(_share, children(pid)))


def many(places):
    wards = [places.ward(f"one of many {n}") for n in range(places.sized(20, 1))]
    awake = sum(_share(ward.record.keeper()) for ward in wards)
    for ward in wards if len(wards) > 1 else ():
        remount(ward, "1")
    for ward in wards:
        eventually(lambda: _sleeps(ward), 60)  # noqa: B023
    idle = sum(_share(ward.record.keeper()) for ward in wards)
    work, beside = f"memory (PSS), {len(wards)} idle wards", f"{awake:.0f} MiB awake"
    yield line(work, f"{idle:.0f} MiB", beside, "", "200 MiB", idle <= 200)
    for ward in wards:
        ward.unmount()


ROWS = (pause, many)
