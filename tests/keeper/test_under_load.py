"""Kills and restarts lose no acknowledged write, double none, and fail only staged saves."""

import os
import random
import re
import signal
import time
from collections import Counter
from contextlib import suppress

import pytest

from tests.faults.scale import SEED, sized
from tests.faults.test_kills import STEPS, traced
from tests.keeper import holders
from tests.keeper.daemons import children, crash, restart, wait_for_another
from tests.wards import eventually

KINDS = {
    "append": lambda top: holders.Appender(top, "a"),
    "save": holders.Saver,
    "replace": holders.Replacer,
    "names": holders.Mover,
}


def kill_twice(ward, pauses):
    """Kill the daemon, and then the next one while it is taking over."""
    os.kill(ward.pid, signal.SIGKILL)
    time.sleep(pauses.uniform(0, 0.06))
    with suppress(OSError, IndexError):
        os.kill(daemons_of(ward)[-1], signal.SIGKILL)
    wait_for_another(ward)


def daemons_of(ward):
    def is_daemon(pid):
        with open(f"/proc/{pid}/cmdline", "rb") as words:
            return b"wardfs.daemon.alarm" not in words.read()

    return list(filter(is_daemon, children(ward.record.keeper())))


@pytest.mark.timeout(3600)
@pytest.mark.parametrize(
    ("how", "times"), [("kills", sized(12, 1000)), ("restarts", sized(4, 100))]
)
def test_programs_that_hold_files_open_go_on(make_ward, report, how, times):
    ward, pauses = make_ward(holders.FILES), random.Random(SEED)
    everyone = holders.everyone(ward.dir)
    with holders.at_work(everyone) as check:
        for turn in range(times):
            before = {each: each.done for each in everyone[:2]}
            eventually(lambda: check() or all(e.done > n for e, n in before.items()), 60)  # noqa: B023
            time.sleep(pauses.uniform(0.03, 0.1) + pauses.choice([0] * 9 + [0.47]))
            if how == "restarts":
                restart(ward)
            elif turn % 5:
                crash(ward)
            else:
                kill_twice(ward, pauses)
    writes = sum(each.done for each in everyone if not isinstance(each, holders.Reader))
    failed = sum(each.failed for each in everyone)
    report(**{how: times}, rounds_of_writes=writes, reads=everyone[-1].done, failed_saves=failed)
    assert min(each.done for each in everyone) > 0
    assert failed <= (3 * times if how == "kills" else 0)
    assert [each.message for each in ward.client.status().surfaces if each.message] == []
    assert ward.client.proposals() == []


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("kind", sized(["append", "replace"], KINDS))
def test_a_call_is_carried_out_once_at_whichever_system_call_the_daemon_dies(
    root, need, make_ward, report, kind
):
    need("strace")
    ward, kills = make_ward(holders.FILES), 0
    holder = KINDS[kind](ward.dir)

    def step():
        holder.step()
        holder.done += 1

    try:
        with traced(ward, "-e", f"trace={STEPS},read"):
            step()
        trace = (ward.base / "trace").read_text()
        calls = Counter(re.findall(r"^(\w+)\(", trace, re.MULTILINE))
        every = {"pwrite64": sized(99, 3), "read": sized(99, 1), "write": sized(3, 1)}
        for call, count in calls.items():
            for number in range(count, 0, -every.get(call, sized(2, 1))):
                with traced(ward, "-e", f"inject={call}:signal=KILL:when={number}"):
                    step()
                holder.check()
                time.sleep(0.03)  # a daemon counts as having served after a moment
                old, ward.pid = ward.pid, ward.client.status().pid
                kills += old != ward.pid
    finally:
        holder.close()
    report(kills=kills)
    assert kills > 3
