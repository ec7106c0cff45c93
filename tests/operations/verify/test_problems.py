import json

import pytest

from tests.operations.desks import UNLOCK, Desk
from wardfs import signing
from wardfs.errors import BadInput, Refused
from wardfs.messages import history, keys, requests
from wardfs.store.events.ledger import Entry


def checkpoint(desk, replaces=None):
    return history.Checkpoint(**desk.ask(history.TakeCheckpoint(replaces=replaces)))


def test_a_cut_off_tail_is_found_by_a_checkpoint_even_when_it_has_grown_again(damaged):
    early = checkpoint(damaged)
    damaged.append("SOUL.md", "an attempt that someone would like to hide\n")
    mark = checkpoint(damaged, replaces=early)
    assert damaged.problems(early) == damaged.problems(mark) == []
    damaged.forge(f"{UNLOCK} DELETE FROM events WHERE seq = {mark.seq};")
    assert damaged.problems() == []
    assert f"cut off: it ends at event {mark.seq - 1}" in damaged.problems(mark)[0]
    damaged.append("MEMORY.md", "life goes on\n")
    assert "cut off or rewritten" in damaged.problems(mark)[0]
    with pytest.raises(Refused, match="old checkpoint is kept"):
        checkpoint(damaged, replaces=mark)


def test_a_checkpoint_that_is_edited_or_of_another_ledger_is_named_as_such(desk, tmp_path):
    mark = checkpoint(desk)
    for edit in ({"seq": 1}, {"hash": "00"}, {"ward": "other"}, {"key": "junk"}):
        with pytest.raises(BadInput, match="checkpoint is damaged"):
            desk.problems(mark.model_copy(update=edit))
    other = Desk(tmp_path / "other")
    assert "ledger was replaced" in other.problems(mark)[0]
    other.store.id = "another"
    with pytest.raises(BadInput, match="of another ward"):
        other.problems(mark)
    other.store.close()


def test_every_event_is_missed_if_it_is_edited_removed_or_swapped(damaged):
    damaged.append("SOUL.md", "refused\n")
    mark, db = checkpoint(damaged), damaged.store.db
    db.script(f"{UNLOCK} CREATE TEMP TABLE good AS SELECT * FROM events;")
    for seq in range(1, mark.seq + 1):
        other = seq % mark.seq + 1
        for forgery in (
            f"UPDATE events SET body = replace(body, '\"time\":1', '\"time\":2') WHERE seq = {seq}",
            f"DELETE FROM events WHERE seq = {seq}",
            f"UPDATE events SET seq = -seq WHERE seq IN ({seq}, {other}); "
            f"UPDATE events SET seq = seq + {seq + other} WHERE seq < 0",
        ):
            db.script(f"DELETE FROM events; INSERT INTO events SELECT * FROM good; {forgery};")
            assert any(
                each.startswith(("ledger ev", "the ledger was")) for each in damaged.problems(mark)
            )


def test_a_signature_is_judged_by_the_keys_of_its_time(damaged):
    damaged.ask(requests.Put(path="SOUL.md", data=b"signed by the first key\n"))
    proof, old = damaged.events()[-1]["detail"]["authorization"], damaged.key
    damaged.key = damaged.trust()
    name = signing.fingerprint(old.public_key())
    damaged.ask(keys.RemoveKey(fingerprint=name))
    damaged.store.db.rows("UPDATE principal_keys SET removed = NULL WHERE fingerprint = ?", name)
    assert damaged.problems() == [f"the key {name} is trusted, but not by the ledger's account"]
    damaged.store.db.rows("UPDATE principal_keys SET removed = 1 WHERE fingerprint = ?", name)
    assert damaged.problems() == []
    theirs = signing.fingerprint(damaged.key.public_key())
    for forged, told in (
        (proof, "was signed by a key that the ward did not trust then"),
        (proof | {"key": theirs}, "has a signature that is not the principal's"),
        ({"signature": 1}, "has a key or a signature that cannot be read"),
    ):
        seq = damaged.store.ledger.append(Entry("snap", detail={"authorization": forged}))
        assert damaged.problems()[-1] == f"ledger event {seq} {told}"


@pytest.mark.parametrize(
    ("forgery", "finding"),
    [
        (
            "DELETE FROM versions WHERE removed",
            "version 1 of BOOTSTRAP.md is missing from the store",
        ),
        ("DELETE FROM proposals", "proposal 1 is missing from the store"),
        ("DELETE FROM proposed_edits", "the text of proposal 1 is damaged"),
        ("UPDATE proposed_edits SET content = NULL", "the text of proposal 1 is damaged"),
    ],
)
def test_history_that_is_taken_away_is_missed(damaged, forgery, finding):
    damaged.delete("BOOTSTRAP.md")
    damaged.append("AGENTS.md", "held\n")
    damaged.reject(1)
    damaged.forge(f"{forgery};")
    assert damaged.problems() == [finding]


def test_a_checkpoint_is_small(desk):
    assert len(json.dumps(checkpoint(desk).model_dump())) < 500
