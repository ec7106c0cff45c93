"""The two modules that depend on pyfuse3's insides. Run these before allowing another version."""

import os
import stat
import tomllib
from importlib.metadata import version

import trio

from tests.shared import REPO
from tests.wards import populate
from wardfs.fs import bare_entry, pump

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
    bursts = pump.Bursts()
    with trio.move_on_after(0.01) as scope:
        while True:
            await bursts.wait_readable(ready)
    assert scope.cancelled_caught
    os.close(ready)
    os.close(other)


def test_a_bare_entry_has_a_type_but_no_node():
    entry = bare_entry.of(7, stat.S_IFDIR)
    assert (entry.st_ino, entry.st_mode) == (0, stat.S_IFDIR)  # pyfuse3 reads back the node id


def test_a_second_listing_says_what_the_first_did_and_hides_no_change(ward):
    def listed():
        entries = list(os.scandir(ward.dir))
        return {
            e.name: (e.inode(), e.is_dir(follow_symlinks=False), e.is_symlink()) for e in entries
        }

    def looked_at():
        found = {name: os.lstat(ward.dir / name) for name in os.listdir(ward.dir)}
        return {
            name: (it.st_ino, stat.S_ISDIR(it.st_mode), stat.S_ISLNK(it.st_mode))
            for name, it in found.items()
        }

    populate(ward.dir, {"free.txt": "1", "swapped": "1"})
    (ward.dir / "link.txt").symlink_to("free.txt")
    assert listed() == listed() == looked_at()
    ward.shell("echo more | tee -a free.txt MEMORY.md; rm swapped; mkdir swapped; mv link.txt l")
    ward.client.remove("BOOTSTRAP.md")
    ward.client.put("NEW.md", b"new")
    assert listed() == looked_at()
    assert {"BOOTSTRAP.md", "NEW.md", "l", "link.txt"} & set(listed()) == {"NEW.md", "l"}
    assert (ward.dir / "free.txt").stat().st_size == 6
