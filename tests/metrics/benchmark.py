"""`python -m tests.metrics.benchmark`: what counting adds to a commit, and what a scrape takes."""

import os
import signal
import statistics
import tempfile
import time
import timeit
from pathlib import Path

from tests.benchmark.timing import spelled, timed
from tests.metrics.scrapes import fetched, served
from tests.wards import SAMPLE, MountedWard, daemon_pid, populate
from wardfs import home
from wardfs.gate.counters import Counters

WARDS, HUNG, SAVES = 10, 3, 500


def median_of(work, times):
    return statistics.median(timed(work) for _ in range(times))


def counting(ward):
    def append():
        with (ward.dir / "MEMORY.md").open("a") as file:
            file.write("one more line\n")

    names = {"counters": Counters(), "time": time}
    added = "began = time.perf_counter(); counters.note_commit(time.perf_counter() - began)"
    cost = min(timeit.repeat(added, number=100_000, globals=names)) / 100_000
    save = median_of(append, SAVES)
    print(f"Counting a commit: {spelled(cost)}, {cost / save:.3%} of an append's {spelled(save)}")


def scraping(ward):
    for number in range(1, WARDS):
        populate(folder := ward.base / f"ward{number}", SAMPLE)
        ward.wardfs("protect", folder)
    with ward.acting():
        pids = [daemon_pid(record) for record in home.survey()[0][:HUNG]]
    with served(ward) as url:
        print(f"A scrape of {WARDS} wards: {spelled(median_of(lambda: fetched(url), 50))}")
        try:
            for pid in pids:
                os.kill(pid, signal.SIGSTOP)
            print(f"With {HUNG} of them hung: {spelled(median_of(lambda: fetched(url), 3))}")
        finally:
            for pid in pids:
                os.kill(pid, signal.SIGCONT)


def main():
    with tempfile.TemporaryDirectory() as folder:
        ward = MountedWard(Path(folder), SAMPLE)
        try:
            counting(ward)
            scraping(ward)
        finally:
            ward.clean_up()


if __name__ == "__main__":
    main()
