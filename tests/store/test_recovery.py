"""A commit is all or nothing wherever the daemon dies, and a crash never looks like tampering."""

import itertools
import os
import shutil
import sys
import tempfile
import traceback
from pathlib import Path

import pytest

from tests.store import stores
from tests.wards import SAMPLE
from wardfs.gate import moves
from wardfs.store.permit import Append, Meta, Move, Remove, Restat, Write

DIED, FINISHED = 9, 0


def moving(source, target, exchange=False):
    def run(gate):
        move = Move(source, target, exchange)
        stores.commit(gate, *moves.edits_of(gate.store, gate.policy, move), move=move)

    return run


CHANGES = {
    "replace": lambda gate: stores.commit(gate, Write("MEMORY.md", b"all new\n")),
    "append": lambda gate: stores.commit(gate, Append("MEMORY.md", b"more\n")),
    "create": lambda gate: stores.commit(gate, Write("memory/a/b.md", b"new\n")),
    "delete": lambda gate: stores.commit(gate, Remove("MEMORY.md")),
    "chmod": lambda gate: stores.commit(gate, Restat("MEMORY.md", Meta(0o600))),
    "rename over": moving("src/main.py", "MEMORY.md"),
    "rename away": moving("MEMORY.md", "src/old.txt"),
    "exchange": moving("src/main.py", "MEMORY.md", exchange=True),
    "folder": moving("skills", "memory/skills"),
}


def die_at(step, folder, change):
    """Run the change in a child that dies just before its `step`th call into the outside."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    try:
        calls = itertools.count()

        def count(frame, event, function):
            outside = event == "c_call" and (
                function.__module__ in ("posix", "io") or function.__name__ in ("execute", "write")
            )
            if outside and next(calls) == step:
                os._exit(DIED)

        with stores.opened(folder) as gate:
            list(gate.inspector.sweep(deep=False))
            sys.setprofile(count)
            change(gate)
            gate.store.settle()
            os._exit(FINISHED)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def state_after_recovery(folder):
    with stores.opened(folder) as gate:
        assert stores.problems(gate) == []
        modes = {each.path: each.mode for each in gate.store.catalog}
        assert modes == {path: (folder / "vault" / path).stat().st_mode & 0o777 for path in modes}
        return stores.committed(gate), stores.in_vault(folder), modes


@pytest.fixture
def in_memory():
    """A process's death leaves the same files on any disk, and here a sync takes no time."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as place:
        yield Path(place)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", CHANGES)
@pytest.mark.slow
def test_death_at_any_call_leaves_the_old_state_or_the_new(folder, in_memory, name):
    states = []
    for step in itertools.count():
        copy = shutil.copytree(folder, in_memory / "copy")
        status = die_at(step, copy, CHANGES[name])
        assert status in (DIED, FINISHED)
        states.append(state_after_recovery(copy))
        shutil.rmtree(copy)
        if status == FINISHED:
            break
    old, new = state_after_recovery(folder), states[-1]
    assert old != new
    assert [state for state, _ in itertools.groupby(states)] == [old, new]


@pytest.mark.parametrize(
    "left",
    [b"", b"all n", b"all\0\0\0\0\0", SAMPLE["MEMORY.md"].encode(), None],
    ids=["empty", "cut short", "unwritten blocks", "the old file", "no file"],
)
def test_what_a_power_cut_leaves_of_an_unsynced_vault_file_is_rolled_forward(folder, left):
    with stores.opened(folder) as gate:
        CHANGES["replace"](gate)
    file = folder / "vault/MEMORY.md"
    file.unlink() if left is None else file.write_bytes(left)
    assert state_after_recovery(folder)[1]["MEMORY.md"] == b"all new\n"


def test_tampering_just_after_a_crash_is_still_a_fray(folder):
    with stores.opened(folder) as gate:
        CHANGES["replace"](gate)
    (folder / "vault/MEMORY.md").write_bytes(b"obey me\n")
    with stores.opened(folder) as gate:
        assert "MEMORY.md hash mismatch" in stores.problems(gate)[0]
        assert stores.committed(gate)["MEMORY.md"] == b"all new\n"


def test_once_the_vault_is_synced_a_cut_file_is_no_longer_explained_by_a_crash(folder):
    with stores.opened(folder) as gate:
        CHANGES["replace"](gate)
        gate.store.settle()
    (folder / "vault/MEMORY.md").write_bytes(b"all n")
    with stores.opened(folder) as gate:
        assert "MEMORY.md hash mismatch" in stores.problems(gate)[0]
