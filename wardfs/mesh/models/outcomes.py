"""What became of a message, and the evidence for it."""

from typing import Annotated, Literal

from pydantic import Field

from wardfs.mesh import states
from wardfs.mesh.models.base import (
    ActorRef,
    AdapterKey,
    AnyEvidence,
    AttestationId,
    AuthenticationId,
    Count,
    DecisionId,
    Detail,
    Digest,
    DispositionId,
    EventId,
    Evidence,
    Freshness,
    IncarnationId,
    InterruptionId,
    Line,
    MessageId,
    Model,
    Name,
    Paragraph,
    RelationshipId,
    Spec,
    SubmissionId,
    TaskRef,
    Time,
    sized,
)

Algorithm = Literal["ed25519", "ecdsa-p256-sha256"]
Resolution = Literal["confirmed-submitted", "confirmed-not-submitted", "manual-required"]
SubmissionState = Literal[
    "prepared",
    "outcome-unknown",
    "receipt-recorded",
    "confirmed-not-submitted",
    "manual-reconciliation",
]
TargetState = Literal[
    "requested", "cancelled", "not-cancellable", "not-running", "failed", "stale", "denied"
]
TargetReason = Literal[
    "accepted",
    "policy-denied",
    "stale-incarnation",
    "stale-run",
    "stale-objective",
    "adapter-failed",
    "other",
]

_RESOLVED = {
    "confirmed-not-submitted": "confirmed-not-submitted",
    "manual-reconciliation": "manual-required",
}
_TARGET_REASONS = {
    "cancelled": ("accepted",),
    "denied": ("policy-denied",),
    "stale": states.REASONS["stale"],
    "failed": ("adapter-failed", "other"),
}


class Verifier(Model):
    actor_type: Literal["user", "service", "policy"]
    actor_id: Name
    authentication_id: AuthenticationId
    trust_domain: Line


class Claim(Model):
    message_id: MessageId
    sender_incarnation_id: IncarnationId
    receiver: TaskRef
    claim_type: Literal[
        "external-effect", "interruption-target-state", "artifact-state", "resource-state"
    ]
    claim_digest: Digest


class TrustPolicy(Model):
    policy_id: Line
    decision_id: DecisionId
    decision: Literal["trusted", "rejected"]
    decided_at: Time


class Proof(Model):
    algorithm: Algorithm
    key_id: Line
    signature: Annotated[str, Field(pattern="^[A-Za-z0-9_-]{43,512}$")]


class Attestation(Model):
    spec_version: Spec
    attestation_id: AttestationId
    verifier: Verifier
    subject: Claim
    method: Literal[
        "direct-resource-query",
        "provider-signed-receipt",
        "independent-reproduction",
        "operator-review",
    ]
    evidence_digest: Digest
    verified_at: Time
    trust_policy: TrustPolicy
    signed_payload_digest: Digest
    proof: Proof


class TrustAnchor(Model):
    key_id: Line
    algorithm: Algorithm
    actor_id: Name
    trust_domain: Line
    policy_id: Line
    public_key_pem: str


class Delivered(Model):
    state: states.Delivery
    observed_at: Time
    failure_reason: Paragraph | None = None

    def _flaw(self) -> str | None:
        lacks = self.state == "failed" and not self.failure_reason
        return "failed needs failureReason" if lacks else None


class Decided(Model):
    state: states.Decision
    decided_at: Time | None = None
    decided_by: ActorRef | None = None
    reason_code: states.Reason | None = None
    detail: Detail | None = None

    def _flaw(self) -> str | None:
        if self.state == "pending":
            return "pending has only its state" if len(self.dump()) > 1 else None
        if not (self.decided_at and self.decided_by):
            return f"{self.state} needs decidedAt and decidedBy"
        if self.reason_code not in (fitting := states.REASONS[self.state]):
            return f"{self.state} needs the reasonCode {' or '.join(fitting)}"
        return None


class Observed(Model):
    state: states.Outcome
    observed_at: Time | None = None
    evidence_refs: Evidence | None = None
    verification_attestations: Annotated[list[Attestation], sized(16)] | None = None
    detail: Detail | None = None

    def _flaw(self) -> str | None:
        attestations = self.verification_attestations or []
        if self.state != "not-observed" and not self.observed_at:
            return f"{self.state} needs observedAt"
        if self.state == "externally-verified" and not (self.evidence_refs and attestations):
            return "externally-verified needs evidenceRefs and verificationAttestations"
        if any(each.trust_policy.decision != "trusted" for each in attestations):
            return "each attestation must be trusted"
        return None


