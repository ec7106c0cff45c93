"""Promise 10: random calls by several processes, on a logged file and on its twin on a plain disk.

A run ends with the same bytes in both, or with the missing text in a proposal and its writer told.
The programs keep clear only of the differences that docs/reference/saves.md lists.
"""

import itertools
import json
import os
import random
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass

import pytest

from tests.fs.saves import twins
from tests.fs.spots import OLD, Spots

RUNS = int(os.environ.get("WARDFS_TEST_RUNS", "120"))
SEED = int(os.environ.get("WARDFS_TEST_SEED", "1"))
MODES = {
    "r+": os.O_RDWR,
    "w": os.O_WRONLY | os.O_TRUNC,
    "w+": os.O_RDWR | os.O_TRUNC,
    "a": os.O_WRONLY | os.O_APPEND,
    "a+": os.O_RDWR | os.O_APPEND,
}


class Program:
    def __init__(self):
        command = [sys.executable, "-I", "-S", twins.__file__]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, text=True, **pipes)

    def call(self, *said):
        print(json.dumps(said), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def kill(self):
        self.process.kill()
        self.process.communicate()


@dataclass
class Handle:
    program: int
    mode: str
    has_truncated: bool  # since its last fsync
    misses_an_append: bool = False


class Run:
    def __init__(self, spot, plain, programs, seed):
        self.spot, self.programs, self.random = spot, programs, random.Random(seed)
        self.files = [spot.file, plain]
        plain.write_text(OLD)
        self.handles, self.calls = {}, []
        self.numbers = itertools.count()
        self.was_told = False  # by an error
        self.could_not_be_told = False  # it was dead, or had only truncated

    def call(self, name, number, *arguments):
        program = self.handles[number].program
        guarded, plain = self.programs[program].call(name, number, *arguments)
        self.calls.append((program, name, number, *arguments, "->", guarded, plain))
        self.was_told |= guarded == "EACCES"
        assert guarded == plain or guarded not in ("EIO", "ESTALE", "EINVAL"), self.story()
        return guarded, plain

    def story(self):
        return "\n".join(str(call)[:90] for call in self.calls)

    def text(self):
        return f" <w{next(self.numbers)}{'.' * self.random.randrange(30)}>\n"

    def open(self, mode):
        number = next(self.numbers)
        self.handles[number] = Handle(self.random.randrange(len(self.programs)), mode, "w" in mode)
        self.call("open", number, MODES[mode], [str(file) for file in self.files])
        return number

    def close(self, number):
        self.call("close", number)
        self.could_not_be_told |= "w" in self.handles.pop(number).mode

    def kill(self, number):
        program = self.handles[number].program
        self.programs[program].kill()
        self.programs[program] = Program()
        self.calls.append((program, "killed"))
        self.handles = {n: each for n, each in self.handles.items() if each.program != program}
        self.could_not_be_told = True

    def rename(self, _):
        name = f"moved{next(self.numbers)}.md"
        self.files = [file.rename(file.with_name(name)) for file in self.files]
        self.calls.append(("renamed",))

    def seek(self, number):
        size = min(len(OLD), self.files[1].stat().st_size)
        self.call("seek", number, self.random.choice([0, self.random.randint(0, size)]), 0)

    def read(self, number):
        if "+" in self.handles[number].mode:
            guarded, plain = self.call("read", number, self.random.choice([20, 4096]))
            if guarded != plain:  # others' writes are not seen before they land
                self.seek(number)

    def write(self, number):
        handle = self.handles[number]
        if handle.has_truncated and handle.misses_an_append and "a" not in handle.mode:
            return  # a plain disk would write over that append, and wardfs keeps it
        self.call("write", number, self.text())
        for other in self.handles.values():
            other.misses_an_append |= other is not handle

    def write_at_the_end(self, number):
        self.call("seek", number, 0, os.SEEK_END)
        self.write(number)

    def truncate(self, number):
        if not (handle := self.handles[number]).misses_an_append:  # or cut it off
            size = self.files[1].stat().st_size
            self.call("truncate", number, self.random.choice([0, self.random.randint(0, size)]))
            handle.has_truncated = True

    def fsync(self, number):
        if self.call("fsync", number)[0] is None:
            self.handles[number].has_truncated = False

    def lock(self, number):
        guarded, plain = self.call(self.random.choice(["lock", "unlock"]), number)
        assert guarded == plain, self.story()

    def at_will(self):
        steps = {
            self.write: 6,
            self.write_at_the_end: 3,
            self.seek: 4,
            self.read: 3,
            self.close: 3,
            self.fsync: 3,
            self.truncate: 1.5,
            self.lock: 1,
            self.rename: 0.5,
            self.kill: 0.3,
        }
        for _ in range(self.random.randrange(4, 25)):
            if len(self.handles) < self.random.choice([1, 1, 2, 3]):
                self.open(self.random.choice([*MODES, "r+", "r+", "a"]))
            else:
                (step,) = self.random.choices(list(steps), list(steps.values()))
                step(self.random.choice(list(self.handles)))

    def in_turns(self):
        """Each takes the lock for all that it does, as a careful program would."""
        for _ in range(self.random.randrange(3, 12)):
            while len(self.handles) < 3:
                self.open(self.random.choice(["r+", "r+", "a", "a+"]))
            number = self.random.choice(list(self.handles))
            assert self.call("lock", number) == (None, None)
            self.call("seek", number, 0, 0)
            if "+" in self.handles[number].mode and self.random.random() < 0.7:
                guarded, plain = self.call("read", number, 1 << 16)
                assert guarded == plain, self.story()
            for _ in range(self.random.randrange(3)):
                self.handles[number].misses_an_append = False
                self.seek(number)
                self.random.choice([self.write, self.write_at_the_end, self.truncate])(number)
            if self.random.random() < 0.3:
                self.close(number)
                continue
            if self.random.random() < 0.3:
                self.fsync(number)
            self.call("unlock", number)
            if self.random.random() < 0.1:
                self.rename(number)

    def versions(self):
        client = self.spot.ward.client
        commits = (each for each in client.log(self.spot.folder) if each.version)
        return [client.read(each.path, each.version).decode() for each in commits]

    def outcome(self):
        for number in self.random.sample(list(self.handles), len(self.handles)):
            self.close(number)
        self.spot.wait_for_releases()
        guarded, plain = (file.read_text() for file in self.files)
        held = [text for each in self.spot.proposals() for text in each.values()]
        story = f"{self.story()}\nguarded: {guarded!r}\nplain: {plain!r}\nheld: {held}"
        assert held or not self.was_told, story
        if guarded == plain and not held:
            return "same"
        assert held, story
        assert self.was_told or self.could_not_be_told, story
        assert f"{self.spot.folder}/" in self.spot.ward.read(".ward/last").splitlines()[0]
        # A truncation that goes by the size of held text cuts elsewhere. History has what it cut.
        was_cut = any(call[1:2] == ("truncate",) for call in self.calls)
        kept = [guarded, *held, *(self.versions() if was_cut else ())]
        for piece in re.findall(r"<w\d+\.*>", plain):
            assert any(piece in text for text in kept), story
        return "held"


@pytest.fixture
def outcomes(make_ward, tmp_path):
    programs = [Program() for _ in range(3)]

    def run_all(way, runs):
        spots, found = Spots(make_ward, runs, tiers=["logged"]), Counter()
        for number in range(runs):
            (folder := tmp_path / f"plain{number}").mkdir()
            run = Run(spots("logged"), folder / "note.md", programs, f"{SEED} {number}")
            way(run)
            found[run.outcome()] += 1
            for proposal in spots.ward.client.proposals():
                spots.ward.client.reject(proposal)
        print(dict(found))
        return found

    yield run_all
    for program in programs:
        program.kill()


def test_racing_programs_leave_the_same_bytes_or_a_proposal_and_are_told(outcomes):
    found = outcomes(Run.at_will, RUNS)
    assert min(found["same"], found["held"]) > RUNS // 4


def test_programs_that_take_turns_by_a_lock_read_and_leave_the_same_bytes(outcomes):
    assert outcomes(Run.in_turns, RUNS // 2).keys() == {"same"}
