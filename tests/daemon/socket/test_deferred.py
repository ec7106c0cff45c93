"""A request that is signed elsewhere, by a key or a passkey, works once, here, and for a time."""

import json
import os
from pathlib import Path

import pytest

from tests.daemon.socket.test_signed import key_of
from tests.operations.desks import DAY, Desk, finish
from tests.operations.verify.test_signed_requests import blamed, rewrite, stored
from tests.passkeys import PRESENT, SoftPasskey
from tests.wards import SAMPLE
from wardfs import passkeys, signing
from wardfs.client import BadInput, Refused, connection, deferred
from wardfs.daemon.handlers import HANDLERS
from wardfs.daemon.socket.dispatch import Dispatcher
from wardfs.gate.change import Writer
from wardfs.gate.rules import passkey_limits
from wardfs.home import Phase, Record
from wardfs.messages import history, keys, leases, line, once, requests

PUT = requests.Put(path="AGENTS.md", data=b"changed\n")


@pytest.fixture
def desk(tmp_path, monkeypatch):
    made = Desk(tmp_path / "ward")
    monkeypatch.setattr(once.time, "time", lambda: made.store.clock() / 1e9)
    yield made
    made.store.close()


@pytest.fixture
def phone(desk):
    desk.ask((made := SoftPasskey()).adding)
    return made


@pytest.fixture(params=["key", "passkey"])
def seal(request, desk):
    key = desk.key if request.param == "key" else request.getfixturevalue("phone")

    def sealed(command, lasts=60, ward=desk.store.id):
        return deferred.sealed(ward, command, key, lasts)

    return sealed


def deliver(desk, envelope):
    record = Record(desk.folder, desk.store.id, desk.folder / "mount", Phase.PROTECTED)
    dispatcher = Dispatcher(desk.store, desk.gate, record, mounted=False)
    return finish(dispatcher.serve(line(envelope), "0" * 32, Writer()))


def refusal(desk, envelope):
    """Why it is refused, having seen that no file has changed."""
    before = desk.files()
    with pytest.raises(Refused) as raised:
        deliver(desk, envelope)
    assert desk.files() == before
    return str(raised.value)


def test_it_waits_for_its_ward_and_verify_accepts_it(desk, seal):
    envelope = seal(PUT, lasts=7 * DAY)
    desk.wait(6 * DAY)
    desk.restart()
    deliver(desk, envelope)
    desk.wait(100 * DAY)
    assert desk.text("AGENTS.md") == "changed\n"
    assert desk.problems() == []


def test_it_works_once_and_a_second_delivery_is_no_event(desk, seal):
    deliver(desk, envelope := seal(PUT))
    desk.put("AGENTS.md", "second thoughts\n")
    desk.restart()
    head = desk.store.ledger.head()
    assert once.was_used(Refused(refusal(desk, envelope)))
    assert desk.store.ledger.head() == head


def test_one_that_failed_cannot_be_kept_for_a_better_moment(desk, seal):
    envelope = seal(requests.Reject(id=1))
    with pytest.raises(BadInput):
        deliver(desk, envelope)
    desk.ask(PUT)
    assert once.was_used(Refused(refusal(desk, envelope)))


def test_it_expires_and_a_clock_that_is_set_back_does_not_revive_it(desk, seal):
    used, unused = seal(PUT), seal(PUT)
    deliver(desk, used)
    desk.wait(120)
    assert "expired at" in refusal(desk, unused)
    deliver(desk, seal(requests.Put(path="AGENTS.md", data=b"later\n")))
    assert desk.store.db.value("SELECT count(*) FROM meta WHERE key LIKE 'used:%'") == 1
    desk.wait(-120)
    assert "expired at" in refusal(desk, used)


def test_it_cannot_last_for_ever(desk, seal):
    with pytest.raises(BadInput, match="at most 30 days"):
        seal(PUT, lasts=31 * DAY)
    desk.wait(365 * DAY)
    envelope = seal(PUT)
    desk.wait(-365 * DAY)
    assert "may last 30 days" in refusal(desk, envelope)