class Disposition(Model):
    """The schema's form. The methods answer with a flat one."""

    spec_version: Spec
    disposition_id: DispositionId
    message_id: MessageId
    receiver: TaskRef
    revision: Count
    delivery: Delivered
    decision: Decided
    outcome: Observed
    updated_at: Time

    def _flaw(self) -> str | None:
        delivery, outcome = self.delivery.state, self.outcome.state
        was_accepted = self.decision.state in ("accepted", "revoked")
        if delivery in ("context-admitted", "adapter-submitted") and not was_accepted:
            return f"{delivery} needs the decision accepted"
        if outcome not in ("not-observed", "failed") and delivery != "adapter-submitted":
            return f"{outcome} needs the delivery adapter-submitted"
        return None


class Subject(Model):
    message_id: MessageId | None = None
    relationship_id: RelationshipId | None = None

    def _flaw(self) -> str | None:
        return None if self.dump() else "it needs messageId or relationshipId"


class AuditEvent(Model):
    """The schema's form. `audit.list` answers with another."""

    spec_version: Spec
    event_id: EventId
    event_type: Literal[
        "message-submitted",
        "message-durably-received",
        "receiver-notified",
        "checkpoint-offered",
        "context-admitted",
        "adapter-submitted",
        "receiver-decided",
        "outcome-observed",
        "message-failed",
        "message-expired",
        "relationship-granted",
        "relationship-revoked",
    ]
    actor: ActorRef
    subject: Subject
    revision: Count
    reason_code: states.Reason | None = None
    evidence_refs: AnyEvidence | None = None
    previous_event_hash: Digest | None = None
    occurred_at: Time


class Receipt(Model):
    adapter_operation_id: Line
    accepted_at: Time
    evidence_refs: Evidence | None = None


class Reconciliation(Model):
    resolution: Resolution
    reconciled_at: Time
    reconciled_by: ActorRef
    evidence_refs: Evidence | None = None


class Submission(Model):
    spec_version: Spec
    submission_id: SubmissionId
    message_id: MessageId
    sender_incarnation_id: IncarnationId
    receiver: TaskRef
    envelope_digest: Digest
    adapter_ref_digest: Digest
    adapter_idempotency_key: AdapterKey
    expected_disposition_revision: Count
    state: SubmissionState
    prepared_at: Time
    attempt_started_at: Time | None = None
    receipt: Receipt | None = None
    reconciliation: Reconciliation | None = None
    updated_at: Time

    def _flaw(self) -> str | None:
        if self.state != "prepared" and not self.attempt_started_at:
            return f"{self.state} needs attemptStartedAt"
        if self.state == "receipt-recorded" and not self.receipt:
            return "receipt-recorded needs a receipt"
        wanted = _RESOLVED.get(self.state)
        if wanted and not (self.reconciliation and self.reconciliation.resolution == wanted):
            return f"{self.state} needs a reconciliation that says {wanted}"
        return None


class TargetResult(Model):
    target_id: Line
    state: TargetState
    observed_at: Time
    reason_code: TargetReason | None = None
    detail: Detail | None = None

    def _flaw(self) -> str | None:
        fitting = _TARGET_REASONS.get(self.state)
        if fitting and self.reason_code not in fitting:
            return f"{self.state} needs the reasonCode {' or '.join(fitting)}"
        return None


class TargetSet(Model):
    enumeration: Literal["complete", "partial", "unavailable"]
    targets: Annotated[list[TargetResult], Field(max_length=256, fail_fast=True)]
    detail: Detail | None = None

    def _flaw(self) -> str | None:
        lists = self.enumeration == "unavailable" and self.targets
        return "unavailable lists no targets" if lists else None


class Results(Model):
    model_turn: TargetResult
    tool_calls: TargetSet
    subprocesses: TargetSet


class InterruptionResult(Model):
    spec_version: Spec
    interruption_id: InterruptionId
    message_id: MessageId
    receiver: TaskRef
    freshness: Freshness | None = None
    requested_at: Time
    results: Results
    updated_at: Time
