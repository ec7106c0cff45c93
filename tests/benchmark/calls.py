"""The same calls in a ward, behind bindfs and on the plain disk."""

import os
import subprocess
import sys
import time
from contextlib import suppress

from tests.benchmark import works
from tests.benchmark.places import KIB, MIB, git, text
from tests.benchmark.timing import compared, fraction, interleaved
from tests.wards import populate


def read(places):
    places.put({"src/free.txt": text(16 * KIB)})
    for kind, path, most in (("surface", "MEMORY.md", 1.5), ("free file", "src/free.txt", 1.15)):
        taken = interleaved(places.each(path, works.read), places.sized(100, 2), 50)
        yield compared(f"open, read and close 16 KiB: a {kind}", taken, "bindfs", most)


def stat(places):
    taken = interleaved(places.each("MEMORY.md", os.stat), places.sized(100, 2), 500)
    yield compared("`stat` of a surface", taken, "disk", 1.1)


def tree(places):
    count = places.sized(2000, 10)
    places.put({f"project/part{n % 50}/file{n}.py": text(2 * KIB, n) for n in range(count)})
    time.sleep(places.sized(1, 0))  # git reads a file again if it is as new as the index
    for top in places.three.values():
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
            git(top / "project", *command)

    def grep(folder):
        found = subprocess.run(["grep", "-r", "--exclude-dir=.git", "Absent", folder], check=False)
        assert found.returncode == 1

    taken = interleaved(places.each("project", lambda at: git(at, "status")), places.sized(40, 1))
    yield compared(f"`git status`, {count:,} free files", taken, "bindfs", 1.5)
    taken = interleaved(places.each("project", grep), places.sized(15, 1))
    yield compared(f"`grep -r`, {count:,} free files", taken, "bindfs", 2)


def listing(places):
    count = places.sized(1000, 10)
    for kind, name in (("free files", "many/{}.txt"), ("surfaces", "memory/many/{}.md")):
        places.put({name.format(n): "note\n" for n in range(count)})
        taken = interleaved(places.each(os.path.dirname(name), os.listdir), places.sized(30, 1), 5)
        yield compared(f"list {count:,} {kind}", taken, "bindfs", 5)


def bulk(places):
    size, rounds = places.sized(256, 1), places.sized(7, 1)
    data = os.urandom(MIB) * size

    def remove(name):
        with suppress(FileNotFoundError):
            os.unlink(places.three[name] / "bulk.bin")
        time.sleep(places.sized(0.2, 0))  # for the daemon to let go of it

    def forget(name):
        """Each mount must ask its daemon, which finds the file in memory."""
        if name != "disk":
            with open(places.three[name] / "bulk.bin") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    writing = places.each("bulk.bin", lambda path: works.write(path, data))
    yield compared(f"write {size} MiB, free", interleaved(writing, rounds, 1, remove), "bindfs", 1)
    reading = places.each("bulk.bin", lambda path: works.read(path, MIB))
    for how, before in (("the first time", forget), ("again", None)):
        taken = interleaved(reading, rounds, 1, before)
        yield compared(f"read {size} MiB, free, {how}", taken, "bindfs", 1)
    for name in places.three:
        remove(name)


def append(places):
    repository = places.scratch / "repository"
    populate(repository, {"day.md": "\n"})
    git(repository, "init", "-q")

    def commit():
        works.append(repository / "day.md")
        git(repository, "add", "day.md")
        git(repository, "commit", "-qm", "More")

    each = places.each("memory/day.md", works.append) | {"git": commit}
    taken = interleaved(each, places.sized(30, 1), places.sized(20, 2))
    by_git, ours = taken.pop("git"), taken["wardfs"]
    yield compared("append 200 B to a surface, and fsync", taken, "disk", 8)
    yield fraction("the same", ours, by_git, "git add and commit", 15)


def replace(places):
    data = text(16 * KIB)
    places.put({"memory/kept.md": data})
    each = places.each("memory/kept.md", lambda path: works.replace(path, works.edited(data)))
    taken = interleaved(each, places.sized(30, 1), places.sized(20, 2))
    yield compared("replace a 16 KiB `keep` surface: temp, fsync, rename, fsync", taken, "disk", 5)


def status(places):
    ward = places.ward("small")
    each = {
        "wardfs": lambda: ward.command("-C", ward.dir, "status"),
        "Python": lambda: subprocess.run([sys.executable, "-c", "import json, socket"], check=True),
    }
    yield compared("`wardfs status`", interleaved(each, places.sized(30, 1)), "Python", 6)


ROWS = (read, stat, tree, listing, bulk, append, replace, status)
