"""The ledger keeps what the owner signed, and `verify` holds each event to it.

The forger here has the ledger's key, and so makes a chain that is whole, but not the owner's.
"""

import base64
import json
import secrets
from dataclasses import fields

import pytest
from blake3 import blake3
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.operations.desks import SECRET, UNLOCK, Desk, finish, holds
from tests.wards import SAMPLE
from wardfs import signing
from wardfs.daemon.handlers import HANDLERS
from wardfs.daemon.socket.dispatch import Dispatcher
from wardfs.errors import BadInput, Refused
from wardfs.gate.authority import Principal
from wardfs.gate.change import PRINCIPAL, Change, Order, Write, Writer
from wardfs.home import Phase, Record
from wardfs.messages import Binary, Envelope, Message, alerts, apply, carry, history, keys, line
from wardfs.messages import requests as asking
from wardfs.messages.provenance import NewText, Undo
from wardfs.messages.recorded import recorded
from wardfs.messages.relocation import Relocate
from wardfs.messages.standing import Revoke
from wardfs.messages.upkeep import Schedule, ScheduleBackups
from wardfs.messages.views import Adopt, ApproveMany, RepairMany
from wardfs.operations import editing
from wardfs.operations.verify.signed_requests import EXPECTED
from wardfs.store.events.ledger import Entry

STRANGER = Ed25519PrivateKey.generate().public_key()
OTHER_HASH = blake3(b"other").hexdigest()


def entry_of(event, /, **changes):
    said = {each.name: event[each.name] for each in fields(Entry) if each.name in event}
    return Entry(**said | changes)


def stored(desk, after=0):
    """The events as the ledger has them, oldest first."""
    return desk.store.ledger.newest(None, 10**9, 10**9, after)[::-1]


def rewrite(desk, seq, **changes):
    """Edits one event, and signs the chain anew from there."""
    first, *rest = stored(desk, seq - 1)
    unlock = UNLOCK.replace("TRIGGER", "TRIGGER IF EXISTS")
    desk.store.db.script(f"{unlock} DELETE FROM events WHERE seq >= {seq};")
    for entry in (entry_of(first, **changes), *map(entry_of, rest)):
        desk.plant(entry)


def blamed(desk):
    return [int(each.split()[2]) for each in desk.problems() if each.startswith("ledger event")]


def send(desk, text, form):
    """A request in a client's own words."""
    nonce = secrets.token_hex(16)
    signature = desk.key.sign(signing.statement(desk.store.id, nonce, text, form))
    name = signing.fingerprint(desk.key.public_key())
    record = Record(desk.folder, desk.store.id, desk.folder / "mount", Phase.PROTECTED)
    envelope = line(Envelope(request=text, key=name, signature=signature))
    return finish(
        Dispatcher(desk.store, desk.gate, record, mounted=False).serve(envelope, nonce, Writer())
    )


def signer(desk, request, form):
    """The owner, for a test that calls the gate itself. The old form has no request."""
    text = recorded(json.dumps(request.model_dump()), request)
    statement = signing.statement(desk.store.id, secrets.token_hex(16), text, form)
    name = signing.fingerprint(desk.key.public_key())
    proof = signing.proof(name, statement, desk.key.sign(statement), text)
    if form == signing.OLD_FORM:
        del proof["request"]
    return Writer(PRINCIPAL, authority=Principal(proof))


def held(desk):
    desk.append("AGENTS.md", "held\n")
    return {"id": 1, "digest": desk.store.proposals.digest(1)}


def amend(desk, data=b"amended\n"):
    base = desk.store.catalog.get("AGENTS.md").hash.hex()
    return asking.Amend(**held(desk), data=data, base=base, how="edited")


def split(desk):
    writer = Writer()
    for path in ("AGENTS.md", "USER.md"):
        desk.save(path, "held\n", writer)
    return asking.Split(id=1, digest=desk.store.proposals.digest(1), paths=["USER.md"])


def revocation(desk):
    desk.append("skills/search/SKILL.md", "held\n")
    desk.ask(asking.Approve(id=1, digest=desk.store.proposals.digest(1), always=True))
    return Revoke(ids=[1])


def undoing(desk):
    base = desk.store.catalog.get("MEMORY.md")
    text = NewText(
        path="MEMORY.md", data=b"x", base=base.hash.hex(), base_size=base.size, mode=None
    )
    return Undo(kind="process", id="a", files=[text])


def edited(desk, command):
    desk.put("SOUL.md", "second\n")
    desk.put("SOUL.md", "third\n")
    return command


def tampered(desk, command):
    (desk.vault / "SOUL.md").write_text("tampered")
    return command