def test_it_is_void_if_altered_or_made_for_another_ward(desk, seal):
    honest, other = seal(PUT), seal(requests.Put(path="AGENTS.md", data=b"other\n"))
    longer = once.Once.read(honest.once)._replace(expires=once.Once.read(honest.once).expires + 1)
    for envelope in (
        seal(PUT, ward="another"),
        honest.model_copy(update={"request": other.request}),
        honest.model_copy(update={"request": honest.request.replace("AGENTS", "MEMORY")}),
        honest.model_copy(update={"once": other.once}),
        honest.model_copy(update={"once": str(longer)}),
        honest.model_copy(update={"once": None}),
        honest.model_copy(update={"signature": other.signature}),
        honest.model_copy(update={"signature": b""}),
    ):
        assert "not for this request, on this ward" in refusal(desk, envelope)
    deliver(desk, honest)
    assert desk.problems() == []


def test_a_removed_key_is_refused_and_what_it_signed_before_still_verifies(desk, seal):
    deliver(desk, seal(PUT))
    waiting = seal(requests.Put(path="AGENTS.md", data=b"late\n"))
    desk.trust()
    desk.ask(keys.RemoveKey(fingerprint=waiting.key))
    assert "has been removed" in refusal(desk, waiting)
    assert desk.problems() == []


@pytest.mark.parametrize(
    "fault",
    [
        {"flags": PRESENT},
        {"origin": "https://cockpit.example:8443"},
        {"site": "example"},
        {"type": "webauthn.create"},
    ],
    ids=str,
)
def test_an_assertion_needs_a_verified_user_on_the_passkeys_own_site(desk, phone, fault):
    assert "not for this request" in refusal(desk, phone.sealed(desk.store.id, PUT, **fault))


def test_a_malformed_assertion_is_refused(desk, phone):
    honest = phone.sealed(desk.store.id, PUT)
    data = honest.assertion.authenticator_data
    for part, value in (
        *(("client_data", each) for each in (b"", b"\xff", b"[]", b"[" * 20000, b'{"type": 1}')),
        *(("authenticator_data", each) for each in (b"", data[:33], data[:32] + b"\xff" * 40)),
    ):
        assertion = honest.assertion.model_copy(update={part: value})
        assert refusal(desk, honest.model_copy(update={"assertion": assertion}))
    assert refusal(desk, honest.model_copy(update={"assertion": None}))


def test_a_passkey_signs_for_no_keys_policy_leases_prune_or_unprotect(desk, phone):
    policy = desk.text("ward.toml").encode()
    desk.put("ward.toml", f"{policy.decode()}# later\n")
    for command in (
        SoftPasskey().adding,
        keys.RemoveKey(fingerprint=phone.fingerprint),
        leases.Unlock(paths=["SOUL.md"], seconds=60),
        history.Prune(path="SOUL.md", versions=(1, 1)),
        requests.Unprotect(),
        requests.Unmount(),
    ):
        assert "a passkey may sign only" in refusal(desk, phone.sealed(desk.store.id, command))
    for command in (
        requests.Put(path="ward.toml", data=policy),
        history.Restore(path="ward.toml", version=1),
    ):
        assert "not change the policy" in refusal(desk, phone.sealed(desk.store.id, command))
    assert desk.problems() == []


def test_a_passkey_repairs_and_restores_a_protected_file_but_gives_it_no_new_text(desk, phone):
    desk.put("SOUL.md", "second\n")
    for name in ("SOUL.md", "ward.toml"):
        file = Path(desk.folder, "vault", name)
        file.write_bytes(file.read_bytes() + b"# planted\n")
        for command in (
            requests.Repair(path=name, adopt=True),
            requests.Put(path=name, data=file.read_bytes()),
        ):
            assert refusal(desk, phone.sealed(desk.store.id, command))
        deliver(desk, phone.sealed(desk.store.id, requests.Repair(path=name)))
        assert b"planted" not in file.read_bytes()
    new = requests.Put(path="SOUL.md", data=b"new\n")
    assert "it is protected" in refusal(desk, phone.sealed(desk.store.id, new))
    deliver(desk, phone.sealed(desk.store.id, history.Restore(path="SOUL.md", version=1)))
    assert desk.text("SOUL.md") == SAMPLE["SOUL.md"]
    assert desk.problems() == []


