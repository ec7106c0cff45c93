"""Reading what happened: dispositions, the audit trail, a task's events, and the inspector."""

from wardfs.mesh import canonical, methods, results
from wardfs.mesh.coordinator import submissions, tasks
from wardfs.mesh.coordinator.call import Call
from wardfs.mesh.coordinator.messages import PAGE
from wardfs.mesh.coordinator.stored import Message, event_fields
from wardfs.mesh.errors import MeshError, require
from wardfs.mesh.models import TaskRef
from wardfs.mesh.models.base import SPEC, stamp

_FIRST_OF = "SELECT * FROM (SELECT * FROM events WHERE {} = ?1 AND cursor > ?2 ORDER BY 1 LIMIT ?3)"


def disposition(call: Call, asked: methods.GetDisposition) -> results.State:
    message = Message.named(call, asked)
    require(message.is_callers, "disposition_not_authorized")
    return message.state


def audit(call: Call, asked: methods.ListAudit) -> list[results.Event]:
    message = Message.named(call, asked)
    require(message.is_callers, "audit_not_authorized")
    return [results.Event(**event_fields(row)) for row in message.events()]


def wait(call: Call, asked: methods.Wait) -> results.Events:
    call.must_be(asked.task)
    tasks.registered(call, asked.task)
    after = asked.after_cursor or 0
    rows = call.db.rows(
        f"SELECT e.*, m.id AS message_id FROM ({_FIRST_OF.format('sender')} UNION "
        f"{_FIRST_OF.format('target')}) e JOIN messages m ON m.seq = e.message "
        "ORDER BY cursor LIMIT ?3",
        *(asked.task.incarnation_id, after, asked.limit or PAGE),
    )
    events = [
        results.TaskEvent(
            **event_fields(row),
            cursor=row["cursor"],
            sender_incarnation_id=row["sender"],
            message_id=row["message_id"],
        )
        for row in rows
    ]
    cursor = events[-1].cursor if events else after
    return results.Events(events=events, next_cursor=cursor, timed_out=not events)


def inspect(call: Call, asked: methods.Inspect) -> results.Snapshot:
    message = Message.lookup(call, asked.sender_incarnation_id, asked.message_id)
    if message is None or not _may_inspect(call, message):
        raise MeshError("inspection_not_authorized")
    envelope, row = message.envelope, message.row
    if why := _why_hidden(call, message):
        content = results.Content(state="redacted", reason=why)
        evidence = results.EvidenceView(state="redacted", count=row["evidence_count"], reason=why)
    else:
        content = results.Content(state="visible", reason=envelope.reason, value=envelope.content)
        evidence = results.EvidenceView(state="visible", refs=envelope.evidence_refs or [])
    return results.Snapshot(
        spec_version=SPEC,
        message_id=envelope.message_id,
        provenance=provenance(message),
        content=content,
        evidence=evidence,
        lifecycle=results.Lifecycle(
            created_at=envelope.created_at,
            expires_at=envelope.expires_at,
            expired=message.is_expired,
            content_purged_at=None if row["purged"] is None else stamp(row["purged"]),
        ),
        disposition=message.state,
        adapter_submission=_submission(message),
        events=[
            results.EventView(**event_fields(each), cursor=each["cursor"])
            for each in message.events()
        ],
    )


def provenance(message: Message) -> results.Provenance:
    envelope, sender = message.envelope, message.envelope.sender
    return results.Provenance(
        authorship=f"{'peer' if sender.actor_type == 'agent' else sender.actor_type}-authored",
        actor=results.Actor(actor_type=sender.actor_type, actor_id=sender.actor_id),
        source=TaskRef(
            task_id=sender.task_id, incarnation_id=sender.incarnation_id, harness=sender.harness
        ),
        target=envelope.target,
        relationship_id=envelope.relationship_id,
        intent=envelope.intent,
        claim_status=message.row["claim_status"],
    )


def _may_inspect(call: Call, message: Message) -> bool:
    ends = (message.envelope.sender, message.envelope.target)
    return message.is_callers or any(call.governs(tasks.lookup(call, e)["owner"]) for e in ends)


def _why_hidden(call: Call, message: Message) -> str | None:
    if message.row["purged"] is not None:
        return "purged"
    if message.is_expired:
        return "expired"
    if call.is_policy:
        return "metadata-only-policy-view"
    return None if message.is_authorized else "authorization-no-longer-current"


def _submission(message: Message) -> results.SubmissionView | None:
    if (row := message.submission) is None:
        return None
    record = submissions.record_of(row)
    key = canonical.digest(record.adapter_idempotency_key)
    return results.SubmissionView(**dict(record), adapter_idempotency_key_digest=key)
