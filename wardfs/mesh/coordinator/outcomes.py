"""The outcome of a submitted message. The protocol has no method for it, and none is added."""

from wardfs.mesh import rules
from wardfs.mesh.coordinator.call import Call
from wardfs.mesh.coordinator.stored import Message
from wardfs.mesh.errors import MeshError
from wardfs.mesh.models import Attestation, TrustAnchor

_INVALID = "verification_attestation_invalid"


def observe(message: Message, evidence: list[str]) -> None:
    _reach(message, "effect-observed", evidenceRefs=evidence)


def verify(call: Call, attestation: Attestation, anchor: TrustAnchor) -> Message:
    """Record a verifier's word for the outcome. The principal chooses the anchor."""
    call.control_plane()
    rules.enforce(attestation, _INVALID, anchor)
    if attestation.trust_policy.decision != "trusted":
        raise MeshError(_INVALID, "Its own trust policy has rejected it.")
    about = attestation.subject
    message = Message.lookup(call, about.sender_incarnation_id, about.message_id)
    if message is None or not message.envelope.target.is_same(about.receiver):
        raise MeshError("message_not_found", "No message here has its sender, id and receiver.")
    _reach(message, "externally-verified", attestation=attestation.dump())
    return message


def _reach(message: Message, outcome: str, **detail: object) -> None:
    if message.row["delivery"] != "adapter-submitted":
        raise MeshError("revision_or_state_conflict", "The message has not reached a harness.")
    message.move(outcome=outcome)
    message.log("outcome-observed", outcome=outcome, **detail)
