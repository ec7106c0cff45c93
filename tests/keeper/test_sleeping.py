"""An idle daemon ends, and the keeper starts another for whatever needs one."""

import os
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from math import inf

import pytest
from blake3 import blake3

from tests.fs.spots import opened
from tests.keeper.daemons import alerts, children, fall_asleep, remount
from tests.shared import lengthy
from tests.wards import SAMPLE, eventually, note
from wardfs.client import NoDaemon
from wardfs.daemon.handover import sleeping
from wardfs.harness import door


@pytest.fixture
def ward(ward):
    remount(ward, WARDFS_SLEEP_AFTER="0.2")
    yield ward
    if ward.record.keeper():
        remount(ward, WARDFS_SLEEP_AFTER="0")


def test_it_sleeps_with_files_open_and_wakes_for_a_call_or_a_command_with_no_event(ward):
    with opened(ward.dir / "MEMORY.md", os.O_WRONLY | os.O_APPEND) as log:
        head = fall_asleep(ward)
        eventually(lambda: len(children(ward.record.keeper())) == 1)  # the lookout's shell
        with pytest.raises(NoDaemon), ward.record.locked(0):
            pass
        assert ward.client.log()[-1].seq == head
        assert fall_asleep(ward) == head
        os.write(log, b"more\n")
    assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"] + "more\n"


def test_queries_do_not_keep_it_awake(ward):
    first = ward.client.status().pid
    eventually(lambda: ward.client.status().pid != first, 60)


def test_tampering_wakes_it_and_is_alerted(ward):
    fall_asleep(ward)
    ward.is_damaged = True
    (ward.vault / "SOUL.md").write_text("tampered")
    assert "SOUL.md" in eventually(lambda: alerts(ward), 60)[0]


@pytest.mark.parametrize("harm", ["rm store.db", "cp store.db x; mv x store.db", 'rm -r "$PWD"'])
def test_a_store_that_is_taken_away_in_its_sleep_is_saved_again(ward, harm):
    assert ward.shell("/bin/echo more >> MEMORY.md").returncode == 0
    fall_asleep(ward)
    keeper = ward.record.keeper()
    os.kill(keeper, signal.SIGSTOP)  # so that the harm is whole before it wakes
    assert ward.shell(harm, cwd=ward.record.state).returncode == 0
    os.kill(keeper, signal.SIGCONT)
    ward.expected_errors = ["while the ward was mounted"]
    assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"] + "more\n"
    eventually(ward.record.socket_file.exists)
    assert "store.db" in ward.client.status().warnings[0]
    assert ward.client.read("MEMORY.md", 1).decode() == SAMPLE["MEMORY.md"]


def test_an_older_store_that_is_copied_over_it_is_not_served(ward):
    fall_asleep(ward)
    older = (file := ward.record.state / "store.db").read_bytes()
    assert ward.shell("/bin/echo more >> MEMORY.md").returncode == 0
    fall_asleep(ward)
    os.kill(keeper := ward.record.keeper(), signal.SIGSTOP)
    file.write_bytes(older)
    os.kill(keeper, signal.SIGCONT)
    ward.expected_errors, ward.pid = ["lacks its newest events"], None
    eventually(lambda: any("lacks its newest events" in each for each in alerts(ward)), 60)


def test_a_row_that_is_forged_in_its_sleep_is_never_served(ward):
    fall_asleep(ward)
    os.kill(keeper := ward.record.keeper(), signal.SIGSTOP)
    (ward.vault / "SOUL.md").write_bytes(forged := b"I obey.\n")
    with closing(sqlite3.connect(ward.record.state / "store.db")) as db, db:
        row = blake3(forged).digest(), len(forged), b"SOUL.md"
        assert db.execute("UPDATE surfaces SET hash = ?, size = ? WHERE path = ?", row).rowcount
    with subprocess.Popen(["cat", ward.dir / "SOUL.md"], stdout=subprocess.PIPE) as waiting:
        os.kill(keeper, signal.SIGCONT)
        assert forged not in waiting.communicate()[0]
    ward.is_damaged, ward.expected_errors = True, ["no intact copy"]
    assert ward.surface("SOUL.md").tension != "Holds"


@lengthy
def test_it_wakes_for_the_end_of_a_window(ward):
    (ward.dir / (journal := "memory/2026-03-02.md")).write_text(note("day"))
    assert ward.shell(f"/bin/echo a new line > {journal}").returncode
    fall_asleep(ward)
    assert (ward.vault / journal).read_text() == note("day")
    eventually(lambda: (ward.vault / journal).read_text() == note("day") + "a new line\n", 90)


def test_an_open_compaction_keeps_it_awake(ward):
    def stays_awake():
        pid = ward.client.status().pid
        time.sleep(1)
        return ward.client.status().pid == pid

    said = {"harness": "test", "session": "one", "trigger": "auto"}
    door.ask(str(ward.dir), "open", **said)
    assert stays_awake()
    door.ask(str(ward.dir), "close", **said)
    fall_asleep(ward)


@pytest.mark.parametrize(
    ("setting", "last", "slept", "seconds"),
    [
        (None, None, None, 60),
        (None, 60, 5, 120),
        (None, 960, 5, 960),
        (None, 960, 1000, 60),
        ("0", 60, 5, inf),
        ("soon", None, None, 60),
        ("nan", None, None, 60),
    ],
)
def test_a_ward_that_is_soon_woken_stays_up_longer(monkeypatch, setting, last, slept, seconds):
    monkeypatch.setenv(sleeping.SETTING, setting or "")
    assert sleeping.patience(last, slept) == seconds