def parcel(desk):
    was = desk.store.catalog.get("SOUL.md")
    before = apply.State(kind="file", mode=was.mode & 0o777, hash=was.hash.hex())
    after = before.model_copy(update={"hash": blake3(b"applied").hexdigest()})
    plan = line(apply.Plan(steps=[apply.Step(path="SOUL.md", before=before, after=after)]))
    (folder := desk.folder / "apply-1" / apply.PARCEL).mkdir(parents=True)
    (folder / apply.PLAN).write_bytes(plan)
    (folder / "0").write_bytes(b"applied")
    return apply.Apply(box="apply-1", digest=blake3(plan).hexdigest(), command="git pull")


def spare_key(desk):
    return keys.RemoveKey(fingerprint=signing.fingerprint(desk.trust().public_key()))


RECEIVER = alerts.AddReceiver(name="phone", service="ntfy", url=f"ntfy://{SECRET}", salt="pepper")


def with_receiver(desk, command):
    desk.ask(RECEIVER)
    return command


PATH, HASH, REASON = {"path": "IDENTITY.md"}, {"hash": OTHER_HASH}, {"reason": "another"}
KEY = {"public_key": signing.public_line(Ed25519PrivateKey.generate().public_key())}
# Each command, and ways in which its first event could say something else.
COMMANDS = {
    "put": (lambda d: asking.Put(path="SOUL.md", data=b"new"), PATH, HASH),
    "rm": (lambda d: asking.Remove(path="skills"), PATH),
    "approve": (lambda d: asking.Approve(**held(d)), PATH, HASH, {"proposal": 2}),
    "amend": (amend, PATH, HASH, {"proposal": 2}),
    "approve-many": (lambda d: ApproveMany(proposals=[held(d)]), PATH, HASH, {"proposal": 2}),
    "repair-many": (lambda d: tampered(d, RepairMany(paths=["SOUL.md"], reason="why")), PATH, HASH),
    "reject": (lambda d: asking.Reject(id=held(d)["id"]), {"proposal": 2}, REASON),
    "split": (split, {"detail": {"of": 9}}),
    "revoke": (revocation, {"proposal": 2}, {"decision": "granted"}),
    "repair": (lambda d: tampered(d, asking.Repair(path="SOUL.md")), PATH, HASH),
    "adopt": (
        lambda d: tampered(d, Adopt(path="SOUL.md", hash=blake3(b"tampered").hexdigest())),
        *(PATH, HASH),
    ),
    "reweave": (lambda d: asking.Reweave(path="SOUL.md", reason="why"), PATH, HASH),
    "snap": (lambda d: asking.Snap(path="SOUL.md"), PATH, REASON),
    "restore": (lambda d: edited(d, history.Restore(path="SOUL.md", version=1)), PATH, HASH),
    "undo": (undoing, PATH, HASH),
    "prune": (lambda d: edited(d, history.Prune(path="SOUL.md", versions=(1, 1))), PATH),
    "apply": (parcel, PATH, HASH, REASON),
    "add-key": (lambda d: keys.AddKey(public_key=signing.public_line(STRANGER)), {"detail": KEY}),
    "remove-key": (spare_key, {"detail": KEY}, {"decision": "added"}),
    "add-receiver": (lambda d: RECEIVER, REASON, {"decision": "removed"}),
    "remove-receiver": (lambda d: with_receiver(d, alerts.RemoveReceiver(name="phone")), REASON),
    "test-receivers": (lambda d: with_receiver(d, alerts.TryReceivers(name="phone")), REASON),
    "set-digest": (lambda d: with_receiver(d, alerts.SetDigest(name="phone", at="08:00")), REASON),
    "relocate": (lambda d: Relocate(file="/elsewhere"), REASON),
    "backup": (lambda d: carry.Backup(file="a.tar"), REASON),
    "schedule-backups": (
        lambda d: ScheduleBackups(schedule=Schedule(folder="/b", hours=1, keep=1, **KEY)),
        {"decision": "unscheduled"},
    ),
    "export": (lambda d: carry.Export(file="a.weave"), REASON),
    "restart": (lambda d: asking.Restart(), {"event": "unmount"}),
    "unmount": (lambda d: asking.Unmount(), {"event": "unprotect"}),
    "unprotect": (lambda d: asking.Unprotect(), {"event": "unmount"}),
}


def test_every_command_has_a_rule_and_is_tried_here():
    signed = (kind for kind in HANDLERS if not issubclass(kind, asking.Query))
    ops = {kind.model_fields["op"].default for kind in signed}
    assert ops == set(EXPECTED) - {"protect", "import", "rebuild"}
    leases = {"as-owner", "unlock", "lock", "undo-lease"}  # tried in test_leased_events.py
    assert set(COMMANDS) | leases == {op for op in ops if EXPECTED[op].events}


