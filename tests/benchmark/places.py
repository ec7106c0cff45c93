"""The same files on the plain disk, behind bindfs and in a ward, and wards of other sizes."""

import functools
import random
import shutil
import string
import subprocess
from contextlib import ExitStack

from tests.wards import User, daemon_pid, populate
from wardfs import home
from wardfs.client import Ward
from wardfs.messages import requests
from wardfs.setup.service import launch

KIB, MIB = 1 << 10, 1 << 20
LINE = 64  # bytes

_LETTERS = random.Random(0)
_WORDS = [
    "".join(_LETTERS.choices(string.ascii_lowercase, k=_LETTERS.randint(2, 9))) for _ in range(5000)
]


def text(size, seed=0):
    """Lines of words, which compress about as prose does."""
    draw = random.Random(seed)
    lines = (" ".join(draw.choices(_WORDS, k=22))[: LINE - 1] for _ in range(size // LINE + 1))
    return ("\n".join(lines)[: size - 1] + "\n").encode()


def git(folder, *arguments):
    settings = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
    me = ("-c", "user.name=Ida", "-c", "user.email=ida@example.org", "-c", "gc.auto=0")
    command = [shutil.which("git"), "-C", folder, *me, *arguments]
    subprocess.run(command, env=settings, check=True, stdout=subprocess.DEVNULL)


class Guarded(User):
    """A ward under the default preset, made by the command line. It may be there already."""

    def __init__(self, base, fill, age=None, environment=None):
        super().__init__(base)
        self.env |= environment or {}
        self.dir, made = base / "files", base / "made"
        self.clean_up()
        is_new = not made.exists()
        if is_new:
            shutil.rmtree(self.dir, ignore_errors=True)
            shutil.rmtree(self.home, ignore_errors=True)
            fill(self.dir)
            self.command("protect", self.dir, "--no-autostart")
        with self.acting():
            self.record, self.client = home.find(self.dir), Ward(self.dir)
        if is_new and age:
            self.unmount()
            age(self.record)
        if age or not is_new:
            self.mount()
        made.touch()

    @property
    def pid(self):
        return daemon_pid(self.record)

    def command(self, *arguments, input=""):
        done = subprocess.run(
            ["wardfs", *arguments], env=self.env, input=input, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr

    def mount(self):
        with self.acting():
            launch.start(self.record)

    def unmount(self):
        self.client._order(requests.Unmount())
        with self.record.locked(60):
            pass


class Places:
    def __init__(self, base, is_quick):
        self._kept = base / ("quick" if is_quick else "full")
        self.scratch = base / "scratch"
        self._is_quick = is_quick
        self._wards = {}
        self._made = ExitStack()
        self.scratch.mkdir(parents=True)
        self._made.callback(shutil.rmtree, self.scratch)

    def close(self):
        self._made.close()

    def sized(self, full, quick):
        return quick if self._is_quick else full

    def ward(self, name, fill=None, age=None, *, is_kept=False, environment=None):
        if self._is_quick and not fill:
            name = "ward"  # a daemon takes most of a second to start
        if name not in self._wards:
            base = (self._kept if is_kept else self.scratch) / name
            self._made.callback(User(base).clean_up)
            self._wards[name] = Guarded(base, fill or _workspace, age, environment)
        return self._wards[name]

    @functools.cached_property
    def three(self):
        """At the same depth, since a path's length shows in a `stat`."""
        disk, behind, bound = (self.scratch / name / "files" for name in ("disk", "back", "bind"))
        _workspace(disk)
        _workspace(behind)
        bound.mkdir(parents=True)
        subprocess.run(["bindfs", "--no-allow-other", behind, bound], check=True)
        self._made.callback(subprocess.run, ["fusermount3", "-uz", bound], check=True)
        return {"wardfs": self.ward("ward").dir, "bindfs": bound, "disk": disk}

    def each(self, path, work):
        return {name: functools.partial(work, str(top / path)) for name, top in self.three.items()}

    def put(self, files):
        for top in self.three.values():
            populate(top, files)


def _workspace(folder):
    populate(folder, {"SOUL.md": text(KIB), "MEMORY.md": text(16 * KIB), "memory/day.md": "\n"})
