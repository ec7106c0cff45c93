"""The limited view of a task that a grant's source may read."""

from wardfs.mesh import canonical, methods, rules
from wardfs.mesh.coordinator import policy, tasks
from wardfs.mesh.coordinator.call import Call
from wardfs.mesh.errors import MeshError, require
from wardfs.mesh.models import Grant, Summary, TaskRef
from wardfs.mesh.models.base import milliseconds


def publish(call: Call, asked: methods.PublishSummary) -> Summary:
    new = asked.summary
    rules.enforce(new, "task_summary_invalid")
    tasks.managed(call, new.task)
    grant = _projecting(call, new)
    old = _stored(call, new.task, grant.relationship_id)
    require(asked.expected_previous_version == (old and old.summary_version), "revision_conflict")
    if old:
        follows = new.summary_id == old.summary_id and new.summary_version > old.summary_version
        require(follows, "revision_conflict")
    call.db.rows(
        "REPLACE INTO summaries VALUES (?,?,?,?,?,NULL)",
        *(new.task.incarnation_id, grant.relationship_id, grant.grant_id),
        *(canonical.text(new.dump()), milliseconds(new.updated_at)),
    )
    return new


def get(call: Call, asked: methods.GetSummary) -> Summary:
    if (summary := _stored(call, asked.task, asked.relationship_id)) is None:
        raise MeshError("task_summary_not_found")
    call.must_be(_projecting(call, summary).source)
    return summary


def _stored(call: Call, task: TaskRef, relationship: str) -> Summary | None:
    query = "SELECT body FROM summaries WHERE task = ? AND relationship = ?"
    body = call.db.value(query, task.incarnation_id, relationship)
    found = Summary.model_validate_json(body) if body else None
    return found if found and found.task.is_same(task) else None


def _projecting(call: Call, summary: Summary) -> Grant:
    named = summary.projection
    row = call.db.row(
        "SELECT * FROM grants WHERE id = ? AND version = ? AND relationship = ? "
        "AND revoked IS NULL",
        *(named.grant_id, named.grant_version, named.relationship_id),
    )
    require(row, "grant_not_active")
    grant = policy.terms(row["body"])
    tasks.live(call, grant.source)
    tasks.live(call, grant.target)
    require(not policy.has_expired(call, row), "grant_expired")
    latest = policy.current(call, row["source"], row["target"], row["relationship"])
    require(latest["id"] == row["id"], "grant_version_changed")
    fits = (
        grant.target.is_same(summary.task) and grant.summary_visibility == named.summary_visibility
    )
    require(fits, "task_summary_projection_not_authorized")
    return grant
