"""From a signature to the principal."""

import base64
from dataclasses import replace

from wardfs import signing
from wardfs.errors import Refused
from wardfs.gate.change import PRINCIPAL, Writer
from wardfs.gate.gate import Gate
from wardfs.messages import Envelope, Message


def principal(
    gate: Gate, caller: Writer, nonce: str, envelope: Envelope, command: Message
) -> Writer:
    """No uid stands in for the signature, not even root's. A failure goes on the record."""
    statement = signing.statement(gate.store.id, nonce, envelope.request)
    known = next((k for k in gate.store.principals.ever() if k.fingerprint == envelope.key), None)
    if envelope.key is None:
        cause = "it was not signed by the owner's key"
    elif known is None:
        cause = "it was signed by a key that this ward does not trust"
    elif known.removed is not None:
        cause = "it was signed by a key that has been removed from this ward"
    elif not signing.is_signed(known.key, envelope.signature, statement):
        cause = "its signature is not for this request, on this ward, now"
    else:
        proof = {
            "key": envelope.key,
            "statement": statement.decode(),
            "signature": base64.b64encode(envelope.signature).decode(),
        }
        return replace(caller, name=PRINCIPAL, authorization=proof)
    proposal = gate.store.proposals.get(getattr(command, "id", 0))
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
