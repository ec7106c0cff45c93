"""Handing a message to a harness at most once.

`outcome-unknown` is committed before the harness is called, and only the receiver's own finding
ever ends it.
"""

import json
from typing import Any

from wardfs.mesh import canonical, methods, results
from wardfs.mesh.coordinator import tasks
from wardfs.mesh.coordinator.call import Call
from wardfs.mesh.coordinator.stored import CONFLICT, Message
from wardfs.mesh.errors import require
from wardfs.mesh.models import ActorRef, Receipt, Submission, TaskRef
from wardfs.mesh.models.base import SPEC, new_id
from wardfs.mesh.models.outcomes import Reconciliation

_STATE_CONFLICT = "adapter_submission_state_conflict"


def record_of(row: Any) -> Submission:
    return Submission.model_validate_json(row["body"])


def prepare(call: Call, asked: methods.PrepareSubmission) -> results.Prepared:
    message = Message.received(call, asked)
    known = record_of(row) if (row := message.submission) else None
    if known and known.state not in ("prepared", "confirmed-not-submitted"):
        return results.Prepared(replay=True, submission=known)
    message.must_be_in_force()
    _must_be_ready(message, asked.expected_revision)
    adapter = _adapter(call, message)
    require(adapter, "target_adapter_not_bound")
    is_reused = bool(known and known.state == "prepared")
    record = known if known and is_reused else _new(call, message, adapter)
    is_current = record.expected_disposition_revision == asked.expected_revision
    require(is_current, "adapter_submission_in_flight")
    return results.Prepared(
        replay=is_reused, adapter_ref=adapter, envelope=message.envelope, submission=record
    )


def begin(call: Call, asked: methods.BeginSubmission) -> results.Begun:
    message, record = _own(call, asked.submission_id)
    message.must_be_in_force()
    _must_be_ready(message, asked.expected_revision)
    require(record.expected_disposition_revision == asked.expected_revision, CONFLICT)
    if record.state == "outcome-unknown":
        return results.Begun(replay=True, submission=record)
    adapter = _adapter(call, message)
    require(canonical.digest(adapter) == record.adapter_ref_digest, "adapter_ref_changed")
    require(record.state == "prepared", _STATE_CONFLICT)
    record = _update(call, record, state="outcome-unknown", attempt_started_at=call.time)
    message.log(
        "adapter-attempt-started",
        submissionId=record.submission_id,
        adapterIdempotencyKey=record.adapter_idempotency_key,
    )
    dispatch = results.Dispatch(adapter_ref=adapter, envelope=message.envelope)
    return results.Begun(replay=False, submission=record, dispatch=dispatch)


def record_receipt(call: Call, asked: methods.RecordReceipt) -> results.Settled:
    return _settle(call, asked, asked.receipt)


def reconcile(call: Call, asked: methods.ReconcileSubmission) -> results.Settled:
    finding = asked.reconciliation
    if finding.resolution == "confirmed-submitted" and (receipt := finding.receipt):
        evidence = receipt.evidence_refs or finding.evidence_refs
        return _settle(call, asked, receipt.model_copy(update={"evidence_refs": evidence}))
    message, record = _own(call, asked.submission_id)
    is_open = record.state == "outcome-unknown" and message.revision == asked.expected_revision
    require(is_open, _STATE_CONFLICT)
    found = Reconciliation(
        resolution=finding.resolution,
        reconciled_at=call.time,
        reconciled_by=ActorRef(actor_type="agent", task=record.receiver),
        evidence_refs=finding.evidence_refs,
    )
    is_manual = finding.resolution == "manual-required"
    state = "manual-reconciliation" if is_manual else "confirmed-not-submitted"
    record = _update(call, record, state=state, reconciliation=found)
    message.log(
        "adapter-submission-reconciled",
        submissionId=record.submission_id,
        resolution=finding.resolution,
        evidenceRefs=finding.evidence_refs,
    )
    return results.Settled(replay=False, submission=record)


def get(call: Call, asked: methods.GetSubmission) -> Submission:
    message, record = _find(call, asked.submission_id)
    require(message.is_callers, "adapter_submission_not_authorized")
    return record


def _find(call: Call, id: str) -> tuple[Message, Submission]:
    row = call.db.row("SELECT * FROM submissions WHERE id = ?", id)
    require(row, "adapter_submission_not_found")
    return Message.at(call, row["message"]), record_of(row)


def _own(call: Call, id: str) -> tuple[Message, Submission]:
    message, record = _find(call, id)
    call.must_be(record.receiver)
    return message, record


def _adapter(call: Call, message: Message) -> Any:
    return json.loads(tasks.registered(call, message.envelope.target)["adapter_ref"] or "null")


def _must_be_ready(message: Message, revision: int) -> None:
    is_accepted = message.revision == revision and message.row["decision"] == "accepted"
    require(is_accepted and message.may_move("delivery", "adapter-submitted"), CONFLICT)


def _new(call: Call, message: Message, adapter: object) -> Submission:
    target = message.envelope.target
    record = Submission(
        spec_version=SPEC,
        submission_id=new_id("sub"),
        **message.name,
        receiver=TaskRef(task_id=target.task_id, incarnation_id=target.incarnation_id),
        envelope_digest=message.row["digest"],
        adapter_ref_digest=canonical.digest(adapter),
        adapter_idempotency_key=new_id("adp"),
        expected_disposition_revision=message.revision,
        state="prepared",
        prepared_at=call.time,
        updated_at=call.time,
    )
    said = record.dump()
    call.db.rows(
        "INSERT INTO submissions VALUES (?,?,?,?)",
        *(record.submission_id, message.seq, record.state, canonical.text(said)),
    )
    logged = ("submissionId", "adapterIdempotencyKey", "envelopeDigest", "adapterRefDigest")
    message.log("adapter-submission-prepared", **{name: said[name] for name in logged})
    return record


def _update(call: Call, record: Submission, **fields: object) -> Submission:
    record = record.model_copy(update={**fields, "updated_at": call.time})
    call.db.rows(
        "UPDATE submissions SET state = ?, body = ? WHERE id = ?",
        *(record.state, canonical.text(record.dump()), record.submission_id),
    )
    return record


def _settle(
    call: Call, asked: methods.RecordReceipt | methods.ReconcileSubmission, receipt: Receipt
) -> results.Settled:
    """What has happened is recorded, whatever has become of the grant or the time."""
    message, record = _own(call, asked.submission_id)
    if record.receipt:
        require(record.receipt.dump() == receipt.dump(), "adapter_receipt_conflict")
        return results.Settled(replay=True, submission=record, disposition=message.state)
    _must_be_ready(message, asked.expected_revision)
    require(record.state == "outcome-unknown", _STATE_CONFLICT)
    record = _update(call, record, state="receipt-recorded", receipt=receipt)
    message.move(delivery="adapter-submitted")
    message.log(
        "adapter-receipt-recorded",
        submissionId=record.submission_id,
        adapterOperationId=receipt.adapter_operation_id,
    )
    return results.Settled(replay=False, submission=record, disposition=message.state)
