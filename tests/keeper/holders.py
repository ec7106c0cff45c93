"""Programs that keep files open for as long as they run, and know what they were told."""

import errno
import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Event

from tests.fs.spots import POLICY

BLOCK = 3000
LARGE = 300_000  # bytes, at which reads are served in the middle of a commit


def version(number, size=BLOCK):
    return b"%09d\n" % number * (size // 10)


FILES = {
    "ward.toml": POLICY,
    "kept/shared.md": "",
    "logged/saved.md": version(0),
    "logged/large.md": version(0, LARGE),
    "logged/replaced.md": version(0),
    "logged/moves/one.md": "one\n",
    "logged/moves/two.md": "two\n",
    "free/a": "",
}


class Holder:
    def __init__(self, top):
        self.top, self.done, self._open = top, 0, []
        self.failed = 0  # saves, whose staged text a crash has lost

    def open(self, path, flags):
        self._open.append(os.open(self.top / path, flags, 0o644))
        return self._open[-1]

    def close(self):
        for each in self._open:
            with suppress(OSError):
                os.close(each)

    def check(self):
        pass


class Appender(Holder):
    """Its lines are all alike, so only their number shows one that is lost or doubled."""

    def __init__(self, top, name):
        super().__init__(top)
        self._line = f"{name}\n".encode()
        self._log = self.open("kept/shared.md", os.O_WRONLY | os.O_APPEND)

    def step(self):
        assert os.write(self._log, self._line) == len(self._line)

    def check(self):
        assert (self.top / "kept/shared.md").read_bytes().count(self._line) == self.done


class Saver(Holder):
    """Writes a file in place, in two halves. Only once it has staged one may it be failed."""

    def __init__(self, top, path="logged/saved.md", size=BLOCK):
        super().__init__(top)
        self._path, self._size, self._last = path, size, version(0, size)
        self._file, self._numbers = self._anew(), itertools.count(1)

    def _anew(self):
        self.close()
        self._open.clear()
        return self.open(self._path, os.O_RDWR)

    def step(self):
        text, half = version(next(self._numbers), self._size), self._size // 2
        os.pwrite(self._file, text[:half], 0)
        try:
            os.pwrite(self._file, text[half:], half)
            os.fsync(self._file)
            self._last = text
        except OSError as error:
            if error.errno != errno.EIO:
                raise
            self.failed += 1
            self._file = self._anew()
        self.check()

    def check(self):
        assert (self.top / self._path).read_bytes() == self._last


class Replacer(Holder):
    """Saves by a temporary file, which is free and so has nothing staged."""

    def __init__(self, top):
        super().__init__(top)
        self._folder = self.open("logged", os.O_PATH)

    def step(self):
        both = {"src_dir_fd": self._folder, "dst_dir_fd": self._folder}
        temporary = os.open("a.tmp", os.O_WRONLY | os.O_CREAT | os.O_EXCL, dir_fd=self._folder)
        os.write(temporary, version(self.done + 1))
        os.rename("a.tmp", "replaced.md", **both)
        os.close(temporary)

    def check(self):
        assert (self.top / "logged/replaced.md").read_bytes() == version(self.done)


class Mover(Holder):
    """Makes, moves and removes names, none of which works a second time."""

    def __init__(self, top):
        super().__init__(top)
        self._folder = self.open("logged/moves", os.O_PATH)

    def step(self):
        at, both = (
            {"dir_fd": self._folder},
            dict.fromkeys(("src_dir_fd", "dst_dir_fd"), self._folder),
        )
        os.mkdir("box", **at)
        os.rename("one.md", "box/one.md", **both)
        os.rename("box", "crate", **both)
        os.link("../../free/a", "link.tmp", **both)
        os.symlink("nowhere", "../../free/pointer", **at)
        os.rename("crate/one.md", "one.md", **both)
        os.rmdir("crate", **at)
        os.unlink("link.tmp", **at)
        os.unlink("../../free/pointer", **at)
        os.mknod("empty.md", 0o100644, **at)
        os.unlink("empty.md", **at)

    def check(self):
        folder = self.top / "logged/moves"
        assert {f.name: f.read_text() for f in folder.iterdir()} == {
            "one.md": "one\n",
            "two.md": "two\n",
        }


class Scratcher(Holder):
    """Works in a free file that has no name."""

    def __init__(self, top):
        super().__init__(top)
        self._file = self.open("free/scratch", os.O_RDWR | os.O_CREAT | os.O_APPEND)
        (top / "free/scratch").unlink()

    def step(self):
        os.write(self._file, b"x")
        assert os.fstat(self._file).st_size == self.done + 1


class Reader(Holder):
    """Reads a file in pieces, which must all be of one version."""

    def __init__(self, top, path, *, reopens=False):
        super().__init__(top)
        self._path, self._reopens, self._file = path, reopens, self.open(path, os.O_RDONLY)

    def step(self):
        if self._reopens:
            os.close(self._open.pop())
            self._file = self.open(self._path, os.O_RDONLY)
        text = b"".join(os.pread(self._file, 500, at) for at in range(0, BLOCK, 500))
        assert text == version(int(text[:9]))


def everyone(top):
    readers = Reader(top, "logged/saved.md"), Reader(top, "logged/replaced.md", reopens=True)
    writers = (kind(top) for kind in (Saver, Replacer, Mover, Scratcher))
    large = Saver(top, "logged/large.md", LARGE)
    return [Appender(top, "a"), Appender(top, "b"), large, *writers, *readers]


@contextmanager
def at_work(holders):
    """Gives a check that none has met an error. At the end, each checks what it has left."""
    is_over = Event()

    def work(holder):
        while not is_over.is_set():
            holder.step()
            holder.done += 1

    with ThreadPoolExecutor(len(holders)) as pool:
        jobs = [pool.submit(work, each) for each in holders]
        try:
            yield lambda: [job.result() for job in jobs if job.done()]
        finally:
            is_over.set()
    try:
        for job, holder in zip(jobs, holders, strict=True):
            job.result()
            holder.check()
    finally:
        for holder in holders:
            holder.close()
