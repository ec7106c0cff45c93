"""A suggestion's disposition, as it follows a ward's proposal.

It is `deferred` while the proposal waits. An approval makes it `accepted`, `adapter-submitted` and
`effect-observed` at once, with the ledger's event as the receipt.
"""

import json
from contextlib import suppress

from wardfs.client import Event
from wardfs.errors import BadInput
from wardfs.mesh import mail, methods, rpc, states
from wardfs.mesh.coordinator import outcomes, run, views
from wardfs.mesh.coordinator.call import Call
from wardfs.mesh.coordinator.stored import Message
from wardfs.mesh.directory import Member
from wardfs.mesh.errors import MeshError
from wardfs.messages import peers

_MOST_WAITING = 20  # of one sender, so that a peer cannot crowd out the familiar's own proposals
_FORM = 'Its content must be JSON like {"path": "MEMORY.md", "text": "- A fact.", "append": true}.'


def read(call: Call, ward: Member, message: Message) -> peers.Suggest | None:
    """What to ask the daemon. Anything else is answered here."""
    envelope, sender = message.envelope, message.envelope.sender
    if envelope.intent != "suggest":
        mail.respond(call, message, "unsupported")
        return None
    waiting = call.db.value(
        "SELECT count(*) FROM held JOIN messages ON seq = message WHERE ward = ? AND sender = ?",
        *(ward.id, sender.incarnation_id),
    )
    if waiting >= _MOST_WAITING:
        refuse(call, message, "backpressure", f"{waiting} of your suggestions wait already.")
        return None
    origin = peers.Origin(
        task=sender.task_id,
        incarnation=sender.incarnation_id,
        harness=sender.harness,
        authorship=views.provenance(message).authorship,
        message=envelope.message_id,
        envelope=message.row["digest"],
        grant=message.row["grant_id"],
    )
    try:
        change = mail.FileChange.read(rpc.parse(envelope.content.encode()))
        return peers.Suggest(**dict(change), reason=envelope.reason, origin=origin)
    except ValueError:
        refuse(call, message, "other", _FORM)
    except BadInput:
        refuse(call, message, "policy-denied", "Its path names no file in a ward.")
    return None


def refuse(call: Call, message: Message, reason: states.Reason, why: str) -> None:
    if _is_open(call, message):
        message = mail.respond(call, message, "rejected", reason)
        name, revision = message.name, message.revision
        with suppress(MeshError):  # its delivery may have ended already
            run(call, methods.FailDelivery(**name, expected_revision=revision, failure_reason=why))


def hold(call: Call, ward: Member, message: Message, proposal: int) -> None:
    """Note that a suggestion has become a proposal. A second time changes nothing."""
    if not message.envelope.target.is_same(ward.task):
        return
    query = "INSERT OR IGNORE INTO held VALUES (?,?,?) RETURNING 1"
    if call.db.rows(query, message.seq, ward.id, proposal):
        message.log("ward-proposal-opened", ward=ward.id, proposal=proposal)
        if _is_open(call, message) and message.may_move("decision", "deferred"):
            mail.respond(call, message, "deferred")


def settle(call: Call, ward: Member, closed: Event) -> None:
    query = "DELETE FROM held WHERE ward = ? AND proposal = ? RETURNING message"
    for (seq,) in call.db.rows(query, ward.id, closed.proposal):
        message = Message.at(call, seq)
        facts = {"proposal": closed.proposal, "state": closed.decision, "ledgerEvent": closed.seq}
        message.log("ward-proposal-closed", ward=ward.id, **facts)
        if not _is_open(call, message):
            continue
        if closed.decision == "approved":
            _land(call, ward, mail.respond(call, message, "accepted"), closed)
        else:
            is_refused = closed.decision in ("rejected", "vetoed")
            mail.respond(call, message, "rejected" if is_refused else "stale")


def give_up(call: Call, ward: Member) -> None:
    for (seq,) in call.db.rows("DELETE FROM held WHERE ward = ? RETURNING message", ward.id):
        if _is_open(call, message := Message.at(call, seq)):
            mail.respond(call, message, "stale")


def stage(kind: str, detail: str) -> str | None:
    """The word for an event of a message, if it is one that its sender's ledger gets."""
    if kind == "receiver-decided":
        return str(json.loads(detail).get("decision", "decided"))
    is_lapse = kind == "message-expired" and json.loads(detail).get("previousDecision")
    if is_lapse in states.UNDECIDED:
        return "expired"
    return "sent" if kind == "message-durably-received" else None


def _is_open(call: Call, message: Message) -> bool:
    return message.row["decision"] in states.UNDECIDED and not mail.close_if_void(call, message)


def _land(call: Call, ward: Member, accepted: Message, closed: Event) -> None:
    event = f"wardfs:{ward.id}:{closed.seq}"
    with suppress(MeshError), call.db.transaction():  # its delivery may have ended already
        mail.attach(call, ward.task, {"kind": "wardfs-ward", "ward": ward.id})
        mail.finish(call, mail.begin(call, accepted), f"proposal-{closed.proposal}", [event])
        outcomes.observe(Message.at(call, accepted.seq), [event])
