"""From a signature to the principal."""

from dataclasses import replace

from wardfs import signing
from wardfs.daemon.door.harness_processes import HarnessProcesses
from wardfs.errors import BadInput, Refused
from wardfs.gate.authority import Principal
from wardfs.gate.change import PRINCIPAL, Writer
from wardfs.gate.gate import Gate
from wardfs.messages import Envelope, Message
from wardfs.messages.recorded import recorded
from wardfs.store.keys import PrincipalKey
from wardfs.store.store import Store
from wardfs.text import visible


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
    elif proof := _proof(known, store.id, nonce, envelope, command):
        return replace(caller, name=PRINCIPAL, authority=Principal(proof))
    else:
        cause = "its signature is not for this request, on this ward, now"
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


def _refusal(
    store: Store, gate: Gate, caller: Writer, command: Message, cause: str, for_owner: str
) -> Refused:
    proposal = store.proposals.get(getattr(command, "id", 0))
    path = proposal.path if proposal else getattr(command, "path", "")
    op = command.model_dump(include={"op"})["op"]
    message = (
        f"The request to {op} was refused: {cause}.\n"
        "Only the owner can do that. If you are the agent, ask your owner, and do not look for "
        f"another way.\n{for_owner}"
    )
    gate.note_refusal(caller, op, path, cause, message)
    return Refused(message)


def _proof(
    by: PrincipalKey, ward_id: str, nonce: str, envelope: Envelope, command: Message
) -> dict[str, str] | None:
    """The proof for the ledger, or None if the signature does not fit."""
    text = recorded(envelope.request, command)
    for signed, form in ((text, signing.FORM), (envelope.request, signing.OLD_FORM)):
        statement = signing.statement(ward_id, nonce, signed, form)
        if not signing.is_signed(by.key, envelope.signature, statement):
            continue
        if signed != text:
            raise BadInput(
                "Nothing was changed: this program is an older wardfs than the daemon, and signs "
                "in a way that the ledger cannot keep. Upgrade it, or start it again."
            )
        return signing.proof(by.fingerprint, statement, envelope.signature, text)
    return None
