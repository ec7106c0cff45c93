"""Tasks, grants, proposals and summaries."""

import pytest

from tests.mesh.meshes import RUNTIME, START, A, B, C, at, draft, envelope, frame, proposal, summary
from tests.mesh.published import judge
from wardfs.mesh import rules
from wardfs.mesh.models import Grant

NEW = {**C, "harness": "h"}


def test_registering_again_is_a_replay_only_if_nothing_differs(mesh):
    assert mesh.call("owner", "tasks.register", task=NEW) == NEW | {"revision": 0, "replay": False}
    again = mesh.call("owner", "tasks.register", task=NEW | {"state": "idle"})
    assert again == NEW | {"state": "idle", "runtime": {}, "revision": 0, "replay": True}
    for who, task, error in (
        ("stranger", NEW, "idempotency_conflict"),
        ("owner", NEW | {"adapterRef": {"k": 1}}, "idempotency_conflict"),
        ("owner", NEW | {"taskId": "other"}, "incarnation_id_conflict"),
        ("c", NEW, "control_plane_authority_required"),
    ):
        assert mesh.error(who, "tasks.register", task=task) == error
    shown = NEW | {"state": "idle", "adapterRef": None, "runtime": {}, "revision": 0}
    assert [mesh.call(who, "tasks.get", task=C) for who in ("c", "owner", "policy")] == [shown] * 3
    assert {mesh.error(who, "tasks.get", task=C) for who in ("a", "stranger")} == {
        "task_not_authorized"
    }
    assert mesh.error("owner", "tasks.get", task=C | {"taskId": "x"}) == "task_not_registered"


def test_a_key_is_scoped_to_its_caller_and_method_and_a_failure_does_not_use_it_up(mesh):
    key = {"idempotencyKey": "idem_shared"}
    change = {"task": B, "runtime": {"runId": "two"}, **key}
    assert (
        mesh.error("b", "tasks.updateRuntime", **change, expectedRevision=5) == "revision_conflict"
    )
    first = mesh.whole("b", "tasks.updateRuntime", **change, expectedRevision=0)
    assert (first["value"]["runtime"], first["value"]["revision"]) == ({"runId": "two"}, 1)
    replayed = mesh.whole("b", "tasks.updateRuntime", **change, expectedRevision=0.0)
    assert replayed == first | {"operationReplay": True}
    assert (
        mesh.error("b", "tasks.updateRuntime", **change, expectedRevision=1)
        == "idempotency_conflict"
    )
    assert mesh.call("owner", "tasks.updateRuntime", **change, expectedRevision=1)["revision"] == 2
    odd = {"10": [None, 1.5], "k": {"": True}}
    attached = mesh.call("b", "tasks.attach", task=B, adapterRef=odd, expectedRevision=2, **key)
    assert (attached["adapterRef"], attached["revision"]) == (odd, 3)


def test_a_new_incarnation_keeps_only_the_owner(mesh):
    name, successor = mesh.send(), {**B, "incarnationId": "inc_b000002", "harness": "h"}

    def rotate(how, who="owner", revision=0, **changes):
        asked = {"previous": B, "next": successor | changes, "expectedRevision": revision}
        return how(who, "tasks.rotateIncarnation", **asked)

    assert rotate(mesh.error, "b") == "control_plane_authority_required"
    assert rotate(mesh.error, "stranger") == "task_not_authorized"
    assert rotate(mesh.error, revision=1) == "revision_conflict"
    assert rotate(mesh.error, taskId="other") == "task_rotation_id_mismatch"
    assert rotate(mesh.error, incarnationId=A["incarnationId"]) == "incarnation_id_conflict"
    assert rotate(mesh.call, "policy") == {
        "previous": B | {"revision": 1, "retiredAt": START},
        "current": successor | {"revision": 0},
    }
    assert rotate(mesh.error, revision=1) == "task_retired"
    assert mesh.call("owner", "tasks.get", task=B)["state"] == "archived"
    assert mesh.call("owner", "tasks.get", task=successor)["runtime"] == {}
    assert mesh.error("b", "mailbox.listPending", receiver=B) == "task_retired"
    assert mesh.error("b", "mailbox.claim", **name, expectedRevision=0) == "policy_denied"
    assert mesh.error("a", "messages.send", envelope=envelope(target=successor)) == "policy_denied"


