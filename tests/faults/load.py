"""Writers that know what was acknowledged to them, and readers that remember what they saw."""

import errno
import itertools
import os
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Event

from blake3 import blake3

from tests.faults.scale import SEED
from tests.fs.spots import POLICY
from tests.wards import eventually
from wardfs.client import NoDaemon

KINDS = (
    *("append", "rewrite", "in place", "rename over", "create or delete"),
    *("move", "move a folder", "propose", "put"),
)
_TEMP = "save.tmp"


def _first_files(name):
    return {
        f"kept/{name}/notes.md": b"notes\n",
        f"logged/{name}/text.md": b"text\n",
        f"logged/{name}/one.md": f"{name} moves\n".encode(),
        f"logged/{name}/here/inner.md": f"{name} moves with its folder\n".encode(),
        f"logged/{name}/here/free.tmp": b"so does this\n",
        f"reviewed/{name}/rules.md": b"rules\n",
        f"protected/{name}/soul.md": b"soul\n",
    }


def files_for(writers):
    files = {path: data for n in range(writers) for path, data in _first_files(f"w{n}").items()}
    return files | {"kept/shared.md": "", "ward.toml": POLICY}


def digest(data):
    return blake3(data).hexdigest()


class Writer:
    """It alone writes its files, so after a crash they are as it left them, or one change on."""

    def __init__(self, top, client, name, seed=SEED):
        self._top, self.client, self._name = top, client, name
        self._random = random.Random(f"{seed} {name}")
        self._serial = itertools.count()
        self.files = _first_files(name)
        self.unanswered = None  # how the files would be after the change that is on its way
        self.versions = set()
        self.held = set()
        self.lines = []  # appended to the file that all writers share
        self.answered = 0

    def change(self, kind=None):
        kind = kind or self._random.choice([*KINDS, "share"])
        if kind == "propose":
            self._propose()
        elif kind == "share":
            self._write("kept/shared.md", os.O_APPEND, line := self._text(0))
            self.lines.append(line)
        else:
            call, changes = self._plan(kind)
            after = self.files | changes
            self.unanswered = {path: data for path, data in after.items() if data is not None}
            call()
            self._accept(self.unanswered)
        self.answered += 1

    def check(self, top):
        """True if a change that got no answer has landed."""
        folders = (top / tier / self._name for tier in ("kept", "logged", "reviewed", "protected"))
        files = (f for folder in folders for f in folder.rglob("*") if f.is_file())
        found = {str(f.relative_to(top)): f.read_bytes() for f in files if f.name != _TEMP}
        has_landed = found == self.unanswered
        assert has_landed or found == self.files, [
            [(path, data[:20], len(data)) for path, data in one.items() - other.items()]
            for one, other in ((found, self.files), (self.files, found))
        ]
        self._accept(found)
        return has_landed

    def _accept(self, files):
        new = (each for each in files.items() if self.files.get(each[0]) != each[1])
        self.versions.update((path, digest(data)) for path, data in new if path.endswith(".md"))
        self.files, self.unanswered = files, None

    def _text(self, most):
        words = self._random.randbytes(self._random.randint(0, most)).hex(" ", 6)
        return f"{self._name} {next(self._serial)} {words}\n".encode()

    def _plan(self, kind):
        here = f"logged/{self._name}"
        text, data = f"{here}/text.md", self._text(self._random.choice([50, 500, 5000]))
        match kind:
            case "append":
                path, data = f"kept/{self._name}/notes.md", self._text(50)
                return lambda: self._write(path, os.O_APPEND, data), {path: self.files[path] + data}
            case "rewrite":
                return lambda: self._write(text, os.O_TRUNC, data[:9], data[9:]), {text: data}
            case "in place":
                after = data + self.files[text][len(data) :]
                return lambda: self._write(text, 0, data[:9], data[9:]), {text: after}
            case "rename over":
                return lambda: self._replace(f"{here}/{_TEMP}", text, data), {text: data}
            case "create or delete" if (path := f"{here}/extra.md") in self.files:
                return (self._top / path).unlink, {path: None}
            case "create or delete":
                return lambda: self._write(path, os.O_CREAT, data), {path: data}
            case "move":
                return self._swap(f"{here}/one.md", f"{here}/two.md")
            case "move a folder":
                return self._swap(f"{here}/here", f"{here}/there")
        path = f"protected/{self._name}/soul.md"
        return lambda: self.client.put(path, data), {path: data}

    def _swap(self, old, new):
        if not any(path.startswith(old) for path in self.files):
            old, new = new, old
        moved = {path: data for path, data in self.files.items() if path.startswith(old)}
        changes = {new + path.removeprefix(old): data for path, data in moved.items()}
        return lambda: os.rename(self._top / old, self._top / new), dict.fromkeys(moved) | changes

    def _write(self, path, flags, *pieces):
        out = os.open(self._top / path, os.O_WRONLY | flags, 0o644)
        try:
            for piece in pieces:
                assert os.write(out, piece) == len(piece)
        finally:
            os.close(out)

    def _replace(self, temp, path, data):
        self._write(temp, os.O_CREAT | os.O_TRUNC, data)
        os.rename(self._top / temp, self._top / path)

    def _propose(self):
        path, data = f"reviewed/{self._name}/rules.md", self._text(50)
        try:
            self._write(path, os.O_TRUNC, data)
        except PermissionError:
            self.held.add((path, digest(data)))
        except OSError as error:
            if error.errno != errno.EFBIG:  # no room for a proposal is an answer too
                raise
        else:
            raise AssertionError(f"{path} was changed without review")


