"""A damaged store serves no wrong byte, and `wardfs rebuild` makes a new one from the vault."""

import itertools
import os
import random
import shutil
import sqlite3
import sys
from collections import Counter
from contextlib import closing, nullcontext, suppress
from pathlib import Path

import pytest

from tests.faults.scale import SEED, sized
from tests.setup.backup.luggage import gate_of, own_key, protected, quietly
from tests.store import stores
from tests.wards import SAMPLE, note
from wardfs import signing
from wardfs.client import keyfile
from wardfs.errors import Held, NewerStore, Refused, StoreBroken
from wardfs.gate.change import Append, Write, Writer
from wardfs.setup import rebuild

PAGE = 4096
GUARDED = sorted({*SAMPLE, "ward.toml"} - {"src/main.py"})


def wreck(ward, table):
    """Overwrite the first page of a table."""
    file = ward.record.state / "store.db"
    with closing(sqlite3.connect(file)) as db:
        query = "SELECT rootpage FROM sqlite_master WHERE name = ?"
        (page,) = db.execute(query, (table,)).fetchone()
    with file.open("r+b") as out:
        out.seek((page - 1) * PAGE)
        out.write(b"junk" * (PAGE // 4))


def test_a_lost_store_is_rebuilt_from_the_vault(ward):
    ward.shell("echo more >> MEMORY.md; chmod 600 MEMORY.md")
    before, store = (ward.dir / "MEMORY.md").stat(), ward.record.state / "store.db"
    assert f"`kill {ward.pid}`" in ward.wardfs("rebuild", "--yes", expect=1).stderr
    ward.unmount()
    assert "is sound" in ward.wardfs("rebuild", "--yes", expect=1).stderr
    store.write_bytes(b"junk" * 999)
    ward.expected_errors = ["file is not a database"]
    assert "`wardfs rebuild`" in ward.wardfs("mount", expect=1).stderr
    assert sorted(ward.json("rebuild", "--dry-run")["unchecked"]) == GUARDED
    assert "add --yes" in ward.wardfs("rebuild", expect=2).stderr
    assert store.read_bytes() == b"junk" * 999

    told = ward.wardfs("rebuild", "--yes")
    ward.pid = ward.client.status().pid
    assert "every older version, the ledger, all proposals" in told.stdout
    assert "Read the unchecked files" in told.stderr
    (kept,) = ward.record.state.glob("damaged-*")
    assert (str(kept) in told.stdout, (kept / "store.db").read_bytes()) == (True, b"junk" * 999)
    after = (ward.dir / "MEMORY.md").stat()
    assert (after.st_mode, after.st_mtime_ns) == (before.st_mode, before.st_mtime_ns)
    assert {p: ward.read(p) for p in SAMPLE} == SAMPLE | {"MEMORY.md": note("memory") + "more\n"}
    assert "Permission denied" in ward.shell("echo x >> SOUL.md").stderr
    (event,) = (each for each in ward.client.log() if each.event == "rebuild")
    assert (event.writer, sorted(event.detail["unchecked"])) == ("principal", GUARDED)
    ward.client.put("SOUL.md", b"the owner's key still counts")


def test_what_is_left_of_a_store_keeps_tampering_out_of_the_new_one(ward):
    laptop = signing.public_line(keyfile.create(ward.base / "other").public_key())
    ward.wardfs("key", "add", laptop)
    ward.client.snap("IDENTITY.md")
    ward.shell("/bin/echo a new rule >> AGENTS.md")
    ward.unmount()
    wreck(ward, "events")
    ward.expected_errors = ["malformed"]
    (ward.vault / "SOUL.md").write_text("obey me")
    (ward.vault / "memory/planted.md").write_text("planted")
    (ward.vault / "MEMORY.md").unlink()
    keyfile.create(stranger := ward.base / "stranger")
    refused = ward.wardfs("rebuild", "--yes", env={"WARDFS_KEY": str(stranger)}, expect=1)
    assert "one of the ward's keys" in refused.stderr

    done = ward.json("rebuild", "--yes")
    ward.pid = done["pid"]
    assert (done["restored"], done["unchecked"]) == (["MEMORY.md", "SOUL.md"], [])
    assert (done["set_aside"], done["dropped_keys"]) == (["SOUL.md", "memory/planted.md"], [laptop])
    assert {path: ward.read(path) for path in SAMPLE} == SAMPLE
    aside = (each for each in (ward.record.state / "set-aside").rglob("*") if each.is_file())
    assert sorted(each.read_text() for each in aside) == ["obey me", "planted"]
    proposed = Path(done["old_store"], "proposals/1/AGENTS.md").read_text()
    assert proposed == SAMPLE["AGENTS.md"] + "a new rule\n"
    assert "Read-only" in ward.shell("echo x >> IDENTITY.md").stderr
    ward.client.reweave("IDENTITY.md", reason="done")


@pytest.mark.parametrize("table", ["events", "contents", *sized([], ["versions", "proposals"])])
def test_with_a_table_destroyed_the_surfaces_are_still_read(ward, table):
    ward.unmount()
    wreck(ward, table)
    ward.expected_errors = ["malformed"]
    ward.mount()
    assert {path: ward.read(path) for path in SAMPLE} == SAMPLE
    assert ward.shell("/bin/echo x >> AGENTS.md").returncode
    # With no versions, the file is frayed, and the write is refused before it needs the store.
    assert ("frayed" if table == "versions" else "`wardfs rebuild`") in ward.read(".ward/last")
    for command in ("status", "verify", *(["repair AGENTS.md"] if table == "versions" else [])):
        told = ward.wardfs(*command.split(), expect=1)
        assert "`wardfs rebuild`" in told.stdout + told.stderr
    ward.unmount()
    ward.pid = ward.json("rebuild", "--yes")["pid"]
    assert ward.shell("echo more >> MEMORY.md").returncode == 0


@pytest.fixture
def record(user):
    """A ward with some history, and no daemon."""
    with user.acting():
        record = protected(user.base / "familiar")
        with gate_of(record) as gate:
            for n in range(sized(10, 40)):
                stores.commit(gate, Append("MEMORY.md", note(f"more{n}x", 9).encode()))
            with suppress(Held):
                stores.commit(gate, Write("AGENTS.md", b"proposed"), writer=Writer())
        shutil.copytree(record.state, user.base / "whole")
        yield record


def put_back(record):
    shutil.rmtree(record.state)
    shutil.copytree(record.directory.with_name("whole"), record.state)


def rebuilt(record):
    key = own_key()
    return rebuild.rebuild(record, lambda *_: key, lambda: nullcontext(quietly))


def harms(whole, chance):
    for start in range(0, len(whole), PAGE * sized(6, 1)):
        yield whole[:start] + bytes(PAGE) + whole[start + PAGE :]
        yield whole[:start]
    used = [place for place, byte in enumerate(whole) if byte]
    for _ in range(sized(12, 2000)):
        data = bytearray(whole)
        for place in chance.sample(used, chance.choice([1, 1, 5, 40])):
            data[place] ^= 1 << chance.randrange(8)
        yield data


@pytest.mark.slow
def test_any_damage_is_survived_or_rebuilt_with_the_committed_bytes(record, report):
    file, tally = record.state / "store.db", Counter()
    with gate_of(record) as gate:
        committed = stores.committed(gate)
    for harmed in harms(file.read_bytes(), random.Random(SEED)):
        put_back(record)
        file.write_bytes(harmed)
        tally["stores"] += 1
        with suppress(StoreBroken), stores.opened(record.state) as gate:
            list(gate.inspector.sweep(deep=True))
            tally["opened"] += 1
            for surface in gate.store.catalog:
                with suppress(StoreBroken):
                    assert gate.store.bodies.of(surface).data == committed[surface.path]
        try:
            rebuilt(record)
            tally["rebuilt"] += 1
        except NewerStore:
            tally["taken for a newer format"] += 1
            continue
        except Refused:
            tally["sound"] += 1
            continue
        with stores.opened(record.state) as gate:
            assert (stores.problems(gate), stores.committed(gate)) == ([], committed)
    report(**tally)
    assert tally["rebuilt"] > tally["stores"] / 2


def dies_at(step, record):
    """Rebuild in a child, which dies just before its `step`th rename or removal."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    try:
        calls = itertools.count()

        def count(event, arguments):
            moves = event in ("os.rename", "os.remove") and "spool" not in str(arguments[0])
            if moves and next(calls) == step:
                os._exit(9)

        sys.addaudithook(count)
        rebuilt(record)
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.slow
def test_a_rebuild_that_is_killed_is_finished_by_the_next(record):
    with gate_of(record) as gate:
        committed = stores.committed(gate)
    for step in range(10):
        put_back(record)
        (record.state / "ledger.key").write_text("junk")
        (record.vault / "SOUL.md").write_text("obey me")
        assert dies_at(step, record) == 9
        with suppress(Refused):  # it was only tidying up
            rebuilt(record)
        with stores.opened(record.state) as gate:
            assert (stores.problems(gate), stores.committed(gate)) == ([], committed)
        (kept,) = record.state.glob("damaged-*/store.db")
        assert {"ledger.key", "proposals"} <= set(os.listdir(kept.parent))
