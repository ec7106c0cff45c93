"""The pump depends on pyfuse3's insides. Run these before allowing another version."""

import os
import tomllib
from importlib.metadata import version
from types import SimpleNamespace

import trio

from tests.shared import REPO
from wardfs.fs import pump

LOOP = """
import os, sys, threading, trio, pyfuse3
from wardfs.fs import pump

class Counter(pyfuse3.Operations):
    requests = rounds = 0

    async def statfs(self, ctx):
        Counter.requests += 1
        return pyfuse3.StatvfsData()

class Rounds(trio.abc.Instrument):
    def before_io_wait(self, timeout):
        Counter.rounds += 1

pump._BURST = pump._LINGER = 60_000  # so that the machine's speed has no say
pyfuse3.init(Counter(), sys.argv[1], set())
if not os.fork():
    for _ in range(500):
        os.statvfs(sys.argv[1])
    os.execlp("fusermount3", "fusermount3", "-u", sys.argv[1])
trio.run(pump.serve, instruments=[Rounds()])
print(Counter.requests, Counter.rounds, pyfuse3.trio is trio)
"""


def test_only_the_minor_version_that_is_tested_here_is_allowed():
    major, minor = map(int, version("pyfuse3").split(".")[:2])
    needs = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]["dependencies"]
    assert f"pyfuse3>={major}.{minor},<{major}.{minor + 1}" in needs


def test_pyfuse3_serves_many_requests_in_one_round_of_trio(fuse, user):
    (place := user.base / "mount").mkdir()
    done = user.run("python", "-c", LOOP, place)
    requests, rounds, is_restored = done.stdout.split()
    assert (int(requests) >= 500, int(rounds) < 50, is_restored) == (True, True, "True"), done


async def test_other_tasks_have_their_turn_though_requests_never_stop():
    ready, other = os.pipe()
    os.write(other, b"never read")
    endless = SimpleNamespace(device=ready, has_ended=False, put_off=(), take_one=lambda: None)
    with trio.move_on_after(0.01) as scope:
        await pump.Bursts(endless).run()
    assert scope.cancelled_caught
    os.close(ready)
    os.close(other)