def test_the_server_completes_a_grant_as_the_schema_wants_it(mesh):
    made = mesh.grant(terms := draft(grantId="grant_second", grantVersion=2))
    judge("relationship-grant").validate(made)
    assert rules.breach(Grant.read(made)) is None
    issuer = {"actorType": "user", "actorId": "ida"}
    assert made == terms | {
        "createdAt": START,
        "grantedBy": issuer,
        "authorization": made["authorization"],
    }
    assert made["authorization"]["authority"] == "owner"
    assert made["authorization"]["authenticationId"] == "authn_of-owner-1"
    assert mesh.grant(terms) == made


@pytest.mark.parametrize(
    ("who", "changes", "error"),
    [
        ("a", {}, "control_plane_authority_required"),
        ("stranger", {}, "grant_scope_not_authorized"),
        ("owner", {"grantVersion": 1}, "revision_conflict"),
        ("owner", {"grantId": "grant_peer-1"}, "idempotency_conflict"),
        ("owner", {"target": C}, "task_not_registered"),
        ("owner", {"expiresAt": at(-1)}, "grant_invalid"),
        ("owner", {"relationshipType": "observer"}, "grant_invalid"),
        (
            "owner",
            {"allowedIntents": ["steer"], "allowedDeliveryModes": ["active-steer"]},
            "grant_invalid",
        ),
        ("owner", {"structuredGateResponses": True}, "jsonrpc_invalid"),
    ],
)
def test_a_grant_is_refused(mesh, who, changes, error):
    terms = draft(grantId="grant_second", grantVersion=2) | changes
    assert mesh.grant(terms, who, mesh.error) == error


def test_a_new_version_hides_what_waits_and_an_old_one_never_returns(mesh):
    name = mesh.send()
    mesh.grant(draft(grantId="grant_second", grantVersion=2))
    assert mesh.waiting() == []
    hidden = mesh.call("b", "inspector.snapshot", **name)["content"]
    assert hidden == {"state": "redacted", "reason": "authorization-no-longer-current"}
    mesh.call("owner", "relationships.revoke", grantId="grant_second", expectedGrantVersion=2)
    assert mesh.error("a", "messages.send", envelope=envelope()) == "policy_denied"


def test_revoking_stops_what_has_not_reached_a_harness(mesh):
    queued, accepted, begun, advice = (
        mesh.send("steer"),
        mesh.accepted("steer"),
        mesh.accepted("steer"),
        mesh.send(),
    )
    mesh.begun(begun)
    assert mesh.revoke("boss", "stranger", mesh.error) == "grant_revoke_not_authorized"
    assert mesh.revoke("none", "owner", mesh.error) == "grant_not_active"
    assert (
        mesh.error("owner", "relationships.revoke", grantId="grant_boss-1", expectedGrantVersion=2)
        == "revision_conflict"
    )
    done = {"grantId": "grant_boss-1", "grantVersion": 1, "revokedAt": START}
    assert mesh.revoke("boss") == done | {"invalidatedMessages": 2, "replay": False}
    mesh.minutes = 1
    assert mesh.revoke("boss", "policy") == done | {"replay": True}
    assert mesh.revoke("peer")["invalidatedMessages"] == 0
    decisions = [mesh.state(each)["decision"] for each in (queued, accepted, begun, advice)]
    assert (decisions, mesh.waiting()) == (["revoked", "revoked", "accepted", "pending"], [])


