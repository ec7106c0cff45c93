"""From a signature to the principal."""

from dataclasses import replace

from wardfs import signing
from wardfs.errors import BadInput, Refused
from wardfs.gate.authority import Principal
from wardfs.gate.change import PRINCIPAL, Writer
from wardfs.gate.gate import Gate
from wardfs.messages import Envelope, Message
from wardfs.messages.recorded import recorded
from wardfs.store.keys import PrincipalKey
from wardfs.store.store import Store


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
    proposal = store.proposals.get(getattr(command, "id", 0))
    path = proposal.path if proposal else getattr(command, "path", "")
    op = command.model_dump(include={"op"})["op"]
    # The familiar reads this too, and does as it is told: `key recover` is not named here.
    message = (
        f"The request to {op} was refused: {cause}.\n"
        "Only the owner can do that. If that is you, name your key file in WARDFS_KEY; "
        "`wardfs key list` shows the keys that count."
    )
    gate.note_refusal(caller, op, path, cause, message)
    raise Refused(message)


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
