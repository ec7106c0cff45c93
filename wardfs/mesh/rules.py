"""What makes an object valid beyond its schema. No rule looks at the clock."""

import base64
from collections.abc import Iterator

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from wardfs.errors import BadInput
from wardfs.mesh import canonical
from wardfs.mesh.errors import MeshError
from wardfs.mesh.models import (
    Attestation,
    Disposition,
    Envelope,
    Grant,
    Model,
    Proposal,
    Summary,
    TrustAnchor,
)
from wardfs.mesh.models.base import milliseconds
from wardfs.mesh.models.relationships import grant_digest


def breach(thing: Model, anchor: TrustAnchor | None = None) -> str | None:
    return next(_breaches(thing, anchor), None)


def enforce(thing: Model, error: str, anchor: TrustAnchor | None = None) -> None:
    if found := breach(thing, anchor):
        raise MeshError(error, f"It is not valid: {found}.")


def _breaches(thing: Model, anchor: TrustAnchor | None) -> Iterator[str]:
    if (
        isinstance(thing, Envelope | Grant | Proposal)
        and thing.expires_at
        and milliseconds(thing.created_at) >= milliseconds(thing.expires_at)
    ):
        yield "createdAt must be before expiresAt"
    match thing:
        case Grant():
            if thing.authorization.decided_at != thing.created_at:
                yield "authorization.decidedAt must be the same text as createdAt"
            if thing.revoked_at and milliseconds(thing.created_at) > milliseconds(thing.revoked_at):
                yield "createdAt must not be after revokedAt"
            if grant_digest(thing.dump()) != thing.authorization.integrity.digest:
                yield "its integrity digest is not that of its content"
        case Summary():
            named = thing.audience.relationship_ids
            if named and thing.projection.relationship_id not in named:
                yield "its audience must include the relationship of its projection"
        case Proposal() if not thing.proposed_by.task.is_same(thing.source):
            yield "it must be proposed by its source"
        case Attestation():
            yield from _of_attestation(thing, anchor)
        case Disposition() if thing.outcome.state == "externally-verified":
            for each in thing.outcome.verification_attestations or ():
                yield from _of_attestation(each, anchor)
                about = each.subject
                if about.message_id != thing.message_id or not about.receiver.is_same(
                    thing.receiver
                ):
                    yield f"{each.attestation_id} is about another message or receiver"


def _of_attestation(said: Attestation, anchor: TrustAnchor | None) -> Iterator[str]:
    payload = {k: v for k, v in said.dump().items() if k not in ("signedPayloadDigest", "proof")}
    if canonical.digest(payload) != said.signed_payload_digest:
        yield "signedPayloadDigest is not that of the attestation's content"
    if said.trust_policy.decision != "trusted":
        return
    if anchor is None:
        yield "an attestation is marked trusted, and needs --trust-anchor to be checked"
        return
    for name, claimed, trusted in (
        ("keyId", said.proof.key_id, anchor.key_id),
        ("algorithm", said.proof.algorithm, anchor.algorithm),
        ("actorId", said.verifier.actor_id, anchor.actor_id),
        ("trustDomain", said.verifier.trust_domain, anchor.trust_domain),
        ("policyId", said.trust_policy.policy_id, anchor.policy_id),
    ):
        if claimed != trusted:
            yield f"the attestation's {name} is not the trust anchor's"
    if not _is_signed(said, anchor):
        yield "the attestation was not signed by the trust anchor's key"


def _is_signed(said: Attestation, anchor: TrustAnchor) -> bool:
    try:
        key = load_pem_public_key(anchor.public_key_pem.encode())
    except (ValueError, UnsupportedAlgorithm) as error:
        raise BadInput("The trust anchor's publicKeyPem is not a public key in PEM.") from error
    signed, is_p256 = said.signed_payload_digest.encode(), anchor.algorithm != "ed25519"
    try:
        signature = base64.urlsafe_b64decode(said.proof.signature + "==")
        if isinstance(key, ed25519.Ed25519PublicKey) and not is_p256:
            key.verify(signature, signed)
        elif isinstance(key, ec.EllipticCurvePublicKey) and is_p256:
            key.verify(signature, signed, ec.ECDSA(hashes.SHA256()))
            return isinstance(key.curve, ec.SECP256R1)
        else:
            return False
    except (InvalidSignature, ValueError):
        return False
    return True