class Reader:
    def __init__(self, top, writers, name, seed=SEED):
        paths = (path for path in files_for(writers) if path.endswith(("text.md", "notes.md")))
        self._top, self._paths = top, [*paths, "kept/shared.md"]
        self._random = random.Random(f"{seed} {name}")
        self.versions = set()
        self.answered = 0

    def change(self):
        path = self._random.choice(self._paths)
        self.versions.add((path, digest((self._top / path).read_bytes())))
        self.answered += 1


class Load:
    def __init__(self, ward, writers, readers=0, seed=SEED):
        self._ward = ward
        self.writers = [Writer(ward.dir, ward.client, f"w{n}", seed) for n in range(writers)]
        self.readers = [Reader(ward.dir, writers, f"r{n}", seed) for n in range(readers)]

    @contextmanager
    def running(self):
        """Gives a call to make just before the fault. Until then, no error is expected."""
        has_struck, is_over = Event(), Event()

        def work(worker):
            try:
                while not is_over.is_set():
                    worker.change()
            except Exception as error:
                if isinstance(error, AssertionError) or not has_struck.is_set():
                    raise

        workers = self.writers + self.readers
        with ThreadPoolExecutor(len(workers)) as pool:
            jobs = [pool.submit(work, each) for each in workers]
            try:
                yield has_struck.set
            finally:
                is_over.set()
        for job in jobs:
            job.result()

    def wait_for_answers(self):
        """So that there is something to lose, however slow the machine."""
        before = {each: each.answered for each in self.writers + self.readers}
        eventually(lambda: all(each.answered > n for each, n in before.items()), seconds=60)

    def check_files(self):
        """Returns how many changes have landed without an answer."""
        ward = self._ward
        assert [each.message for each in ward.client.status().surfaces if each.message] == []
        landed = sum(writer.check(ward.dir) for writer in self.writers)
        for writer in self.writers:
            writer.check(ward.vault)
        lines = (ward.dir / "kept/shared.md").read_bytes().splitlines(keepends=True)
        assert len(set(lines)) == len(lines)
        assert {line for writer in self.writers for line in writer.lines} <= set(lines)
        return landed

    def check_history(self):
        """`verify` shows that the store has the very bytes that each event names."""
        assert self._ward.client.verify().problems == []
        events = self._ward.client.log()
        for decision, wanted in (
            ("permitted", [each.versions for each in self.writers + self.readers]),
            ("held", [each.held for each in self.writers]),
        ):
            recorded = {(each.path, each.hash) for each in events if each.decision == decision}
            assert set().union(*wanted) - recorded == set()


def attempt(writer, kind):
    """One change, during which the daemon may die."""
    with suppress(OSError, NoDaemon):
        writer.change(kind)
