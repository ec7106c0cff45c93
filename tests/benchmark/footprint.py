"""What the daemon takes of memory, processor and disk."""

import os
import random
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from tests.benchmark import works
from tests.benchmark.growth import large_ward
from tests.benchmark.places import KIB, LINE, text
from tests.benchmark.timing import line
from tests.faults import gauges
from tests.wards import populate


def _resident(what, ward, most):
    found = gauges.memory(ward, "VmRSS")
    return line(f"memory, {what}", f"{found} MiB", "", "", f"{most} MiB", found <= most)


def _running_time(pid):
    """Nanoseconds, as the scheduler counts them."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks)


def memory(places):
    ward, seconds = places.ward("idle"), places.sized(10, 0.1)
    works.append(ward.dir / "memory/day.md")
    ward.client.status()
    yield _resident("idle", ward, 80)
    pid = ward.pid  # asking for it wakes the daemon
    time.sleep(places.sized(5, 0))  # the vault's files are synced a moment after a write
    before = _running_time(pid)
    time.sleep(seconds)
    used = _running_time(pid) - before
    yield line(f"CPU in {seconds} idle seconds", f"{used:,} ns", "", "", "none", not used)
    large, what = large_ward(places)
    yield _resident(f"at {what}", large, 250)
    large.client.status()
    for folder in (large.dir / "memory").iterdir():
        for file in folder.iterdir() if folder.is_dir() else ():
            works.read(file)
    yield _resident("the same, after `status` and a read of every file", large, 250)


def store(places):
    ward, data = places.ward("idle"), text(64 * KIB)
    populate(ward.dir, {"memory/revised.md": data})
    draw = random.Random(0)

    def edit(_):
        nonlocal data
        data = works.edited(data, draw.randrange(len(data) // LINE))
        works.replace(f"{ward.dir}/memory/revised.md", data)

    def append(number):
        works.append(ward.dir / "memory/day.md", text(200, number))

    for what, count, change in (
        ("appends of 200 B", places.sized(10_000, 10), append),
        ("one-line edits of a 64 KiB file", places.sized(1000, 5), edit),
    ):
        before = ward.client.status().store_bytes
        for number in range(count):
            change(number)
        each = (ward.client.status().store_bytes - before) / count
        work = f"store, for each of {count:,} {what}"
        yield line(work, f"{each:,.0f} B", "", "", "1,024 B", each <= KIB)


def hour(places):
    """Ten times a second: an append, a save, two reads, a listing and a free file that comes and
    goes. Each second, a new process is refused and held. Every ten, the owner takes a look."""
    ward, seconds, data = places.ward("loaded"), places.sized(3600, 1), text(16 * KIB)
    populate(ward.dir, {f"memory/{n}.md": data for n in range(20)})
    began, resident, turn = time.monotonic(), [], 0
    while (elapsed := time.monotonic() - began) < seconds:
        works.append(ward.dir / f"memory/day{turn % 20}.md", text(200, turn))
        works.read(note := f"{ward.dir}/memory/{turn % 20}.md")
        works.replace(note, works.edited(data))
        works.read(ward.dir / "MEMORY.md")
        os.listdir(ward.dir / "memory")
        works.write(free := ward.dir / f"free{turn}.txt", data)
        free.unlink()
        if not turn % 10:
            script = f"echo x > SOUL.md; echo {turn} > MEMORY.md"
            subprocess.run(["sh", "-c", script], cwd=ward.dir, capture_output=True, check=False)
        if not turn % 100:
            ward.client.status()
            for proposal in ward.client.proposals():
                ward.client.reject(proposal)
        resident.append((elapsed, gauges.memory(ward, "VmRSS")))
        turn += 1
        with suppress(ValueError):  # it is behind
            time.sleep(began + turn / 10 - time.monotonic())
    marks = [[size for at, size in resident if at <= seconds * n / 6][-1] for n in range(1, 7)]
    work = f"memory at each sixth of {seconds:,} s of load, {turn:,} rounds"
    # The daemon keeps up to 32 MiB of the files in use, and these grow.
    appended = turn * 200 / KIB / KIB
    is_flat = marks[-1] - marks[0] <= 2 + appended
    beside = f"{appended:.1f} MiB appended to cached files"
    yield line(work, f"{', '.join(map(str, marks))} MiB", beside, "", "flat", is_flat)


ROWS = (memory, store, hour)
