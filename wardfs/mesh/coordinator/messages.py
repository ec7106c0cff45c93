"""Sending a message, and the receiver's claim and decision."""

import secrets

from wardfs.mesh import canonical, methods, results, rules, states
from wardfs.mesh.coordinator import policy, tasks
from wardfs.mesh.coordinator.call import Call
from wardfs.mesh.coordinator.stored import CONFLICT, Message
from wardfs.mesh.errors import MeshError, require
from wardfs.mesh.models import ControlPrincipal, Sender
from wardfs.mesh.models.base import milliseconds, stamp

PAGE = 50
_CLAIM_LASTS = 60_000  # milliseconds


def send(call: Call, asked: methods.Send) -> results.Sent:
    envelope, sender = asked.envelope, asked.envelope.sender
    rules.enforce(envelope, "envelope_invalid")
    _must_speak_for(call, sender)
    body = canonical.plain_text(envelope.dump())
    digest, expires = canonical.digest_of_text(body), milliseconds(envelope.expires_at)
    if known := Message.lookup(call, sender.incarnation_id, envelope.message_id):
        require(known.row["digest"] == digest, "idempotency_conflict")
        kept = results.Stored(envelope=known.envelope, envelope_digest=digest)
        return results.Sent(replay=True, message=kept, disposition=known.state)
    require(expires > call.now, "message_expired")
    if (grant := policy.permitting(call, envelope)) is None:
        raise MeshError("policy_denied")
    call.db.rows(
        "INSERT INTO messages (id, sender, target, grant_id, intent, digest, claim_status, "
        "evidence_count, expires, body) VALUES (?,?,?,?,?,?,?,?,?,?)",
        *(envelope.message_id, sender.incarnation_id, envelope.target.incarnation_id),
        *(grant.grant_id, envelope.intent, digest, envelope.claim_status),
        *(len(envelope.evidence_refs or ()), expires, body),
    )
    message = Message(call, call.db.row("SELECT * FROM messages WHERE seq = last_insert_rowid()"))
    under = {"grantId": grant.grant_id, "grantVersion": grant.grant_version}
    message.log("message-durably-received", envelopeDigest=digest, **under)
    return results.Sent(replay=False, envelope_digest=digest, disposition=message.state)


def list_pending(call: Call, asked: methods.ListPending) -> results.Mailbox:
    call.must_be(asked.receiver)
    tasks.live(call, asked.receiver)
    after = asked.after_cursor or 0
    taken = undecided(call, asked.receiver.incarnation_id, after, asked.limit or PAGE)
    return results.Mailbox(
        messages=[_pending(each) for each in taken if not each.is_expired and each.is_authorized],
        next_cursor=taken[-1].seq if taken else after,
    )


def undecided(call: Call, receiver: str, after: int, limit: int) -> list[Message]:
    rows = call.db.rows(
        "SELECT * FROM messages WHERE target = ? AND decision IN ('pending', 'deferred') "
        "AND seq > ? ORDER BY seq LIMIT ?",
        *(receiver, after, limit),
    )
    return [Message(call, row) for row in rows]


def claim(call: Call, asked: methods.Claim) -> results.Claimed:
    message = Message.received(call, asked)
    message.must_be_in_force()
    row = message.row
    is_open = message.revision == asked.expected_revision and row["decision"] in states.UNDECIDED
    require(is_open, CONFLICT)
    require(row["claim_state"] != "acknowledged", "mailbox_already_acknowledged")
    is_live = row["claim_state"] is not None and row["claim_expires"] > call.now
    if not is_live:
        token, ends = (
            f"sha256:{secrets.token_hex(32)}",
            min(call.now + _CLAIM_LASTS, row["expires"]),
        )
        message.set(
            claim_state="claimed",
            claim_token=token,
            claim_revision=message.revision,
            claim_expires=ends,
        )
        message.log(
            "mailbox-claimed", claimTokenDigest=canonical.digest(token), expiresAt=stamp(ends)
        )
    return results.Claimed(
        replay=is_live,
        claim_token=row["claim_token"],
        expected_revision=row["claim_revision"],
        expires_at=stamp(row["claim_expires"]),
    )


def ack(call: Call, asked: methods.Ack) -> results.State:
    if (message := Message.lookup(call, asked.sender_incarnation_id, asked.message_id)) is None:
        raise MeshError("mailbox_claim_invalid")
    row = message.row
    is_open = row["claim_state"] == "claimed" and row["claim_revision"] == asked.expected_revision
    is_ours = is_open and secrets.compare_digest(row["claim_token"], asked.claim_token)
    require(is_ours, "mailbox_claim_invalid")
    call.must_be(message.envelope.target)
    require(row["claim_expires"] > call.now, "mailbox_claim_expired")
    return _decide(message, asked, None, claim_state="acknowledged")


def respond(call: Call, asked: methods.Respond) -> results.State:
    require(asked.reason_code in (None, *states.REASONS[asked.decision]), "decision_reason_invalid")
    return _decide(Message.received(call, asked), asked, asked.reason_code)


def fail_delivery(call: Call, asked: methods.FailDelivery) -> results.State:
    message = Message.received(call, asked)
    is_current = message.revision == asked.expected_revision
    require(is_current and message.may_move("delivery", "failed"), CONFLICT)
    require(not message.has_submission("outcome-unknown"), "external_outcome_unknown")
    message.move(delivery="failed", failure=asked.failure_reason)
    message.log("delivery-failed", failureReason=asked.failure_reason)
    return message.state


def _must_speak_for(call: Call, sender: Sender) -> None:
    who = call.caller.principal
    if not isinstance(who, ControlPrincipal):
        call.must_be(sender)
        require(sender.actor_type == "agent", "sender_actor_requires_control_plane")
        return
    is_actor = (sender.actor_type, sender.actor_id) == (who.kind, who.principal_id)
    require(is_actor, "authenticated_principal_mismatch")
    if not call.is_policy:
        tasks.managed(call, sender)


def _pending(message: Message) -> results.Pending:
    row, claimed = message.row, None
    if row["claim_state"]:
        claimed = results.ClaimState(
            state=row["claim_state"], expires_at=stamp(row["claim_expires"])
        )
    return results.Pending(
        cursor=message.seq, envelope=message.envelope, disposition=message.state, claim=claimed
    )


def _decide(
    message: Message, asked: methods.Ack | methods.Respond, reason: str | None, **also: object
) -> results.State:
    decision, reason = asked.decision, reason or states.REASONS[asked.decision][0]
    require(decision not in ("accepted", "deferred") or message.is_authorized, "policy_denied")
    require(decision == "expired" or not message.is_expired, "message_expired")
    require(message.revision == asked.expected_revision, "revision_conflict")
    message.move(decision=decision, reason_code=reason, **also)
    message.log("receiver-decided", decision=decision, reasonCode=reason)
    return message.state
