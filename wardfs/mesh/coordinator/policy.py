"""Whether a grant lets a message through, now. The sender is never told why not."""

import json
from functools import lru_cache
from typing import Any

from wardfs.mesh.coordinator.call import Call
from wardfs.mesh.models import Envelope, Freshness, Grant
from wardfs.mesh.states import STATE_CHANGING, Reason


@lru_cache(256)
def terms(body: str) -> Grant:
    return Grant.read(json.loads(body))


def current(call: Call, source: str, target: str, relationship: str) -> Any:
    """A grant's highest version, even if it has ended: an older one never comes back into force."""
    return call.db.row(
        "SELECT * FROM grants WHERE source = ? AND target = ? AND relationship = ? "
        "ORDER BY version DESC LIMIT 1",
        *(source, target, relationship),
    )


def has_expired(call: Call, row: Any) -> bool:
    return row["expires"] is not None and row["expires"] <= call.now


def staleness(expected: Freshness | None, runtime: dict[str, Any]) -> Reason | None:
    if expected is None:
        return "stale-run"
    if expected.expected_objective_version not in (None, runtime.get("objectiveVersion")):
        return "stale-objective"
    is_run = expected.expected_run_id in (None, runtime.get("runId"))
    is_checkpoint = expected.expected_checkpoint in (None, runtime.get("checkpoint"))
    return None if is_run and is_checkpoint else "stale-run"


def permitting(call: Call, envelope: Envelope) -> Grant | None:
    source, target = envelope.sender, envelope.target
    row = call.db.row(
        "SELECT body, expires, revoked, t.runtime FROM grants "
        "JOIN tasks s ON s.incarnation = source AND s.name = ? AND s.retired IS NULL "
        "JOIN tasks t ON t.incarnation = target AND t.name = ? AND t.retired IS NULL "
        "WHERE source = ? AND target = ? AND relationship = ? ORDER BY version DESC LIMIT 1",
        *(source.task_id, target.task_id, source.incarnation_id, target.incarnation_id),
        envelope.relationship_id,
    )
    if not row or row["revoked"] is not None or has_expired(call, row):
        return None
    grant, intent = terms(row["body"]), envelope.intent
    if intent in STATE_CHANGING and staleness(envelope.freshness, json.loads(row["runtime"])):
        return None
    # Only a supervisor's or a parent's grant can list a state-changing intent: `Grant` holds that.
    has_mode = envelope.delivery.requested_mode in grant.allowed_delivery_modes
    return grant if has_mode and intent in grant.allowed_intents else None