@pytest.mark.parametrize("op", COMMANDS)
def test_an_event_must_say_what_was_signed_and_its_proof_serves_once(damaged, op):
    make, *lies = COMMANDS[op]
    command, start = make(damaged), damaged.store.ledger.head()
    damaged.ask(command)
    own = [each for each in stored(damaged, start) if each["writer"] == PRINCIPAL]
    real, seq = own[0], own[0]["seq"]
    assert json.loads(real["detail"]["authorization"]["request"])["op"] == op
    assert blamed(damaged) == []
    assert damaged.ask(history.Verify())["partly_checked"] == 0
    for lie in (*lies, {"event": "write" if op != "put" else "delete"}, {"writer": "familiar"}):
        rewrite(damaged, seq, **lie | {"detail": real["detail"] | lie.get("detail", {})})
        assert seq in blamed(damaged), lie
        rewrite(
            damaged,
            seq,
            **{each.name: getattr(entry_of(real), each.name) for each in fields(Entry)},
        )
    assert blamed(damaged) == []
    proof = dict(real["detail"]["authorization"], request_in=seq)
    brief = {name: part for name, part in proof.items() if name not in ("request", "plan")}
    copies = [entry_of(real), entry_of(real, detail=real["detail"] | {"authorization": brief})]
    planted = [damaged.plant(each) for each in copies]
    damaged.append("MEMORY.md", "life goes on\n")
    planted += [damaged.plant(each) for each in copies]
    assert blamed(damaged) == planted


@pytest.mark.parametrize(
    ("entry", "told"),
    [
        (Entry("write", PRINCIPAL, "SOUL.md"), "is the principal's, but has no proof"),
        (Entry("snap", PRINCIPAL, "SOUL.md", "Serialization"), "has no proof"),
        (Entry("key", decision="added", detail=KEY), "has no proof"),
        (Entry("key", "vault-owner", decision="added", detail=KEY), "has no proof"),
        (Entry("write", PRINCIPAL, detail={"authorization": {}}), "with no signature"),
        (Entry("write", PRINCIPAL, detail={"authorization": {"key": "k"}}), "with no signature"),
        (
            Entry(
                "adopt",
                PRINCIPAL,
                "x",
                None,
                "permitted",
                detail={"authorization": {"by": "protect"}},
            ),
            "with no signature",
        ),
    ],
)
def test_an_owners_event_that_nobody_signed_is_found(damaged, entry, told):
    seq = damaged.plant(entry)
    assert damaged.problems()[0].startswith(f"ledger event {seq} ")
    assert told in damaged.problems()[0]


def test_a_request_that_is_edited_or_taken_out_is_found(damaged):
    damaged.ask(asking.Snap(path="SOUL.md"))
    real = stored(damaged)[-1]
    proof = real["detail"]["authorization"]
    other = proof | {"request": proof["request"].replace("SOUL", "IDENTITY")}
    rewrite(damaged, real["seq"], detail={"authorization": other}, **PATH)
    assert "not the one that was signed" in damaged.problems()[-1]
    for each in stored(damaged):  # so that the whole ledger looks old
        if each.get("detail", {}).get("authorization", {}).pop("request", None):
            rewrite(damaged, each["seq"], detail=each["detail"])
    assert damaged.problems()[-1] == f"ledger event {real['seq']} lacks the request that was signed"


def test_a_finished_request_covers_no_further_file(damaged):
    damaged.ask(asking.Remove(path="memory"))
    real = stored(damaged)[-1]
    proof = dict(real["detail"]["authorization"], request_in=real["seq"])
    del proof["request"]
    damaged.append("MEMORY.md", "life goes on\n")
    seq = damaged.plant(entry_of(real, path="memory/later.md", detail={"authorization": proof}))
    assert blamed(damaged) == [seq]


@pytest.fixture
def old(tmp_path, monkeypatch):
    """A desk whose ledger has kept no request yet."""
    monkeypatch.setattr(Desk, "trust", lambda desk: desk.key)
    desk = Desk(tmp_path / "old")
    yield desk
    desk.store.close()


def put_in_the_old_form(desk, data):
    writer = signer(desk, asking.Put(path="SOUL.md", data=data), signing.OLD_FORM)
    editing.put(desk.call(writer), asking.Put(path="SOUL.md", data=data))
    return stored(desk)[-1]


def test_old_events_are_counted_and_none_can_follow_a_new_one(old):
    put_in_the_old_form(old, b"one")
    put_in_the_old_form(old, b"two")
    old.put("SOUL.md", "three")
    found = old.ask(history.Verify())
    assert (found["problems"], found["partly_checked"]) == ([], 2)
    seq = put_in_the_old_form(old, b"four")["seq"]
    assert old.problems() == [f"ledger event {seq} lacks the request that was signed"]


