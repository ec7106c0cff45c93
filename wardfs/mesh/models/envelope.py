"""A message."""

from typing import Annotated, Literal

from pydantic import Field

from wardfs.mesh.models.base import (
    INTEGRAL,
    AnyEvidence,
    Freshness,
    Incarnation,
    MessageId,
    Model,
    Name,
    Paragraph,
    RelationshipId,
    Spec,
    TaskRef,
    Time,
    sized,
)
from wardfs.mesh.states import MODES, STATE_CHANGING, Intent, Mode

MessageType = Literal[
    "observation", "question", "suggestion", "result", "state-update", "action-request"
]


class Sender(Incarnation):
    actor_type: Literal["user", "agent", "service", "policy"]
    actor_id: Name | None = None
    harness: Name

    def _flaw(self) -> str | None:
        if (self.actor_id is None) == (self.actor_type in ("user", "policy")):
            return "actorId is there for a user or a policy, and for nobody else"
        return None


class Causality(Model):
    trace_id: Name | None = None
    parent_message_id: MessageId | None = None
    hop_count: Annotated[int, Field(ge=0, le=32), INTEGRAL] | None = None


class Requested(Model):
    requested_mode: Mode
    requires_disposition: bool


class Envelope(Model):
    spec_version: Spec
    message_id: MessageId
    message_type: MessageType
    intent: Intent
    claim_status: Literal["unverified", "sender-asserted", "evidence-referenced"]
    sender: Sender
    target: TaskRef
    relationship_id: RelationshipId
    content: Annotated[str, sized(20_000)]
    reason: Paragraph
    evidence_refs: AnyEvidence | None = None
    freshness: Freshness | None = None
    causality: Causality | None = None
    delivery: Requested
    created_at: Time
    expires_at: Time

    def _flaw(self) -> str | None:
        if self.intent in STATE_CHANGING and self.freshness is None:
            return f"{self.intent} needs freshness"
        if self.claim_status == "evidence-referenced" and not self.evidence_refs:
            return "evidence-referenced needs evidenceRefs"
        if self.delivery.requested_mode not in MODES[self.intent]:
            return f"{self.intent} needs the delivery mode {' or '.join(MODES[self.intent])}"
        return None