def test_a_proposal_confers_nothing_and_is_granted_only_as_it_was_made(mesh):
    def propose(how, who="a", **changes):
        return how(who, "relationships.propose", proposal=proposal(**changes))

    terms, named = draft(grantId="grant_second", grantVersion=2), {"proposalId": "proposal_00001"}
    assert mesh.grant(terms, how=mesh.error, **named) == "relationship_proposal_not_pending"
    assert propose(mesh.error, "owner") == "authenticated_principal_mismatch"
    assert propose(mesh.error, source=B) == "relationship_proposal_invalid"
    assert propose(mesh.error, createdAt=at(-1), expiresAt=START) == "relationship_proposal_expired"
    assert propose(mesh.call) == {"replay": False, "proposal": proposal(), "status": "pending"}
    assert propose(mesh.error, reason="Other.") == "idempotency_conflict"
    reordered = terms | {"allowedIntents": ["suggest", "notify"]}
    assert mesh.grant(reordered, how=mesh.error, **named) == "grant_proposal_mismatch"
    assert mesh.grant(terms, "stranger", mesh.error, **named) == "grant_scope_not_authorized"
    assert propose(mesh.call)["status"] == "pending"
    assert mesh.grant(terms, **named)["authorization"]["proposalId"] == "proposal_00001"
    assert propose(mesh.call) == {"replay": True, "proposal": proposal(), "status": "approved"}


def test_a_summary_is_seen_only_through_the_grant_that_it_names(mesh):
    def publish(how, after=None, who="b", **changes):
        return how(
            who, "tasks.publishSummary", summary=summary(**changes), expectedPreviousVersion=after
        )

    def read(who="a"):
        return mesh.error(who, "tasks.getSummary", task=B, relationshipId="rel_peer")

    wider = summary()["projection"] | {"summaryVisibility": "objective-hint"}
    elsewhere = {"visibility": "relationship-scoped", "relationshipIds": ["rel_boss"]}
    assert publish(mesh.error, who="a") == "task_not_authorized"
    assert publish(mesh.error, projection=wider) == "task_summary_projection_not_authorized"
    assert publish(mesh.error, audience=elsewhere) == "task_summary_invalid"
    assert publish(mesh.error, 0) == "revision_conflict"
    assert publish(mesh.call, summaryVersion=0) == summary(summaryVersion=0)
    assert publish(mesh.error) == "revision_conflict"
    assert publish(mesh.error, 0, summaryVersion=0) == "revision_conflict"
    assert publish(mesh.error, 0, summaryId="sum_0000002") == "revision_conflict"
    assert publish(mesh.call, 0) == summary()
    assert read("c") == read("owner") == "authenticated_principal_mismatch"
    mesh.grant(draft(grantId="grant_second", grantVersion=2))
    assert read() == "grant_version_changed"
    mesh.minutes = 60
    assert read() == "grant_expired"
    mesh.revoke()
    assert read() == "grant_not_active"


def test_each_kind_of_error_has_its_code(mesh):
    late = envelope(createdAt=at(-2), expiresAt=START)
    stale = {"task": B, "runtime": RUNTIME, "expectedRevision": 9}
    for who, request, name, code in (
        ("nobody", frame("tasks.get", task=A), "authentication_required", -32001),
        ("nobody", frame("tasks.get"), "jsonrpc_invalid", -32602),
        ("b", frame("tasks.get", task=A), "task_not_authorized", -32003),
        ("a", frame("maintenance.expireDue"), "control_plane_authority_required", -32003),
        ("c", frame("tasks.get", task=C), "task_not_registered", -32004),
        ("b", frame("tasks.updateRuntime", **stale), "revision_conflict", -32009),
        ("a", frame("messages.send", envelope=late), "message_expired", -32010),
        ("b", frame("tasks.wait", task=A), "authenticated_principal_mismatch", -32000),
    ):
        response = mesh.exchange(who, request)
        response["error"]["data"].pop("detail" if code == -32602 else "", None)
        data = {"threadmeshCode": f"threadmesh_{name}", "retryable": name == "revision_conflict"}
        error = {"code": code, "message": f"threadmesh_{name}", "data": data}
        assert response == {"jsonrpc": "2.0", "id": request["id"], "error": error}