@pytest.mark.parametrize("change", [{}, PATH, {"event": "snap"}])
def test_an_old_proof_cannot_be_copied_either(old, change):
    real = put_in_the_old_form(old, b"one")
    planted = [old.plant(entry_of(real, **change))]
    old.append("MEMORY.md", "life goes on\n")
    planted.append(old.plant(entry_of(real, **change)))
    assert blamed(old) == planted


def test_an_older_client_may_sign_whatever_the_ledger_can_keep(desk):
    send(desk, json.dumps(asking.Unmount().model_dump()), signing.OLD_FORM)
    put = asking.Put(path="SOUL.md", data=b"x")
    with pytest.raises(BadInput, match="older wardfs than the daemon"):
        send(desk, json.dumps(put.model_dump()), signing.OLD_FORM)
    assert desk.text("SOUL.md") == SAMPLE["SOUL.md"]


def test_a_prune_may_be_in_any_json_but_must_mean_what_it_says(desk):
    desk.put("SOUL.md", "second")
    with pytest.raises(BadInput, match='signed as "1", but taken for 1'):
        send(desk, '{"op":"prune","path":"SOUL.md","versions":["1",1]}', signing.FORM)
    text = '{ "versions":[1,1],\n"path":"SOUL.md", "op":"prune" }'
    assert send(desk, text, signing.FORM)["versions"] == {"SOUL.md": [[1, 1]]}
    assert stored(desk)[-1]["detail"]["authorization"]["request"] == text


def test_neither_contents_nor_a_receivers_url_reach_the_ledger(desk):
    desk.ask(RECEIVER)
    desk.ask(alerts.RemoveReceiver(name="phone"))
    desk.put("SOUL.md", SECRET)
    asked = json.loads(stored(desk)[-1]["detail"]["authorization"]["request"])
    assert asked["data"] == {"blake3": blake3(SECRET.encode()).hexdigest(), "size": len(SECRET)}
    desk.put("SOUL.md", "clean")
    desk.prune("SOUL.md", 2)
    for text in (SECRET, base64.b64encode(SECRET.encode()).decode(), "pepper"):
        assert not holds(desk.folder, text)


def test_contents_are_taken_out_of_any_field():
    class Later(Message):
        texts: dict[str, list[Binary]]

    command = Later(texts={"a": [b"other"]})
    kept = json.loads(recorded(json.dumps(command.model_dump()), command))
    assert kept == {"texts": {"a": [{"blake3": OTHER_HASH, "size": 5}]}}


def test_a_request_is_stored_once_and_shown_with_each_of_its_events(desk):
    for number in range(5):
        desk.save(f"memory/{number}.md", "text")
    start = desk.store.ledger.head()
    desk.ask(asking.Remove(path="memory"))
    kept = ["request" in each["detail"]["authorization"] for each in stored(desk, start)]
    assert kept == [True] + [False] * 5
    shown = desk.ask(history.Log(after=start, limit=100))
    texts = {each["detail"]["authorization"]["request"] for each in shown}
    assert texts == {'{"op": "rm", "path": "memory"}'}


def test_a_request_whose_first_event_was_rolled_back_is_stored_with_the_next(desk):
    writer = signer(desk, asking.Put(path="SOUL.md", data=b"new"), signing.FORM)
    change = Change((Write("SOUL.md", b"new"),), writer)
    with pytest.raises(ZeroDivisionError):
        desk.gate.submit(change, lambda: 1 / 0)
    desk.append("MEMORY.md", "takes its number\n")
    desk.gate.submit(change)
    assert "request" in stored(desk)[-1]["detail"]["authorization"]


def test_a_refusal_and_all_that_a_new_policy_brings_are_accounted_for(desk):
    policy = desk.text("ward.toml")
    desk.put("ward.toml", policy + '\n[[surface]]\npath = "src/"\ntier = 1\n')
    desk.restore(path="ward.toml", version=1)
    desk.restore(path="ward.toml", version=2)
    desk.ask(asking.Snap(path="SOUL.md"))
    with pytest.raises(Refused):
        desk.put("SOUL.md", "refused")
    desk.ask(asking.Reweave(path="SOUL.md", reason="why"))
    assert [e["event"] for e in stored(desk) if e.get("path") == "src/main.py"] == [
        *("write", "release", "restore")
    ]


@pytest.mark.parametrize(("landed", "fits"), [(b"mine\nappended\n", True), (b"not mine\n", False)])
def test_an_amended_text_may_be_followed_by_appends_but_not_changed(damaged, landed, fits):
    writer = signer(damaged, amend(damaged, b"mine\n"), signing.FORM)
    change = Change((Write("AGENTS.md", landed),), writer, Order("approve", proposal=1))
    damaged.gate.submit(change)
    assert (damaged.problems() == []) == fits
    damaged.reject(1)
    damaged.put("AGENTS.md", "later")
    damaged.prune("AGENTS.md", 2)
    assert damaged.ask(history.Verify())["partly_checked"] == 1
