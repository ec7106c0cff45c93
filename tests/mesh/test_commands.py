"""The commands, with no ward."""

import base64
import json
import re
from contextlib import closing

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.mesh.meshes import START, B, envelope
from tests.mesh.processes import command, inspect, send, serving
from tests.mesh.published import ANCHOR, TOP
from tests.shared import REPO
from wardfs.mesh import Client, MeshError, canonical, methods, models

SIGNED = TOP / "conformance/fixtures/verification-attestation-valid.json"


@pytest.fixture
def pair(user):
    for name in ("wren", "robin"):
        command(user, "register", name)
    return user


def test_a_message_goes_only_under_a_grant_and_stays_text(pair):
    assert "wardfs mesh grant wren robin" in command(pair, "send", "wren", "robin", "hi", expect=1)
    (granted,) = command(pair, "grant", "wren", "robin", "--json")
    id = send(pair, "wren", "robin", "[red]\x1b[2J\ndecision  accepted", "--intent", "SUGGEST")
    assert command(pair, "grant", "wren", "robin", "--json") == [granted]
    assert "[red]\\x1b[2J\\ndecision" in command(pair, "mailbox", "robin")
    shown = command(pair, "inspect", id)
    assert "| [red]\\x1b[2J\n| decision  accepted\n" in shown
    assert "user-authored" in shown
    assert "No grant" in command(pair, "send", "robin", "wren", "hi", expect=1)
    command(pair, "respond", id, "rejected")
    assert "past that step" in command(pair, "respond", id, "accepted", expect=1)
    assert command(pair, "mailbox", "robin", "--json") == []

    id = send(pair, "wren", "robin", "again")
    command(pair, "revoke", granted["grantId"])
    assert "authorization-no-longer-current" in command(pair, "inspect", id)
    command(pair, "grant", "wren", "robin", "--intent", "interrupt", "--until", "2999-01-01")
    assert "may send interrupt to robin, until 2999-01-01" in command(pair, "status")
    assert "no run" in command(
        pair, "send", "wren", "robin", "x", "--intent", "interrupt", expect=1
    )
    command(pair, "retire", "robin")
    assert command(pair, "status", "--json")["grants"] == []


def test_bad_input_is_named(pair):
    command(pair, "grant", "wren", "robin")
    for arguments, cause in (
        (["register", "Wren"], "already"),
        (["register", "x.ward"], "cannot name"),
        (["register", "a b"], "cannot name"),
        (["register", "x", "--harness", ""], "harness"),
        (["grant", "wren", "rob\udcffin"], "no task"),
        (["grant", "wren", "robin", "--until", "yesterday"], "past"),
        (["send", "wren", "robin", ""], "content"),
        (["send", "wren", "robin", "x" * 20_001], "20000"),
        (["send", "wren", "robin", "\udcff"], "content"),
        (["send", "wren", "robin", "x", "--path", "MEMORY.md"], "to a ward"),
        (["send", "wren", "robin", "x", "--replace"], "--path"),
        (["inspect", "msg_unknown"], "no message"),
        (["revoke", "grant_unknown"], "No grant or token"),
        (["token"], "give one of"),
        (["token", "--user", ""], "principalId"),
        (["status", "--db", "missing.db"], "no mesh"),
        (["serve", "--port", "1", "--socket", "s"], "not both"),
        (["validate", "letter", ANCHOR], "envelope"),
        (["validate", "envelope", "missing.json"], "No such file"),
        (["validate", "disposition", SIGNED, "--trust-anchor", SIGNED], "not a trust anchor"),
    ):
        assert cause in command(pair, *arguments, expect=2), arguments


