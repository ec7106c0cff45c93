"""From a signature to the principal.

A request is signed over the daemon's nonce or, if it is deferred, over its own id and expiry. That
id is on disk before the request is carried out, so that a crash cannot make it work twice.
"""

from dataclasses import replace
from typing import Any

from wardfs import passkeys, signing
from wardfs.daemon.door.harness_processes import HarnessProcesses
from wardfs.errors import BadInput, Refused
from wardfs.gate.authority import Principal
from wardfs.gate.change import PRINCIPAL, Writer
from wardfs.gate.gate import Gate
from wardfs.messages import Envelope, Message, once, requests, timestamp
from wardfs.messages.recorded import recorded
from wardfs.store.keys import PrincipalKey
from wardfs.store.store import Store
from wardfs.store.used_ids import UsedIds
from wardfs.text import visible

_CLOCKS_DIFFER = 3600  # seconds


def principal(
    store: Store, gate: Gate, caller: Writer, nonce: str, envelope: Envelope, command: Message
) -> Writer:
    """Make the caller the principal if the signature fits, or refuse. No uid will do instead."""
    known = next((k for k in store.principals.ever() if k.fingerprint == envelope.key), None)
    if caller.process.lease:
        cause = "it came from a command of `as-owner`, which can sign nothing further"
    elif envelope.key is None:
        cause = "it was not signed by the owner's key"
    elif known is None:
        cause = "it was signed by a key that this ward does not trust"
    elif known.removed is not None:
        cause = "it was signed by a key that has been removed from this ward"
    elif not (proof := _proof(known, store.id, nonce, envelope, command)):
        cause = "its signature is not for this request, on this ward, now"
    elif envelope.assertion and _op(command) not in (*passkeys.MAY_SIGN, "upload"):
        cause = "a passkey may sign only decisions, undos, restores and repairs"
    else:
        if envelope.once:
            _spend(store, once.Once.read(envelope.once), command)
        return replace(caller, name=PRINCIPAL, authority=Principal(proof))
    # The familiar reads this too, and does as it is told: `key recover` is not named here.
    for_owner = (
        "The owner names a key file in WARDFS_KEY, or has the key in ssh-agent; "
        "`wardfs key list` shows the keys that count."
    )
    raise _refusal(store, gate, caller, command, cause, for_owner)


def refuse_a_harness(
    store: Store, gate: Gate, harnesses: HarnessProcesses, caller: Writer, command: Message
) -> None:
    """Refuse a command from a harness or its descendants, if the policy says so. No key helps."""
    if gate.policy.document.wardfs.harness_may_sign:
        return
    if harness := harnesses.behind(caller.process.pid):
        cause = f"it came from inside an agent's harness, {visible(harness)}"
        for_owner = "The owner runs it in a terminal that the harness did not start."
        raise _refusal(store, gate, caller, command, cause, for_owner)


def _spend(store: Store, given: once.Once, command: Message) -> None:
    """Use up a deferred request's id. A relay may bring one twice or late, so that is no event."""
    used, now = UsedIds(store.db), store.clock() // 10**9
    if used.has(given):
        raise Refused(f"{once.USED} `wardfs log` shows what came of it.")
    if used.has_expired(given, now):
        then = timestamp(given.expires * 10**9)
        raise Refused(
            f"Nothing was changed: that signed request expired at {then}. "
            "Sign it again. If you just did, check the clocks of both machines."
        )
    if given.expires > now + once.LONGEST_LIFE + _CLOCKS_DIFFER:
        raise Refused(
            f"Nothing was changed: a signed request may last {once.LONGEST_LIFE // 86400} days, "
            "and that one lasts longer. Check the clocks of both machines."
        )
    if not isinstance(command, requests.Upload):  # which only borrows the signature
        used.add(given, now)


def _op(command: Message) -> str:
    return str(command.model_dump(include={"op"})["op"])


def _refusal(
    store: Store, gate: Gate, caller: Writer, command: Message, cause: str, for_owner: str
) -> Refused:
    proposal = store.proposals.get(getattr(command, "id", 0))
    path = proposal.path if proposal else getattr(command, "path", "")
    op = _op(command)
    message = (
        f"The request to {op} was refused: {cause}.\n"
        "Only the owner can do that. If you are the agent, ask your owner, and do not look for "
        f"another way.\n{for_owner}"
    )
    gate.note_refusal(caller, op, path, cause, message)
    return Refused(message)


def _proof(
    by: PrincipalKey, ward_id: str, nonce: str, envelope: Envelope, command: Message
) -> dict[str, Any] | None:
    """The proof for the ledger, or None if the signature does not fit."""
    text = recorded(envelope.request, command)
    if envelope.once:
        return _deferred_proof(by, ward_id, envelope, text, command)
    if isinstance(by.key, signing.Passkey):
        return None
    for signed, form in ((text, signing.FORM), (envelope.request, signing.OLD_FORM)):
        statement = signing.statement(ward_id, nonce, signed, form)
        if not passkeys.has_signed(by.key, envelope, statement):
            continue
        if signed != text:
            raise BadInput(
                "Nothing was changed: this program is an older wardfs than the daemon, and signs "
                "in a way that the ledger cannot keep. Upgrade it, or start it again."
            )
        return signing.proof(by.fingerprint, statement, envelope.signature, text)
    return None


def _deferred_proof(
    by: PrincipalKey, ward_id: str, envelope: Envelope, text: str, command: Message
) -> dict[str, Any] | None:
    digest = envelope.digest if isinstance(command, requests.Upload) else signing.digest_of(text)
    statement = signing.statement_over(ward_id, str(envelope.once), str(digest))
    if not passkeys.has_signed(by.key, envelope, statement):
        return None
    proof = signing.proof(by.fingerprint, statement, envelope.signature, text)
    return proof | envelope.model_dump(include={"assertion"}, exclude_none=True)
