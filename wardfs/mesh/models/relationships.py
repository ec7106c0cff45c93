"""What one task may do to another, and see of it."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from wardfs.mesh import canonical
from wardfs.mesh.models.base import (
    AuthenticationId,
    Count,
    DecisionId,
    Digest,
    GrantId,
    Line,
    Model,
    Name,
    Paragraph,
    ProposalId,
    RelationshipId,
    Set,
    Some,
    Spec,
    SummaryId,
    TaskRef,
    Time,
    sized,
)
from wardfs.mesh.models.identity import TaskState
from wardfs.mesh.states import IN_CHARGE, STATE_CHANGING, Intent, Mode, mismatch

RelationshipType = Literal["supervisor", "parent", "child", "peer", "dependency", "observer"]
Visible = Literal["state-only", "coordination", "objective-hint"]
Visibility = Literal["none", Visible]


def _not_zero(value: Any) -> Any:
    """Let only a real boolean through: Python takes 0 for False."""
    return value if isinstance(value, bool) else None


class GrantDraft(Model):
    spec_version: Spec
    grant_id: GrantId
    grant_version: Count
    relationship_id: RelationshipId
    relationship_type: RelationshipType
    source: TaskRef
    target: TaskRef
    allowed_intents: Some[Intent]
    allowed_delivery_modes: Some[Mode]
    summary_visibility: Visibility
    structured_gate_responses: Annotated[Literal[False], BeforeValidator(_not_zero)]
    created_at: Time
    expires_at: Time | None = None


class Issuer(Model):
    actor_type: Literal["user", "policy"]
    actor_id: Name


class Integrity(Model):
    algorithm: Literal["sha-256"]
    digest: Digest


class Authorization(Model):
    authority: Literal["owner", "policy"]
    authentication_id: AuthenticationId
    decision_id: DecisionId
    proposal_id: ProposalId | None = None
    decided_at: Time
    principal: Issuer
    integrity: Integrity


class Grant(GrantDraft):
    granted_by: Issuer
    authorization: Authorization
    revoked_at: Time | None = None

    def _flaw(self) -> str | None:
        kind, intents = self.relationship_type, self.allowed_intents
        if kind not in IN_CHARGE and set(intents) & set(STATE_CHANGING):
            return "only a supervisor or a parent may steer or interrupt"
        sees_more = self.summary_visibility not in ("none", "state-only")
        if kind == "observer" and (intents != ["notify"] or sees_more):
            return "an observer may only notify, and see the state"
        return mismatch(intents, self.allowed_delivery_modes)


def grant_digest(grant: dict[str, Any]) -> str:
    terms = {k: v for k, v in grant.items() if k not in ("authorization", "revokedAt")}
    authorization = {k: v for k, v in grant["authorization"].items() if k != "integrity"}
    return canonical.digest({"grant": terms, "authorization": authorization})


class Proposer(Model):
    actor_type: Literal["agent"]
    task: TaskRef


class Proposal(Model):
    """A task's request for a relationship. It is no ward's proposal, and confers nothing."""

    spec_version: Spec
    proposal_id: ProposalId
    source: TaskRef
    target: TaskRef
    relationship_type: RelationshipType
    requested_intents: Some[Intent]
    requested_delivery_modes: Some[Mode]
    requested_summary_visibility: Visibility
    reason: Paragraph
    proposed_by: Proposer
    created_at: Time
    expires_at: Time


class Projection(Model):
    relationship_id: RelationshipId
    grant_id: GrantId
    grant_version: Count
    summary_visibility: Visible


class Objective(Model):
    hint: Line
    version: Count


class Coordination(Model):
    intents: Some[Intent]
    delivery_modes: Some[Mode]

    def _flaw(self) -> str | None:
        return mismatch(self.intents, self.delivery_modes, checked=("notify", "suggest"))


class Audience(Model):
    visibility: Literal["public", "relationship-scoped", "owner-only"]
    relationship_ids: Annotated[Some[RelationshipId], Field(max_length=64)] | None = None

    def _flaw(self) -> str | None:
        if (self.relationship_ids is None) == (self.visibility == "relationship-scoped"):
            return "relationshipIds is there for relationship-scoped, and for nothing else"
        return None


class Summary(Model):
    spec_version: Spec
    summary_id: SummaryId
    summary_version: Count
    task: TaskRef
    projection: Projection
    state: TaskState
    objective: Objective | None = None
    active_run_id: Name | None = None
    blocker_hint: Line | None = None
    dependency_hints: Annotated[Set[Annotated[str, sized(300)]], Field(max_length=16)] | None = None
    coordination: Coordination
    sensitivity: Literal["public-metadata", "relationship-scoped", "restricted"]
    audience: Audience
    updated_at: Time

    def _flaw(self) -> str | None:
        audience, shown = self.audience.visibility, self.projection.summary_visibility
        too_wide = {
            "restricted": ("public", "relationship-scoped"),
            "relationship-scoped": ("public",),
        }
        if audience in too_wide.get(self.sensitivity, ()):
            return f"a {self.sensitivity} summary cannot have a {audience} audience"
        if self.objective and shown != "objective-hint":
            return f"a {shown} projection shows no objective"
        if shown == "state-only" and (self.blocker_hint or self.dependency_hints is not None):
            return "a state-only projection shows no hints"
        return None
