"""Only a fresh signature by the principal's key, for this request and this ward, has authority."""

import json
import socket
from contextlib import contextmanager

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.wards import SAMPLE
from wardfs import signing
from wardfs.client import Refused, connection, keyfile
from wardfs.daemon.handlers import HANDLERS
from wardfs.messages import requests

PUT = requests.Put(path="SOUL.md", data=b"changed")


@contextmanager
def connected(ward):
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as answers:
        link.settimeout(30)
        with ward.record.socket_address() as address:
            link.connect(address)

        def send(line):
            link.sendall(line)
            return json.loads(answers.readline())

        yield json.loads(answers.readline())["nonce"], send


def key_of(ward):
    return keyfile.load(ward.home / "principal_ed25519", None)


def every_command(ward):
    assert ward.shell("/bin/echo x >> AGENTS.md").returncode
    (held,) = ward.proposals()
    return [
        PUT,
        requests.Remove(path="SOUL.md"),
        requests.Approve(id=held.id, digest=held.digest),
        requests.Reject(id=held.id),
        requests.Repair(path="SOUL.md"),
        requests.Snap(path="SOUL.md"),
        requests.Reweave(path="SOUL.md", reason="why not"),
        requests.Unmount(),
        requests.Unprotect(),
    ]


@pytest.mark.parametrize("key", [None, Ed25519PrivateKey.generate()], ids=["no key", "other key"])
def test_no_command_works_without_the_key_even_for_the_daemons_own_user(ward, key):
    commands = every_command(ward)
    before = ward.client.status().surfaces
    for command in commands:
        with pytest.raises(Refused, match="Only the owner"):
            connection.exchange(ward.record, command, key, None)
    assert ward.client.status().surfaces == before
    assert len(ward.proposals()) == 1
    refused = [event for event in ward.client.log() if event.decision == "refused"]
    assert [event.event for event in refused] == [command.op for command in commands]
    assert all(event.writer == "familiar" and event.chain for event in refused)


def test_a_signed_request_cannot_be_replayed(ward):
    with connected(ward) as (nonce, send):
        captured = connection.sealed(PUT, ward.record.id, nonce, key_of(ward))
        assert send(captured)["result"]["version"] == 2
    ward.client.put("SOUL.md", b"the owner's second thoughts")
    for _ in ("this daemon", "the next"):
        with connected(ward) as (_, send):
            assert send(captured)["error"][0] == "Refused"
        ward.unmount()
        ward.mount()
    assert ward.read("SOUL.md") == "the owner's second thoughts"


def test_a_signature_for_one_ward_is_void_on_another_that_trusts_the_same_key(ward):
    with connected(ward) as (nonce, send):
        answer = send(connection.sealed(PUT, "another-ward", nonce, key_of(ward)))
    assert "not for this request, on this ward" in answer["error"][1]
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"]


def test_a_signed_request_cannot_be_altered(ward):
    with connected(ward) as (nonce, send):
        honest = requests.Put(path="AGENTS.md", data=b"changed")
        line = connection.sealed(honest, ward.record.id, nonce, key_of(ward))
        assert send(line.replace(b"AGENTS.md", b"SOUL.md"))["error"][0] == "Refused"
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"]


def test_the_ledger_keeps_a_proof_that_anyone_with_the_public_key_can_check(ward):
    ward.client.put("SOUL.md", b"changed")
    proof = ward.client.log("SOUL.md")[-1].detail["authorization"]
    public = key_of(ward).public_key()
    signature = requests.Put(path="x", data=proof["signature"]).data
    assert proof["key"] == signing.fingerprint(public)
    assert signing.is_signed(public, signature, proof["statement"].encode())


def envelope(request):
    return json.dumps({"request": json.dumps(request)}).encode() + b"\n"


def test_a_malformed_request_gets_an_error_and_harms_nothing(ward):
    lines = [
        b"\n",
        b"\xff\xfe\n",
        b"[" * 100_000 + b"\n",
        b'{"request": 5}\n',
        b'{"request": "{}", "key": "k", "signature": "not base64!"}\n',
        envelope({"op": "format"}),
        envelope({"op": "status", "surprise": 1}),
        envelope({"op": "log", "limit": -1}),
        envelope({"op": "proposal", "which": 10**30}),
        *(envelope({"op": "show", "path": p}) for p in ("../store.db", "/x", "a\0b", "\ud800", "")),
    ]
    for line in lines:
        with connected(ward) as (_, send):
            assert send(line)["error"][0] == "BadInput", line[:50]


def test_a_client_that_says_nothing_holds_up_no_one(ward):
    with connected(ward), connected(ward):
        assert ward.shell("echo x >> MEMORY.md").returncode == 0
        assert ward.client.status().healthy


def test_only_requests_that_change_no_file_go_unsigned():
    """`Dispatcher` asks for a signature on every other kind."""
    unsigned = (kind.__name__ for kind in HANDLERS if issubclass(kind, requests.Query))
    assert " ".join(sorted(unsigned)) == (
        "Absences AuditRecords Blame Chain CheckBackups Diff Explain Keys Log Losses Measure "
        "PlanPrune PlanRestore PlanUndo PlanUndoLease Proposal Proposals Pulse Receivers "
        "RefusedText Search SeenByOwner Show Sides Standing Status Suggest Summarize "
        "TakeCheckpoint TakeDigest TakeExcerpt Thread Threads Timeline Trace Verify Weave"
    )
