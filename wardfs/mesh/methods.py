"""The JSON-RPC methods: one class for the params of each, which also names what it answers.

A `Command` changes something. Its idempotency key travels beside these fields.
"""

from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

from pydantic import Field

from wardfs.mesh import results, states
from wardfs.mesh.models import (
    Envelope,
    Grant,
    GrantDraft,
    Model,
    Proposal,
    Receipt,
    Runtime,
    Submission,
    Summary,
    TaskInput,
    TaskRef,
)
from wardfs.mesh.models.base import (
    INTEGRAL,
    Count,
    DecisionId,
    Digest,
    Evidence,
    GrantId,
    IncarnationId,
    MessageId,
    Paragraph,
    ProposalId,
    RelationshipId,
    SubmissionId,
    Time,
)
from wardfs.mesh.models.identity import AdapterRef
from wardfs.mesh.models.outcomes import Resolution

R = TypeVar("R")
_Page = Annotated[int, Field(ge=1, le=100), INTEGRAL]
_Batch = Annotated[int, Field(ge=1, le=1000), INTEGRAL]


class Request(Model, Generic[R]):
    method: ClassVar[str]

    @classmethod
    def result_type(cls) -> Any:
        return cls.__mro__[1].__pydantic_generic_metadata__["args"][0]  # type: ignore[attr-defined]


class Command(Request[R], Generic[R]):
    pass


class OfMessage(Model):
    sender_incarnation_id: IncarnationId
    message_id: MessageId


class GrantDecision(Model):
    decision_id: DecisionId
    proposal_id: ProposalId | None = None


class Finding(Model):
    """What the receiver found out about a submission whose outcome was unknown."""

    resolution: Resolution
    evidence_refs: Evidence
    receipt: Receipt | None = None

    def _flaw(self) -> str | None:
        lacks = self.resolution == "confirmed-submitted" and not self.receipt
        return "confirmed-submitted needs a receipt" if lacks else None


class Register(Command[results.Registered]):
    method = "tasks.register"
    task: TaskInput


class GetTask(Request[results.Task]):
    method = "tasks.get"
    task: TaskRef


class Attach(Command[results.Task]):
    method = "tasks.attach"
    task: TaskRef
    adapter_ref: AdapterRef
    expected_revision: Count


class UpdateRuntime(Command[results.Task]):
    method = "tasks.updateRuntime"
    task: TaskRef
    runtime: Runtime
    expected_revision: Count


class RotateIncarnation(Command[results.Rotated]):
    method = "tasks.rotateIncarnation"
    previous: TaskRef
    next: TaskInput
    expected_revision: Count


class PublishSummary(Command[Summary]):
    method = "tasks.publishSummary"
    summary: Summary
    expected_previous_version: Count | None


class GetSummary(Request[Summary]):
    method = "tasks.getSummary"
    task: TaskRef
    relationship_id: RelationshipId


class Wait(Request[results.Events]):
    method = "tasks.wait"
    task: TaskRef
    after_cursor: Count | None = None
    limit: _Page | None = None


class Propose(Command[results.Proposed]):
    method = "relationships.propose"
    proposal: Proposal


class IssueGrant(Command[Grant]):
    method = "relationships.grant"
    grant: GrantDraft
    decision: GrantDecision


class Revoke(Command[results.Revoked]):
    method = "relationships.revoke"
    grant_id: GrantId
    expected_grant_version: Count


class Send(Command[results.Sent]):
    method = "messages.send"
    envelope: Envelope


class Respond(Command[results.State], OfMessage):
    method = "messages.respond"
    decision: states.Answer
    reason_code: states.Reason | None = None
    expected_revision: Count


class FailDelivery(Command[results.State], OfMessage):
    method = "messages.failDelivery"
    expected_revision: Count
    failure_reason: Paragraph


class GetDisposition(Request[results.State], OfMessage):
    method = "messages.getDisposition"


class ListPending(Request[results.Mailbox]):
    method = "mailbox.listPending"
    receiver: TaskRef
    after_cursor: Count | None = None
    limit: _Page | None = None


class Claim(Command[results.Claimed], OfMessage):
    method = "mailbox.claim"
    expected_revision: Count


class Ack(Command[results.State], OfMessage):
    method = "mailbox.ack"
    claim_token: Digest
    decision: Literal["accepted", "rejected", "deferred"]
    expected_revision: Count


class PrepareSubmission(Command[results.Prepared], OfMessage):
    method = "adapter.prepareSubmission"
    expected_revision: Count


class BeginSubmission(Command[results.Begun]):
    method = "adapter.beginSubmission"
    submission_id: SubmissionId
    expected_revision: Count


class RecordReceipt(Command[results.Settled]):
    method = "adapter.recordReceipt"
    submission_id: SubmissionId
    expected_revision: Count
    receipt: Receipt


class ReconcileSubmission(Command[results.Settled]):
    method = "adapter.reconcileSubmission"
    submission_id: SubmissionId
    expected_revision: Count
    reconciliation: Finding


class GetSubmission(Request[Submission]):
    method = "adapter.getSubmission"
    submission_id: SubmissionId


class ExpireDue(Command[results.Expired]):
    method = "maintenance.expireDue"
    limit: _Batch | None = None


class PurgeContent(Command[results.Purged]):
    method = "maintenance.purgeContent"
    before: Time
    limit: _Batch | None = None


class ListAudit(Request[list[results.Event]], OfMessage):
    method = "audit.list"


class Inspect(Request[results.Snapshot], OfMessage):
    method = "inspector.snapshot"
