"""Proposals for a relationship, grants, and revocation."""

import json
from typing import Any

from wardfs.mesh import canonical, methods, results, rules
from wardfs.mesh.coordinator import policy, tasks
from wardfs.mesh.coordinator.call import Call
from wardfs.mesh.coordinator.stored import Message
from wardfs.mesh.errors import MeshError, require
from wardfs.mesh.models import Grant
from wardfs.mesh.models.base import milliseconds, problem, stamp
from wardfs.mesh.models.relationships import grant_digest

_AS_PROPOSED = {
    "relationshipType": "relationshipType",
    "source": "source",
    "target": "target",
    "allowedIntents": "requestedIntents",
    "allowedDeliveryModes": "requestedDeliveryModes",
    "summaryVisibility": "requestedSummaryVisibility",
}


def propose(call: Call, asked: methods.Propose) -> results.Proposed:
    proposal, expires = asked.proposal, milliseconds(asked.proposal.expires_at)
    rules.enforce(proposal, "relationship_proposal_invalid")
    call.must_be(proposal.source)
    require(expires > call.now, "relationship_proposal_expired")
    tasks.live(call, proposal.source)
    tasks.live(call, proposal.target)
    said = proposal.dump()
    if known := call.db.row("SELECT * FROM proposals WHERE id = ?", proposal.proposal_id):
        require(known["digest"] == canonical.digest(said), "idempotency_conflict")
        return results.Proposed(replay=True, proposal=proposal, status=known["status"])
    call.db.rows(
        "INSERT INTO proposals VALUES (?,?,?,'pending',?,NULL)",
        *(proposal.proposal_id, canonical.text(said), canonical.digest(said), expires),
    )
    return results.Proposed(replay=False, proposal=proposal, status="pending")


def grant(call: Call, asked: methods.IssueGrant) -> Grant:
    made = _completed(call, asked)
    said = made.dump()
    if asked.decision.proposal_id:
        _approve(call, asked.decision.proposal_id, said)
    if known := call.db.value("SELECT body FROM grants WHERE id = ?", made.grant_id):
        require(known == canonical.text(said), "idempotency_conflict")
        return made
    place = (made.source.incarnation_id, made.target.incarnation_id, made.relationship_id)
    is_taken = call.db.row(
        "SELECT 1 FROM grants WHERE source = ? AND target = ? AND relationship = ? AND version = ?",
        *(*place, made.grant_version),
    )
    require(not is_taken, "revision_conflict")
    owners = [tasks.live(call, each)["owner"] for each in (made.source, made.target)]
    require(call.governs(*owners), "grant_scope_not_authorized")
    expires = milliseconds(made.expires_at) if made.expires_at else None
    call.db.rows(
        "INSERT INTO grants VALUES (?,?,?,?,?,?,?,NULL)",
        *(made.grant_id, *place, made.grant_version, canonical.text(said), expires),
    )
    return made


def revoke(call: Call, asked: methods.Revoke) -> results.Revoked:
    call.control_plane()
    row = call.db.row("SELECT * FROM grants WHERE id = ?", asked.grant_id)
    require(row, "grant_not_active")
    require(row["version"] == asked.expected_grant_version, "revision_conflict")
    terms = policy.terms(row["body"])
    issuer = f"{terms.granted_by.actor_type}:{terms.granted_by.actor_id}"
    may = call.governs(issuer) or call.governs(tasks.registered(call, terms.target)["owner"])
    require(may, "grant_revoke_not_authorized")
    which = {"grant_id": row["id"], "grant_version": row["version"]}
    if row["revoked"] is not None:
        return results.Revoked(**which, revoked_at=stamp(row["revoked"]), replay=True)
    call.db.rows("UPDATE grants SET revoked = ? WHERE id = ?", call.now, row["id"])
    query = "SELECT * FROM messages WHERE grant_id = ? AND intent IN ('steer', 'interrupt')"
    sent = (Message(call, each) for each in call.db.rows(query, row["id"]))
    stoppable = [
        each
        for each in sent
        if each.may_move("decision", "revoked") and each.may_move("delivery", "failed")
        if not each.has_submission("outcome-unknown", "receipt-recorded")
    ]
    for message in stoppable:
        message.move(decision="revoked", reason_code="revoked")
        message.log("authorization-revoked", grantId=row["id"], grantVersion=row["version"])
    return results.Revoked(
        **which, revoked_at=call.time, invalidated_messages=len(stoppable), replay=False
    )


def _completed(call: Call, asked: methods.IssueGrant) -> Grant:
    who = call.control_plane()
    issuer = {"actorType": who.kind, "actorId": who.principal_id}
    authorization = asked.decision.dump() | {
        "authority": "policy" if call.is_policy else "owner",
        "authenticationId": call.caller.authentication,
        "decidedAt": call.time,
        "principal": issuer,
    }
    said = asked.grant.dump()
    said |= {"createdAt": call.time, "grantedBy": issuer, "authorization": authorization}
    authorization["integrity"] = {"algorithm": "sha-256", "digest": grant_digest(said)}
    try:
        made = Grant.read(said)
    except ValueError as error:
        raise MeshError("grant_invalid", f"It is not valid: {problem(error)}.") from error
    rules.enforce(made, "grant_invalid")
    return made


def _approve(call: Call, proposal: str, granted: dict[str, Any]) -> None:
    row = call.db.row("SELECT * FROM proposals WHERE id = ?", proposal)
    require(row and row["status"] == "pending", "relationship_proposal_not_pending")
    require(not policy.has_expired(call, row), "relationship_proposal_expired")
    wanted = json.loads(row["body"])
    is_same = all(granted[ours] == wanted[theirs] for ours, theirs in _AS_PROPOSED.items())
    require(is_same, "grant_proposal_mismatch")
    call.db.rows("UPDATE proposals SET status = 'approved' WHERE id = ?", proposal)
