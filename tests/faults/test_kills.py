"""kill -9 loses no acknowledged write, tears no file, and never looks like tampering."""

import os
import random
import re
import signal
import subprocess
import time
from collections import Counter
from contextlib import contextmanager, suppress

import pytest

from tests.faults.daemons import kill
from tests.faults.load import KINDS, Load, attempt, files_for
from tests.faults.scale import SEED, sized

# Each call by which the daemon changes the disk or, with `writev` and `sendto`, answers.
STEPS = (
    "pwrite64,write,writev,sendto,fsync,fdatasync,ftruncate,utimensat,fchmodat,fchownat,mkdirat,"
    "unlinkat,renameat2,?renameat,?unlink,?chmod,?chown"
)
SETTLED = 0.8  # seconds after a commit, by which the vault has been synced


@contextmanager
def traced(ward, *options):
    command = ["strace", "-p", str(ward.pid), "-o", ward.base / "trace", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as strace:
        try:
            assert "attached" in strace.stderr.readline()
            yield strace
        finally:
            strace.send_signal(signal.SIGINT)


def steps_of(ward, writer, kind):
    with traced(ward, "-e", f"trace={STEPS}"):
        writer.change(kind)
        time.sleep(SETTLED)
    calls = Counter(re.findall(r"^(\w+)\(", (ward.base / "trace").read_text(), re.MULTILINE))
    every = {"pwrite64": sized(20, 1), "writev": sized(5, 1), "fsync": sized(3, 1)}
    return [(call, n) for call in calls for n in range(calls[call], 0, -every.get(call, 1))]


@pytest.mark.parametrize("kind", sized(["rename over"], KINDS))
def test_a_kill_at_each_system_call_of_a_commit(root, need, make_ward, restart, report, kind):
    need("strace")
    ward = make_ward(files_for(1))
    load, tally = Load(ward, 1), Counter()
    (writer,) = load.writers
    ward.unmount()
    restart(ward)
    for call, number in steps_of(ward, writer, kind):
        with traced(ward, "-e", f"inject={call}:signal=KILL:when={number}") as strace:
            attempt(writer, kind)
            with suppress(subprocess.TimeoutExpired):  # SQLite writes more pages, or fewer
                strace.wait(SETTLED)
                tally["kills"] += 1
        was_answered = writer.unanswered is None
        kill(ward)
        restart(ward)
        landed = load.check_files()
        tally["answered" if was_answered else "landed unanswered" if landed else "undone"] += 1
    load.check_history()
    report(**tally)
    assert tally["kills"] > 5
    assert kind == "propose" or (tally["undone"] and tally["landed unanswered"])


def test_kills_at_random_under_load(make_ward, restart, report):
    pauses, tally = random.Random(SEED), Counter()
    for number in range(sized(1, 10)):
        ward = make_ward(files_for(6))
        load = Load(ward, 6, 2, seed=f"{SEED} {number}")
        for turn in range(sized(24, 100)):
            with load.running() as strike:
                if not turn:
                    load.wait_for_answers()
                # One in five runs long enough to meet the syncing of the vault.
                time.sleep(pauses.uniform(0, 0.1) + pauses.choice([0, 0, 0, 0, 0.47]))
                strike()
                kill(ward)
            with pytest.raises(OSError, match="not connected"):
                os.open(ward.dir / "protected/w0/soul.md", os.O_WRONLY)
            if turn % 30:
                restart(ward)
            else:
                ward.pid = ward.json("mount", ward.dir, cwd="/")["pid"]
                ward.rewind_watchdog()
            tally["kills"] += 1
            tally["landed unanswered"] += load.check_files()
        load.check_history()
        ward.unmount()
        tally["answered writes"] += sum(each.answered for each in load.writers)
        tally["reads"] += sum(each.answered for each in load.readers)
    report(**tally)
    assert min(tally.values()) > 0
