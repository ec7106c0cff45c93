"""Sending, the mailbox, and looking at a message."""

import pytest

from tests.mesh.meshes import START, A, B, C, at, envelope
from wardfs.mesh import canonical

NEW = {
    "revision": 0,
    "delivery": "durably-received",
    "decision": "pending",
    "outcome": "not-observed",
}
CONFLICT = "revision_or_state_conflict"


def by(kind, id=None):
    return {**A, "harness": "h", "actorType": kind, **({"actorId": id} if id else {})}


@pytest.mark.parametrize(
    ("who", "changes", "error"),
    [
        ("b", {}, "authenticated_principal_mismatch"),
        ("owner", {}, "authenticated_principal_mismatch"),
        ("a", {"sender": by("user", "ida")}, "sender_actor_requires_control_plane"),
        ("a", {"sender": by("service")}, "sender_actor_requires_control_plane"),
        ("stranger", {"sender": by("user", "ida")}, "authenticated_principal_mismatch"),
        ("stranger", {"sender": by("user", "max")}, "task_not_authorized"),
        ("a", {"createdAt": at(30)}, "envelope_invalid"),
        ("a", {"target": C}, "policy_denied"),
        ("a", {"target": B | {"taskId": "task_a"}}, "policy_denied"),
        ("b", {"sender": by("agent") | B, "target": A}, "policy_denied"),
        ("a", {"relationshipId": "rel_boss"}, "policy_denied"),
        (
            "a",
            {"delivery": {"requestedMode": "wake-idle", "requiresDisposition": True}},
            "policy_denied",
        ),
        ("a", {"intent": "steer", "relationshipId": "rel_peer"}, "policy_denied"),
        ("a", {"intent": "steer", "freshness": {"expectedRunId": "run-0"}}, "policy_denied"),
        (
            "a",
            {"intent": "steer", "freshness": {"expectedRunId": "run-1", "expectedCheckpoint": "x"}},
            "policy_denied",
        ),
    ],
)
def test_a_refused_message_leaves_nothing(mesh, who, changes, error):
    assert mesh.error(who, "messages.send", envelope=envelope(**changes)) == error
    assert mesh.call("b", "tasks.wait", task=B) == {"events": [], "nextCursor": 0, "timedOut": True}


def test_a_message_sent_again_under_a_new_key_is_stored_once(mesh):
    sent = envelope(content="é \U0001f426 \x00", createdAt="2026-08-20t11:00:00.123456+02:00")
    first = mesh.call("a", "messages.send", envelope=sent)
    assert first == {"replay": False, "envelopeDigest": canonical.digest(sent), "disposition": NEW}
    assert mesh.call("b", "mailbox.listPending", receiver=B)["messages"][0]["envelope"] == sent
    mesh.minutes = 30
    again = mesh.call("a", "messages.send", envelope=sent)
    assert (again["replay"], again["message"]["envelope"], again["disposition"]) == (
        True,
        sent,
        NEW,
    )
    assert (
        mesh.error("a", "messages.send", envelope=sent | {"reason": "x"}) == "idempotency_conflict"
    )


def test_a_page_is_taken_before_what_is_void_is_dropped(mesh):
    mesh.send(expiresAt=at(1))
    mesh.send("steer")
    live = mesh.send()
    mesh.minutes = 1
    mesh.call(
        "b", "tasks.updateRuntime", task=B, runtime={"objectiveVersion": 5}, expectedRevision=0
    )
    assert mesh.call("b", "mailbox.listPending", receiver=B, limit=2) == {
        "messages": [],
        "nextCursor": 2,
    }
    page = mesh.call("b", "mailbox.listPending", receiver=B, afterCursor=2)
    assert ([m["envelope"]["messageId"] for m in page["messages"]], page["nextCursor"]) == (
        [live["messageId"]],
        3,
    )
    assert mesh.call("b", "mailbox.listPending", receiver=B, afterCursor=3)["nextCursor"] == 3
    assert (
        mesh.error("owner", "mailbox.listPending", receiver=B) == "authenticated_principal_mismatch"
    )


def test_a_claim_lasts_a_minute_and_is_acknowledged_once(mesh):
    name = mesh.send(expiresAt=at(1.5))
    now = name | {"expectedRevision": 0}
    assert mesh.error("a", "mailbox.claim", **now) == "authenticated_principal_mismatch"
    assert (
        mesh.error("c", "mailbox.claim", **now | {"messageId": "msg_unknown"})
        == "message_not_found"
    )
    assert mesh.error("b", "mailbox.claim", **name, expectedRevision=1) == CONFLICT
    first = mesh.call("b", "mailbox.claim", **now)
    assert (first["replay"], first["expectedRevision"], first["expiresAt"]) == (False, 0, at(1))
    assert mesh.call("b", "mailbox.claim", **now) == first | {"replay": True}

    def ack(how, claim, who="b"):
        return how(who, "mailbox.ack", **now, claimToken=claim["claimToken"], decision="deferred")

    unknown = now | {"messageId": "msg_unknown0001", "claimToken": first["claimToken"]}
    assert mesh.error("b", "mailbox.ack", **unknown, decision="accepted") == "mailbox_claim_invalid"
    assert ack(mesh.error, first, "a") == "authenticated_principal_mismatch"
    mesh.minutes = 1
    assert ack(mesh.error, first) == "mailbox_claim_expired"
    second = mesh.call("b", "mailbox.claim", **now)
    assert (second["expiresAt"], ack(mesh.error, first)) == (at(1.5), "mailbox_claim_invalid")
    deferred = {"revision": 1, "decision": "deferred", "decisionReasonCode": "receiver-deferred"}
    assert ack(mesh.call, second) == NEW | deferred
    assert ack(mesh.error, second) == "mailbox_claim_invalid"
    assert (
        mesh.error("b", "mailbox.claim", **name, expectedRevision=1)
        == "mailbox_already_acknowledged"
    )
    (listed,) = mesh.call("b", "mailbox.listPending", receiver=B)["messages"]
    assert listed["claim"] == {"state": "acknowledged", "expiresAt": at(1.5)}
    assert second["claimToken"] not in str(mesh.call("a", "audit.list", **name))


