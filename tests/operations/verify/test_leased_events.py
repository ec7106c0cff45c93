"""`verify` against events that someone with the ledger's key has put down to a lease."""

import secrets

import pytest

from tests.operations.desks import finish
from tests.operations.verify.test_signed_requests import blamed, entry_of, rewrite, stored
from wardfs.client.connection import sealed
from wardfs.daemon.socket.dispatch import Dispatcher
from wardfs.gate.change import Writer
from wardfs.home import Phase, Record
from wardfs.messages import leases
from wardfs.store.events.ledger import Entry


@pytest.fixture
def desk(damaged):
    """It has an unlock of SOUL.md open, and one write under it, which is its last event."""
    record = Record(damaged.folder, damaged.store.id, damaged.folder / "mount", Phase.PROTECTED)
    nonce, unlock = secrets.token_hex(16), leases.Unlock(paths=["SOUL.md"], seconds=600)
    envelope = sealed(unlock, damaged.store.id, nonce, damaged.key)
    dispatcher = Dispatcher(damaged.store, damaged.gate, record, mounted=True)
    finish(dispatcher.serve(envelope, nonce, Writer(is_unconfined=True)))
    damaged.append("SOUL.md", "leased\n")
    assert damaged.text("SOUL.md").endswith("leased\n")
    assert damaged.problems() == []
    return damaged


def test_a_write_must_fit_the_lease_that_it_names(desk):
    real = stored(desk)[-1]
    lies = [
        {"path": "IDENTITY.md"},
        {"path": "ward.toml"},
        {"writer": "principal"},
        {"event": "approve"},
        {"event": "key", "decision": "added"},
        {"detail": {"lease": 2}},
    ]
    planted = [desk.plant(entry_of(real, **lie)) for lie in lies]
    desk.plant(entry_of(real))
    assert blamed(desk) == planted


@pytest.mark.parametrize("end", ["lock", "time", "mount"])
def test_no_write_can_follow_the_end_of_its_lease(desk, end):
    real = stored(desk)[-1]
    if end == "lock":
        desk.ask(leases.Lock())
    elif end == "time":
        desk.wait(700)
        assert desk.gate.leases.live() == []
    else:
        desk.plant(Entry("mount"))
    assert blamed(desk) == []
    late = desk.plant(entry_of(real))
    assert blamed(desk) == [late]


def test_a_lease_must_be_signed_once_and_say_what_was_signed(desk):
    opening, write = stored(desk)[-2:]
    unsigned = {name: part for name, part in opening["detail"].items() if name != "authorization"}
    copies = [entry_of(opening), entry_of(opening, writer="wardfs", detail=unsigned)]
    planted = [desk.plant(each) for each in copies]
    planted += [desk.plant(entry_of(write, detail={"lease": each})) for each in list(planted)]
    assert blamed(desk) == planted
    for lie in ({"paths": []}, {"kind": "as-owner"}):
        rewrite(desk, opening["seq"], detail=opening["detail"] | lie)
        assert blamed(desk)[:2] == [opening["seq"], write["seq"]]


def test_an_undo_covers_only_the_files_of_its_lease(desk):
    desk.ask(leases.UndoLease(lease=stored(desk)[-1]["detail"]["lease"]))
    real = stored(desk)[-1]
    assert (real["event"], blamed(desk)) == ("restore", [])
    rewrite(desk, real["seq"], path="IDENTITY.md")
    assert blamed(desk) == [real["seq"]]
