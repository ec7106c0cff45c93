"""The journal, with no mount. The files in formats/ are never regenerated."""

import os
import pickle
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.wards import SAMPLE
from wardfs import libc
from wardfs.daemon.alerts.grouping import Topic
from wardfs.daemon.door.answers import Door
from wardfs.daemon.handover.carried import Carried
from wardfs.errors import Held
from wardfs.fs.filesystem import Filesystem
from wardfs.fs.handover.codec import Codec
from wardfs.fs.handover.recording import Recorder
from wardfs.fs.handover.resuming import Resumption
from wardfs.gate.file_calls import FileCalls
from wardfs.keeper import journal

FORMATS = Path(__file__).with_name("formats")
CALL = ("write", 1, 0)


@pytest.fixture
def noted():
    """A journal, and a way to read it as the next daemon would."""
    made, kept = journal.Journal(), []
    made.begin(lambda _, descriptor: kept.append(os.dup(descriptor)))

    def read(resent=()):
        (reading := journal.Reading(kept[-1])).settle(resent)
        return reading

    yield made, read
    made.close()
    for each in kept:
        os.close(each)


def test_a_calls_changes_are_undone_only_if_it_was_not_answered_and_comes_again(noted):
    made, read = noted
    made.table("t")["key"] = 1
    made.flush(CALL)
    assert (read([CALL])["t"], read([("write", 1, 5)])["t"]) == ({}, {"key": 1})
    made.answered()
    assert read([CALL])["t"] == {"key": 1}


def test_an_entry_that_a_death_cut_short_is_left_out():
    first = pickle.dumps((journal.FORMAT, {"t": {"key": 1}}))
    second = pickle.dumps((None, [("t", "key", "x" * 100)]), 5)
    for length in range(1, len(second) + 1):
        with open(libc.memory_file("cut"), "wb", buffering=0) as file:
            file.write(first + b"\0" + second[1:length] + bytes(200))
            assert journal.Reading(file.fileno())["t"] == {"key": 1}


def test_it_does_not_grow_with_what_is_over(noted):
    made, read = noted
    for number in range(500):
        made.table("t")["key"] = bytes(10_000), number
        made.flush()
        made.answered()
    assert read()["t"]["key"][1] == 499
    assert len(made._file) < 2 << 20


@dataclass(slots=True)
class Earlier:
    stays: int
    goes: int


@dataclass(slots=True)
class Later:
    stays: int
    comes: list[int] = field(default_factory=list)


def test_a_stored_class_may_gain_a_field_and_lose_one(monkeypatch):
    stored = Codec().dumps(Earlier(1, 2))
    monkeypatch.setitem(globals(), "Earlier", Later)
    assert Codec().loads(stored) == Later(1)


def parts_of(bench):
    door = Door(bench.store, bench.gate)
    fs = Filesystem(bench.gate, FileCalls(bench.store, bench.gate), door.answer, lambda _: None)
    alerts = SimpleNamespace(_topics={"refusals": Topic(1, 2, 5)})
    return fs, Recorder(fs, {}), Carried(bench.store, door, fs, alerts)


def test_a_journal_of_format_1_is_taken_over(bench, caplog):
    """Its daemon left with a save half written, an append held, and one of each that it carries."""
    fs, recorder, carried = parts_of(bench)
    with (FORMATS / "1.journal").open("rb") as file:
        last = journal.Reading(file.fileno())
    fs.callers.inherit(last)
    carried.inherit(last)
    earlier = last, carried.codec, carried.save_ref, bench.store.history.text
    Resumption(fs, recorder, *earlier).run(1, {}, (), is_whole=True)
    assert (caplog.text, bench.gate.channel.name) == ("", "FORCED")
    assert "AGENTS.md was not changed" in bench.gate.notices.last()
    assert [lease.id for lease in bench.gate.leases.ended] == [7, 8]
    assert list(fs.hidden.paths) == ["memory/today.md"]
    saving, holding, reading = (fs.handles[number] for number in (1, 2, 3))
    saving.write(len(SAMPLE["MEMORY.md"]) + 5, b"half\n")
    saving.flush()
    assert bench.text("MEMORY.md") == SAMPLE["MEMORY.md"] + "half half\n"
    with pytest.raises(Held):
        holding.write(0, b"two\n")
    assert bench.waiting() == [{"AGENTS.md": SAMPLE["AGENTS.md"] + "one\ntwo\n"}]
    assert reading.read(0, 9999).decode() == SAMPLE["SOUL.md"]
