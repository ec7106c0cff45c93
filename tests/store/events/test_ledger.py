import json
import sqlite3
from contextlib import closing

import pytest
from blake3 import blake3

from tests.store import stores
from wardfs.errors import Refused
from wardfs.gate.change import Writer
from wardfs.store.permit import Append

UNLOCK = "DROP TRIGGER events_are_not_edited; DROP TRIGGER events_are_not_removed;"


def test_each_verdict_is_recorded_with_its_writer_chain_channel_and_reason(gate):
    writer = Writer(uid=1000, chain=("tee[7]", "cron[3]"))
    stores.commit(gate, Append("MEMORY.md", b"x"), writer=writer)
    for path in ("AGENTS.md", "SOUL.md"):
        with pytest.raises(Refused):
            stores.commit(gate, Append(path, b"x"), writer=writer)
    events = gate.store.ledger.newest(None, 10**6, 3)[::-1]
    assert [(e["path"], e["decision"], "reason" in e) for e in events] == [
        ("MEMORY.md", "permitted", False),
        ("AGENTS.md", "held", True),
        ("SOUL.md", "refused", True),
    ]
    for event in events:
        said = event["writer"], event["uid"], event["chain"], event["channel"]
        assert said == ("familiar", 1000, ["tee[7]", "cron[3]"], "Mutation")


@pytest.mark.parametrize("statement", ["UPDATE events SET body = '{}'", "DELETE FROM events"])
def test_the_database_itself_refuses_to_change_an_event(folder, statement):
    with (
        closing(sqlite3.connect(folder / "store.db")) as db,
        pytest.raises(sqlite3.IntegrityError, match="append-only"),
    ):
        db.execute(statement)


@pytest.mark.parametrize(
    ("forgery", "finding"),
    [
        ("UPDATE events SET body = replace(body, 'wardfs', 'ida') WHERE seq = 1", "1 was edited"),
        ("DELETE FROM events WHERE seq = 3", "event 3 is missing"),
        (
            "UPDATE events SET seq = -seq WHERE seq IN (3, 4); "
            "UPDATE events SET seq = 7 + seq WHERE seq < 0",
            "3 was edited or moved",
        ),
        ("UPDATE events SET path = x'41' WHERE seq = 3", "3 is filed under the wrong path"),
        ("DELETE FROM events WHERE seq > 5", "the ledger lacks version 1 of"),
        ("DELETE FROM surfaces WHERE size = 11", "IDENTITY.md was never deleted"),
    ],
)
def test_verify_finds_a_forged_record(folder, forgery, finding):
    with closing(sqlite3.connect(folder / "store.db")) as db:
        db.executescript(UNLOCK + forgery)
    with stores.opened(folder) as gate:
        assert finding in "\n".join(stores.problems(gate))


def test_an_event_that_follows_the_chain_still_needs_the_wards_signature(folder):
    with closing(sqlite3.connect(folder / "store.db")) as db, db:
        last = "SELECT seq, hash, signature FROM events ORDER BY seq DESC"
        seq, previous, signature = db.execute(last).fetchone()
        body = json.dumps({"seq": seq + 1, "time": 0, "event": "approve", "writer": "principal"})
        digest = blake3(previous + body.encode()).digest()
        db.execute("INSERT INTO events VALUES (?,NULL,?,?,?)", (seq + 1, body, digest, signature))
    with stores.opened(folder) as gate:
        assert stores.problems(gate) == [
            f"ledger event {seq + 1} does not carry this ward's signature"
        ]


def test_a_flood_of_refusals_is_one_event_whose_count_is_signed_in_the_end(gate):
    ledger = gate.store.ledger
    before = ledger.head()
    for pid in range(500):
        with pytest.raises(Refused):
            stores.commit(gate, Append("SOUL.md", b"x"), writer=Writer(chain=(f"sh[{pid}]",)))
    assert (ledger.head(), gate.store.repeats.count(before + 1)) == (before + 1, 500)
    gate.store.repeats.seal_all()
    assert ledger.vouched(before + 2)["detail"]["count"] == 500