def test_a_decision_needs_a_legal_move_and_an_acceptance_needs_the_grant(mesh):
    name, late = mesh.send(), mesh.send(expiresAt=at(1))

    def respond(how, decision, revision=0, name=name, **more):
        return how(
            "b", "messages.respond", **name, decision=decision, expectedRevision=revision, **more
        )

    assert respond(mesh.error, "accepted", reasonCode="other") == "decision_reason_invalid"
    assert respond(mesh.error, "accepted", 1) == "revision_conflict"
    assert (
        respond(mesh.call, "deferred", reasonCode="backpressure")["decisionReasonCode"]
        == "backpressure"
    )
    assert respond(mesh.error, "deferred", 1) == respond(mesh.error, "unsupported", 1) == CONFLICT
    mesh.minutes = 1
    assert respond(mesh.error, "rejected", name=late) == "message_expired"
    assert respond(mesh.call, "expired", name=late)["decision"] == "expired"
    mesh.revoke()
    assert respond(mesh.error, "accepted", 1) == "policy_denied"
    assert respond(mesh.call, "rejected", 1)["revision"] == 2
    failed = mesh.call(
        "b", "messages.failDelivery", **name, expectedRevision=2, failureReason="why"
    )
    assert (failed["delivery"], failed["deliveryFailureReason"]) == ("failed", "why")
    assert (
        mesh.error("b", "messages.failDelivery", **name, expectedRevision=3, failureReason="x")
        == CONFLICT
    )


def test_both_ends_follow_the_events_and_nobody_else(mesh):
    name = mesh.accepted()
    mesh.send()
    first = mesh.call("b", "tasks.wait", task=B, limit=2)
    assert [(e["cursor"], e["revision"], e["messageId"]) for e in first["events"]] == [
        (1, 0, name["messageId"]),
        (2, 1, name["messageId"]),
    ]
    rest = mesh.call("a", "tasks.wait", task=A, afterCursor=first["nextCursor"])
    assert (len(rest["events"]), rest["nextCursor"], rest["timedOut"]) == (1, 3, False)
    decided = mesh.call("b", "audit.list", **name)[1]
    assert decided.pop("eventId").startswith("evt_")
    assert decided == {
        "eventType": "receiver-decided",
        "revision": 1,
        "occurredAt": START,
        "detail": {"decision": "accepted", "reasonCode": "accepted"},
        "detailJson": '{"decision":"accepted","reasonCode":"accepted"}',
    }
    for who in ("c", "owner", "policy"):
        assert mesh.error(who, "audit.list", **name) == "audit_not_authorized"
        assert mesh.error(who, "messages.getDisposition", **name) == "disposition_not_authorized"


def test_the_inspector_shows_content_only_while_it_is_in_force(mesh):
    sent = envelope(sender=by("user", "ida"), evidenceRefs=["log://1"])
    mesh.call("owner", "messages.send", envelope=sent)
    name = {"senderIncarnationId": A["incarnationId"], "messageId": sent["messageId"]}
    received = {"eventType": "message-durably-received", "revision": 0, "occurredAt": START}
    assert mesh.call("owner", "inspector.snapshot", **name) == {
        "specVersion": "0.0-draft",
        "messageId": sent["messageId"],
        "provenance": {
            "authorship": "user-authored",
            "actor": {"actorType": "user", "actorId": "ida"},
            "source": A | {"harness": "h"},
            **{key: sent[key] for key in ("target", "relationshipId", "intent", "claimStatus")},
        },
        "content": {"state": "visible", "reason": sent["reason"], "value": sent["content"]},
        "evidence": {"state": "visible", "refs": ["log://1"]},
        "lifecycle": {"createdAt": START, "expiresAt": at(30), "expired": False},
        "disposition": NEW,
        "adapterSubmission": None,
        "events": [{"cursor": 1, **received}],
    }
    hidden = {"state": "redacted", "count": 1, "reason": "metadata-only-policy-view"}
    assert mesh.call("policy", "inspector.snapshot", **name)["evidence"] == hidden
    mesh.minutes = 30
    assert mesh.call("policy", "inspector.snapshot", **name)["content"]["reason"] == "expired"
    for who, asked in (("stranger", name), ("c", name), ("a", name | {"messageId": "msg_unknown"})):
        assert mesh.error(who, "inspector.snapshot", **asked) == "inspection_not_authorized"
