"""Expiry, and the removal of old content. Ids, digests, states and revisions stay."""

import json

from wardfs.mesh import canonical, methods, results, states
from wardfs.mesh.coordinator.call import Call
from wardfs.mesh.coordinator.stored import Message
from wardfs.mesh.errors import require
from wardfs.mesh.models import TaskRef
from wardfs.mesh.models.base import milliseconds, stamp

MARKER = "Content purged by the ThreadMesh retention policy."

_BATCH = 100
_YEAR_ONE = milliseconds("0001-01-01T00:00:00Z")  # the first time that Python can spell
_REDACTED = canonical.text({"redacted": True, "reason": "retention-policy"})
_UNSETTLED = (
    "SELECT message FROM submissions WHERE state IN ('outcome-unknown', 'manual-reconciliation')"
)
_WITH_CONTENT = (
    "'messages.send', 'relationships.propose', 'tasks.publishSummary', 'tasks.register', "
    "'tasks.attach', 'tasks.rotateIncarnation'"
)


def expire_due(call: Call, asked: methods.ExpireDue) -> results.Expired:
    call.control_plane()
    limit = asked.limit or _BATCH
    rows = call.db.rows(
        "SELECT * FROM messages WHERE expires <= ?1 "
        "AND delivery NOT IN ('adapter-submitted', 'failed', 'expired') "
        "AND seq NOT IN (SELECT message FROM submissions WHERE state = 'outcome-unknown') "
        "AND (?2 OR 2 = (SELECT sum((incarnation = sender) + (incarnation = target)) FROM tasks "
        "WHERE incarnation IN (sender, target) AND owner = ?3)) ORDER BY seq LIMIT ?4",
        *(call.now, call.is_policy, call.owner, limit + 1),
    )
    due = [Message(call, row) for row in rows[:limit]]
    for message in due:
        expire(call, message)
    return results.Expired(
        expired_at=call.time,
        expired=[results.MessageRef(**each.name, revision=each.revision) for each in due],
        has_more=len(rows) > limit,
    )


def expire(call: Call, message: Message) -> None:
    before = message.state
    if before.decision in states.UNDECIDED:
        message.move(delivery="expired", decision="expired", reason_code="expired")
    else:
        message.move(delivery="expired")
    message.log(
        "message-expired",
        expiredAt=call.time,
        previousDelivery=before.delivery,
        previousDecision=before.decision,
    )


def purge(call: Call, asked: methods.PurgeContent) -> results.Purged:
    require(call.is_policy, "policy_authority_required")
    cutoff, limit = milliseconds(asked.before), asked.limit or _BATCH
    require(_YEAR_ONE <= cutoff <= call.now, "retention_cutoff_invalid")
    return results.Purged(
        purged_at=call.time,
        retention_cutoff=stamp(cutoff),
        messages=_messages(call, cutoff, limit),
        proposal_ids=_proposals(call, cutoff, limit),
        summary_ids=_summaries(call, cutoff, limit),
        adapter_refs=_adapter_refs(call, cutoff, limit),
        admission_claim_refs=[],
        replay_records_deleted=_replays(call, cutoff, limit),
    )


def _messages(call: Call, cutoff: int, limit: int) -> list[results.MessageRef]:
    rows = call.db.rows(
        "SELECT * FROM messages WHERE expires <= ? AND purged IS NULL "
        f"AND seq NOT IN ({_UNSETTLED}) ORDER BY seq LIMIT ?",
        *(cutoff, limit),
    )
    old = [Message(call, row) for row in rows]
    for message in old:
        said = json.loads(message.row["body"]) | {"content": MARKER, "reason": MARKER}
        said.pop("evidenceRefs", None)
        if said["claimStatus"] == "evidence-referenced":
            said["claimStatus"] = "unverified"
        claim = dict.fromkeys(("claim_state", "claim_token", "claim_revision", "claim_expires"))
        message.set(body=canonical.text(said), purged=call.now, **claim)
        call.db.rows("UPDATE events SET detail = ? WHERE message = ?", _REDACTED, message.seq)
        message.log("content-purged", retentionCutoff=stamp(cutoff))
    # The answers to these hold the envelope too, though the protocol does not list them.
    call.db.rows(
        "DELETE FROM replays WHERE method IN ('adapter.prepareSubmission', "
        "'adapter.beginSubmission') AND json_extract(result, '$.submission.submissionId') IN "
        "(SELECT id FROM submissions WHERE message IN (SELECT value FROM json_each(?)))",
        json.dumps([each.seq for each in old]),
    )
    return [results.MessageRef(**each.name) for each in old]


def _proposals(call: Call, cutoff: int, limit: int) -> list[str]:
    rows = call.db.rows(
        "UPDATE proposals SET body = json_set(body, '$.reason', ?), purged = ? WHERE id IN "
        "(SELECT id FROM proposals WHERE expires <= ? AND purged IS NULL ORDER BY rowid LIMIT ?) "
        "RETURNING id",
        *(MARKER, call.now, cutoff, limit),
    )
    return [row["id"] for row in rows]


def _summaries(call: Call, cutoff: int, limit: int) -> list[str]:
    rows = call.db.rows(
        "UPDATE summaries SET purged = ?1, "
        "body = json_remove(body, '$.objective', '$.blockerHint', '$.dependencyHints') "
        "WHERE rowid IN (SELECT s.rowid FROM summaries s JOIN grants g ON g.id = s.grant_id "
        "JOIN tasks t ON t.incarnation = s.task WHERE s.purged IS NULL AND s.updated <= ?2 "
        "AND (g.revoked <= ?2 OR g.expires <= ?2 OR t.retired <= ?2) ORDER BY s.updated LIMIT ?3) "
        "RETURNING json_extract(body, '$.summaryId')",
        *(call.now, cutoff, limit),
    )
    return [row[0] for row in rows]


def _adapter_refs(call: Call, cutoff: int, limit: int) -> list[TaskRef]:
    rows = call.db.rows(
        "UPDATE tasks SET adapter_ref = NULL WHERE incarnation IN (SELECT incarnation FROM tasks "
        "WHERE retired <= ? AND adapter_ref IS NOT NULL AND incarnation NOT IN "
        f"(SELECT target FROM messages WHERE seq IN ({_UNSETTLED})) ORDER BY retired LIMIT ?) "
        "RETURNING name, incarnation",
        *(cutoff, limit),
    )
    return [TaskRef(task_id=name, incarnation_id=incarnation) for name, incarnation in rows]


def _replays(call: Call, cutoff: int, limit: int) -> int:
    query = (
        "DELETE FROM replays WHERE rowid IN (SELECT rowid FROM replays WHERE time <= ? "
        f"AND method IN ({_WITH_CONTENT}) ORDER BY rowid LIMIT ?) RETURNING 1"
    )
    return len(call.db.rows(query, cutoff, limit))
