"""Many writers and readers at once, each a process of its own."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, wait

import pytest

from tests.faults.gauges import Watch, held_open, memory
from tests.faults.load import Load, files_for
from tests.faults.scale import sized
from tests.wards import eventually

EACH = sized(8, 32)
SECONDS = sized(2, 600)


def work(worker, until):
    while time.monotonic() < until or not worker.answered:
        worker.change()
    worker.client = None  # its key cannot be pickled
    return worker


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_writers_and_readers_lose_nothing_and_the_daemon_does_not_grow(root, make_ward, report):
    ward = make_ward(files_for(EACH) | {"protected/owner.md": "the owner's"})
    load, watch = Load(ward, EACH, EACH), Watch(ward, "protected/owner.md")
    at_rest, resident = len(held_open(ward)), []
    with ProcessPoolExecutor(2 * EACH, multiprocessing.get_context("fork")) as pool:
        until = time.monotonic() + SECONDS
        jobs = [pool.submit(work, each, until) for each in load.writers + load.readers]
        while wait(jobs, SECONDS / 100).not_done:
            watch.look()
            resident.append(memory(ward, "VmRSS"))
    workers = [job.result() for job in jobs]
    load.writers, load.readers = workers[:EACH], workers[EACH:]
    figures, writes = watch.figures(), sum(each.answered for each in load.writers)
    report(
        writes=writes,
        reads=sum(each.answered for each in load.readers),
        fewest_by_one_process=min(each.answered for each in workers),
        MiB_at_each_quarter=[resident[len(resident) * n // 4 - 1] for n in range(1, 5)],
        **figures,
    )
    load.check_files()
    load.check_history()
    eventually(lambda: len(held_open(ward)) <= at_rest)
    assert figures["peak_MiB"] < 150
    assert figures["store_MiB"] < 1 + writes / 200  # history is kept: 5 KiB for each write
