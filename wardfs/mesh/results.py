"""What the methods answer."""

from typing import Any, Literal

from pydantic import ConfigDict

from wardfs.mesh import states
from wardfs.mesh.models import Envelope, Model, Proposal, Submission, TaskInput, TaskRef
from wardfs.mesh.models.base import Incarnation
from wardfs.mesh.models.identity import TaskState


class Result(Model):
    model_config = ConfigDict(extra="ignore")


class Task(Result, Incarnation):
    model_config = ConfigDict(extra="ignore")

    harness: str
    state: TaskState
    adapter_ref: dict[str, Any] | None
    runtime: dict[str, Any]
    revision: int


class Registered(Result):
    task_id: str
    incarnation_id: str
    harness: str
    state: TaskState | None = None
    adapter_ref: dict[str, Any] | None = None
    runtime: dict[str, Any] | None = None
    revision: int
    replay: bool


class Retired(TaskRef):
    revision: int
    retired_at: str


class Successor(TaskInput):
    revision: int


class Rotated(Result):
    previous: Retired
    current: Successor


class Proposed(Result):
    replay: bool
    proposal: Proposal
    status: Literal["pending", "approved"]


class Revoked(Result):
    grant_id: str
    grant_version: int
    revoked_at: str
    invalidated_messages: int | None = None
    replay: bool


class State(Result):
    """A message's disposition."""

    revision: int
    delivery: states.Delivery
    decision: states.Decision
    decision_reason_code: states.Reason | None = None
    delivery_failure_reason: str | None = None
    outcome: states.Outcome


class Stored(Result):
    envelope: Envelope
    envelope_digest: str


class Sent(Result):
    replay: bool
    envelope_digest: str | None = None
    message: Stored | None = None  # on a replay
    disposition: State


class ClaimState(Result):
    state: Literal["claimed", "acknowledged"]
    expires_at: str


class Pending(Result):
    cursor: int
    envelope: Envelope
    disposition: State
    claim: ClaimState | None


class Mailbox(Result):
    messages: list[Pending]
    next_cursor: int


class Claimed(Result):
    replay: bool
    claim_token: str
    expected_revision: int
    expires_at: str


class Event(Result):
    event_id: str
    event_type: str
    revision: int
    occurred_at: str
    detail: dict[str, Any]
    detail_json: str


class TaskEvent(Event):
    cursor: int
    sender_incarnation_id: str
    message_id: str


class Events(Result):
    events: list[TaskEvent]
    next_cursor: int
    timed_out: bool


class Prepared(Result):
    replay: bool
    adapter_ref: dict[str, Any] | None = None
    envelope: Envelope | None = None
    submission: Submission


class Dispatch(Result):
    adapter_ref: dict[str, Any]
    envelope: Envelope


class Begun(Result):
    replay: bool
    submission: Submission
    dispatch: Dispatch | None = None


class Settled(Result):
    replay: bool
    submission: Submission
    disposition: State | None = None


class MessageRef(Result):
    sender_incarnation_id: str
    message_id: str
    revision: int | None = None


class Expired(Result):
    expired_at: str
    expired: list[MessageRef]
    has_more: bool


class Purged(Result):
    purged_at: str
    retention_cutoff: str
    messages: list[MessageRef]
    proposal_ids: list[str]
    summary_ids: list[str]
    adapter_refs: list[TaskRef]
    admission_claim_refs: list[MessageRef]
    replay_records_deleted: int


class Actor(Result):
    actor_type: str
    actor_id: str | None = None


class Provenance(Result):
    authorship: str
    actor: Actor
    source: TaskRef
    target: TaskRef
    relationship_id: str
    intent: states.Intent
    claim_status: str


class Content(Result):
    state: Literal["visible", "redacted"]
    reason: str  # the sender's, or why it is redacted
    value: str | None = None


class EvidenceView(Result):
    state: Literal["visible", "redacted"]
    refs: list[str] | None = None
    count: int | None = None
    reason: str | None = None


class Lifecycle(Result):
    created_at: str
    expires_at: str
    expired: bool
    content_purged_at: str | None = None


class SubmissionView(Result):
    submission_id: str
    state: str
    envelope_digest: str
    adapter_ref_digest: str
    adapter_idempotency_key_digest: str
    updated_at: str


class EventView(Result):
    cursor: int
    event_type: str
    revision: int
    occurred_at: str


class Snapshot(Result):
    spec_version: str
    message_id: str
    provenance: Provenance
    content: Content
    evidence: EvidenceView
    lifecycle: Lifecycle
    disposition: State
    adapter_submission: SubmissionView | None
    events: list[EventView]