def test_what_a_passkey_may_sign_are_commands():
    assert {
        kind.model_fields["op"].default for kind in HANDLERS if issubclass(kind, requests.Command)
    } >= passkeys.MAY_SIGN


def test_the_last_key_that_can_do_everything_stays(desk, phone):
    *others, last = (name for name in desk.store.principals.trusted() if name != phone.fingerprint)
    for name in others:
        desk.ask(keys.RemoveKey(fingerprint=name))
    with pytest.raises(Refused, match="last key but for passkeys"):
        desk.ask(keys.RemoveKey(fingerprint=last))


def test_a_damaged_passkey_is_not_added(desk):
    whole = signing.public_line(SoftPasskey().public)
    for text in (whole[:-9], whole[:-8], whole.rpartition(" ")[0], whole.replace("https", "http")):
        with pytest.raises(BadInput, match="cut short or damaged"):
            desk.ask(keys.AddKey(public_key=text))


def test_verify_finds_an_assertion_that_was_swapped_or_dropped(desk, phone):
    deliver(desk, phone.sealed(desk.store.id, PUT))
    event = stored(desk)[-1]
    proof = event["detail"]["authorization"]
    other = json.loads(line(phone.sealed(desk.store.id, PUT)))
    for forged in (
        proof | {"assertion": other["assertion"], "signature": other["signature"]},
        {name: part for name, part in proof.items() if name != "assertion"},
    ):
        rewrite(desk, event["seq"], detail=event["detail"] | {"authorization": forged})
        assert blamed(desk) == [event["seq"]]


def test_verify_finds_what_a_lax_daemon_would_have_let_through(desk, phone, monkeypatch):
    late = phone.sealed(desk.store.id, PUT)
    desk.wait(DAY)
    policy = requests.Put(path="ward.toml", data=desk.text("ward.toml").encode() + b"# more\n")
    with monkeypatch.context() as lax:
        lax.setattr("wardfs.daemon.socket.signed._spend", lambda *_: None)
        lax.setattr(passkeys, "MAY_SIGN", passkeys.MAY_SIGN | {"add-key"})
        lax.setattr(passkey_limits, "refusal", lambda *_: None)
        twice = phone.sealed(desk.store.id, requests.Put(path="AGENTS.md", data=b"twice\n"))
        adding = phone.sealed(desk.store.id, SoftPasskey().adding)
        for envelope in (late, twice, adding, twice, phone.sealed(desk.store.id, policy)):
            desk.put("AGENTS.md", "between\n")
            deliver(desk, envelope)
    causes = [each.split(maxsplit=3)[3].partition(" from ")[0] for each in desk.problems()]
    assert causes == [
        "has a signature that had expired",
        "was signed by a passkey, which may not sign for that",
        "has a proof that was copied",
        "was signed by a passkey, which may not sign for that",
    ]


def test_a_large_request_needs_only_its_one_signature_and_a_daemon_loads_the_library_late(ward):
    text, phone = os.urandom(100_000).hex(), SoftPasskey()
    large = requests.Put(path="AGENTS.md", data=text.encode())
    envelope = deferred.sealed(ward.record.id, large, key_of(ward))
    assert connection.deliver(ward.record, envelope)["version"] == 2
    with pytest.raises(Refused, match="works only once"):
        connection.deliver(ward.record, envelope)
    assert ward.client.verify().ok
    loaded = Path(f"/proc/{ward.client.status().pid}/maps")
    assert os.geteuid() or "cbor2" not in loaded.read_text()
    connection.exchange(ward.record, phone.adding, key_of(ward), None)
    assert os.geteuid() or "cbor2" in loaded.read_text()
    connection.exchange(ward.record, large.model_copy(update={"path": "MEMORY.md"}), phone, None)
    assert ward.read("MEMORY.md") == text
