"""The daemon's own watch on the ledger's chain."""

import sqlite3
from contextlib import closing

import pytest

from tests.operations.desks import UNLOCK
from wardfs.messages import views
from wardfs.store.events import chain

EDIT = "UPDATE events SET body = replace(body, '{}', '{}') WHERE seq = 6"


def tamper(desk, statement):
    with closing(sqlite3.connect(desk.folder / "store.db")) as db:
        db.executescript(UNLOCK.replace("TRIGGER", "TRIGGER IF EXISTS") + statement)


def broken_at(desk):
    return desk.ask(views.Pulse())["ledger_broken_at"]


@pytest.mark.parametrize(
    ("statement", "seq"),
    [
        (EDIT.format("adopt", "adapt"), 6),
        ("UPDATE events SET hash = x'00' WHERE seq = 5", 5),
        ("DELETE FROM events WHERE seq = 1", 1),
        ("DELETE FROM events WHERE seq = 7", 7),
        ("DELETE FROM events WHERE seq >= 9", 9),
    ],
)
def test_a_break_is_found_at_the_next_pulse(damaged, monkeypatch, statement, seq):
    monkeypatch.setattr(chain, "_PAGE", 4)
    assert broken_at(damaged) is None
    tamper(damaged, statement)
    assert broken_at(damaged) == seq


def test_an_event_that_is_put_back_is_no_longer_a_cause(desk):
    tamper(desk, EDIT.format("adopt", "adapt"))
    assert broken_at(desk) == 6
    tamper(desk, EDIT.format("adapt", "adopt"))
    assert broken_at(desk) is None


def test_what_only_the_full_check_finds_is_kept_for_the_next_daemon(damaged):
    tamper(damaged, "UPDATE events SET signature = x'00' WHERE seq = 6")
    assert damaged.ask(views.Chain(after=0, limit=100))["broken_at"] == 6
    damaged.restart()
    assert broken_at(damaged) == 6
