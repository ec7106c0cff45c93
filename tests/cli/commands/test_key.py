"""Adding, removing and recovering the principal's keys."""

import base64
import os
import re
import signal
import sqlite3
from contextlib import closing

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.cli.terminal import at_terminal
from tests.wards import eventually
from wardfs import signing
from wardfs.client import NoDaemon, keyfile
from wardfs.home import Record
from wardfs.setup import lost_key


def new_key(ward, name):
    """Its fingerprint, its line, and the environment that signs with it."""
    key = keyfile.create(ward.base / name).public_key()
    return signing.fingerprint(key), signing.public_line(key), {"WARDFS_KEY": str(ward.base / name)}


def key_events(ward):
    found = (event for event in ward.client.log() if event.event == "key")
    return [(e.decision, e.detail["public_key"], "authorization" in e.detail) for e in found]


def test_a_key_is_replaced_and_what_the_old_one_signed_still_verifies(ward):
    (old,) = ward.json("key", "list")
    name, line, laptop = new_key(ward, "laptop")
    assert "does not trust" in ward.wardfs("key", "add", line, env=laptop, expect=1).stderr
    assert "last key" in ward.wardfs("key", "remove", old["fingerprint"], expect=1).stderr
    added = ward.json("key", "add", *line.split(), "Ida's", "laptop\x1b[2J")
    assert (added["fingerprint"], added["comment"]) == (name, "Ida's laptop\\x1b[2J")
    assert "already" in ward.wardfs("key", "add", "-", input=line, expect=2).stderr
    ward.client.put("SOUL.md", b"by the old key")

    ward.wardfs("key", "remove", ward.home / "principal_ed25519.pub", env=laptop)
    refusal = ward.wardfs("put", "SOUL.md", input="too late", expect=1).stderr
    assert "has been removed" in refusal
    assert "recover" not in refusal + ward.read(".ward/last")
    ward.wardfs("put", "IDENTITY.md", input="by the new key", env=laptop)

    assert key_events(ward) == [("added", line, True), ("removed", old["public_key"], True)]
    listed = ward.json("key", "list")
    assert [bool(each["removed"]) for each in listed] == [True, False]
    proof = next(e for e in ward.client.log("SOUL.md") if e.version == 2).detail["authorization"]
    assert signing.is_signed(
        signing.parse_public_line(listed[0]["public_key"]),
        base64.b64decode(proof["signature"]),
        proof["statement"].encode(),
    )


def test_a_key_is_named_by_its_comment_unless_two_share_it(ward):
    (first, line, _), (second, other, as_second) = new_key(ward, "a"), new_key(ward, "b")
    for each in (line, other):
        ward.wardfs("key", "add", f"{each} spare")
    assert second in ward.wardfs("key", "remove", "spare", expect=2).stderr
    assert "key list" in ward.wardfs("key", "remove", "unheard-of", expect=2).stderr
    ward.wardfs("key", "remove", second, env=as_second)
    assert "does not trust" in ward.wardfs("key", "remove", second, expect=2).stderr
    assert ward.json("key", "remove", "spare")["fingerprint"] == first

    private = (ward.base / "a").read_text()
    said = ward.wardfs("key", "add", private, expect=2).stderr
    assert "is a private key" in said
    assert private.split("\n")[2] not in said


def test_a_lost_key_is_recovered_only_with_the_daemon_stopped(ward, monkeypatch):
    (old,) = ward.json("key", "list")
    _, spare, as_spare = new_key(ward, "spare")
    ward.wardfs("key", "add", spare)
    file = ward.home / "principal_ed25519"
    file.unlink()

    refusal = ward.wardfs("key", "recover", expect=1).stderr
    assert not file.exists()
    locked = Record.locked
    with monkeypatch.context() as patch:
        patch.setattr(Record, "locked", lambda record: locked(record, 0))
        with pytest.raises(NoDaemon, match="in use"):
            lost_key.recover(ward.record, lambda: (Ed25519PrivateKey.generate().public_key(), ""))
    assert int(re.search(r"`kill (\d+)`", refusal)[1]) == ward.pid
    os.kill(ward.pid, signal.SIGTERM)
    with ward.record.locked():
        ward.cwd = ward.base

    done = ward.json("-C", ward.dir, "key", "recover")
    assert "already" in ward.wardfs("-C", ward.dir, "key", "recover", expect=2).stderr
    ward.mount()
    ward.cwd = ward.dir
    new = keyfile.load(file, None).public_key()
    assert done["fingerprint"] == signing.fingerprint(new)
    assert key_events(ward)[1:] == [
        ("recovered", signing.public_line(new), False),
        ("removed", old["public_key"], False),
        ("removed", spare, False),
    ]
    ward.wardfs("put", "SOUL.md", input="mine again")
    ward.wardfs("put", "SOUL.md", input="found it", env=as_spare, expect=1)
    assert ward.read("SOUL.md") == "mine again"
    assert ward.json("verify")["ok"]
    eventually(
        lambda: f"{done['fingerprint']} was made the only key" in ward.record.log.read_text()
    )


def test_old_signatures_verify_after_every_kind_of_change_and_a_planted_key_does_not(ward):
    (first,) = ward.json("key", "list")
    name, line, as_second = new_key(ward, "second")
    ward.client.put("SOUL.md", b"by the first")
    ward.wardfs("key", "add", line)
    ward.wardfs("key", "remove", first["fingerprint"], env=as_second)
    ward.wardfs("key", "add", first["public_key"], env=as_second)
    ward.wardfs("key", "remove", name, env=as_second)
    ward.unmount()
    ward.wardfs("key", "recover", line)  # a key that was removed before
    assert ward.json("verify")["ok"]
    (event,) = ward.json("log", "--decision", "recovered")
    assert (event["writer"], event["reason"]) == ("vault-owner", name)

    with closing(sqlite3.connect(ward.record.state / "store.db")) as db, db:
        db.execute("UPDATE principal_keys SET removed = NULL")
    said = ward.wardfs("verify", expect=1)
    assert f"{first['fingerprint']} is trusted, but not by the ledger" in said.stdout + said.stderr


def test_a_forgotten_passphrase_changes_nothing_and_has_a_way_on(ward, need):
    need("ssh-keygen")
    ward.unmount()
    file = ward.home / "principal_ed25519"
    assert ward.run("ssh-keygen", "-qp", "-a1", "-N", "sesame", "-f", file).returncode == 0
    before = ward.json("key", "list")
    status, said = at_terminal(ward, "wardfs", "key", "recover", answers=[("Passphrase", "no\n")])
    assert (status, "not the passphrase" in said, "move it away" in said) == (1, True, True)
    assert ward.json("key", "list") == before
    name, _, _ = new_key(ward, "new")
    assert ward.json("key", "recover", ward.base / "new.pub")["fingerprint"] == name