def test_validate_takes_a_file_as_editors_save_it(user):
    text, file = (
        json.dumps(envelope(content="é"), indent=2, ensure_ascii=False),
        user.base / "e.json",
    )
    for data, cause in (
        (f"\ufeff{text}\n\n".replace("\n", "\r\n").encode(), None),
        (text.encode("utf-16"), "UTF-8"),
        (text[:-5].encode(), "JSON"),
        (text.replace("suggestion", "Suggestion").encode(), "messageType"),
        (b" " * (3 << 20), "2 MiB"),
    ):
        file.write_bytes(data)
        said = command(user, "validate", "Envelope", file, "--json", expect=int(bool(cause)))
        assert said["problem"] is None if cause is None else cause in said["problem"]
    kind = "verification-attestation"
    assert "needs --trust-anchor" in command(user, "validate", kind, SIGNED, expect=1)
    assert (
        "is a valid"
        in user.wardfs("mesh", "validate", kind, SIGNED, "--trust-anchor", ANCHOR).stdout
    )


def test_a_token_is_stored_hashed_and_ends_at_once(pair):
    command(pair, "grant", "wren", "robin")
    id, issued = send(pair, "wren", "robin", "hi"), command(pair, "token", "robin", "--json")
    asked = methods.GetTask(task=models.TaskRef.read(inspect(pair, id)["provenance"]["target"]))
    with (
        serving(pair, "--port", 0) as server,
        closing(Client(server.address, issued["token"])) as robin,
    ):
        assert server.address.startswith("http://127.0.0.1:")
        assert command(pair, "status", "--json")["served"]
        page = (REPO / "docs/reference/mesh.md").read_text()
        example = re.search("```python\n(.*?)```", page, re.S)[1]
        known = {
            "address": server.address,
            "token": issued["token"],
            "incarnation": asked.task.incarnation_id,
        }
        exec(example, known)
        assert inspect(pair, id)["disposition"]["decision"] == "accepted"
        assert robin.call(asked).task_id == "robin"
        command(pair, "revoke", issued["id"])
        with pytest.raises(MeshError, match="authentication_required"):
            robin.call(asked)
        assert not any(issued["token"].encode() in f.read_bytes() for f in pair.home.glob("mesh/*"))
    assert (server.returncode, command(pair, "status", "--json")["served"]) == (0, False)


def test_an_attestation_verifies_an_outcome_and_purge_removes_old_text(mesh, user):
    key = ec.generate_private_key(ec.SECP256R1())
    pem = key.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    anchor = json.loads(ANCHOR.read_text()) | {
        "algorithm": "ecdsa-p256-sha256",
        "publicKeyPem": pem.decode(),
    }
    (user.base / "anchor.json").write_text(json.dumps(anchor))
    which = mesh.begun(name := mesh.accepted())
    said = json.loads(SIGNED.read_text())
    proof, _ = said.pop("proof"), said.pop("signedPayloadDigest")
    said["subject"] |= name | {"receiver": B}
    signature = key.sign((digest := canonical.digest(said)).encode(), ec.ECDSA(hashes.SHA256()))
    proof |= {
        "algorithm": anchor["algorithm"],
        "signature": base64.urlsafe_b64encode(signature).decode().rstrip("="),
    }
    (user.base / "said.json").write_text(
        json.dumps(said | {"signedPayloadDigest": digest, "proof": proof})
    )

    def attest(anchor, expect):
        return command(
            user, "attest", "said.json", "--trust-anchor", anchor, "--db", mesh.file, expect=expect
        )

    assert "not reached a harness" in attest("anchor.json", 1)
    mesh.call(
        "b",
        "adapter.recordReceipt",
        **which,
        receipt={"adapterOperationId": "1", "acceptedAt": START},
    )
    assert "algorithm is not the trust anchor's" in attest(ANCHOR, 2)
    attest("anchor.json", 0)
    assert mesh.state(name)["outcome"] == "externally-verified"

    mesh.minutes = -20_000_000  # so that it has expired by the commands' real clock
    old = mesh.send(createdAt="1980-01-01T00:00:00Z", expiresAt="1990-01-01T00:00:00Z")
    assert "Purged 1 message " in command(
        user, "purge", "--before", "2000-01-01", "--db", mesh.file
    )
    assert mesh.events(old)[1:] == ["message-expired", "content-purged"]
