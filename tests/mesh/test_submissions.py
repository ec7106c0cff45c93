"""A message reaches a harness at most once, and old content goes."""

from tests.mesh.meshes import START, B, C, at, draft, envelope, proposal, summary
from tests.mesh.published import judge
from wardfs.mesh.coordinator.retention import MARKER

CONFLICT, STATE_CONFLICT = "revision_or_state_conflict", "adapter_submission_state_conflict"
RECEIPT = {"adapterOperationId": "op-1", "acceptedAt": START}


def prepare(how, name, revision=1):
    return how("b", "adapter.prepareSubmission", **name, expectedRevision=revision)


def reconcile(how, which, resolution, **more):
    finding = {"resolution": resolution, "evidenceRefs": ["log://1"], **more}
    return how("b", "adapter.reconcileSubmission", **which, reconciliation=finding)


def test_only_the_first_beginning_is_a_dispatch(mesh):
    assert prepare(mesh.error, mesh.send(), 0) == CONFLICT
    name = mesh.accepted("interrupt")
    assert prepare(mesh.error, name) == "target_adapter_not_bound"
    mesh.attach()
    first = prepare(mesh.call, name)
    assert prepare(mesh.call, name) == first | {"replay": True}
    which = {"submissionId": first["submission"]["submissionId"], "expectedRevision": 1}
    assert mesh.error("b", "adapter.recordReceipt", **which, receipt=RECEIPT) == STATE_CONFLICT
    assert mesh.error("a", "adapter.beginSubmission", **which) == "authenticated_principal_mismatch"
    mesh.attach("two")
    assert mesh.error("b", "adapter.beginSubmission", **which) == "adapter_ref_changed"
    mesh.attach()
    begun = mesh.call("b", "adapter.beginSubmission", **which)
    assert begun["dispatch"] == {"adapterRef": {"s": "one"}, "envelope": first["envelope"]}
    unknown = {"replay": True, "submission": begun["submission"]}
    assert mesh.call("b", "adapter.beginSubmission", **which) == prepare(mesh.call, name) == unknown
    failing = name | {"expectedRevision": 1, "failureReason": "x"}
    assert mesh.error("b", "messages.failDelivery", **failing) == "external_outcome_unknown"

    mesh.minutes = 90  # what has happened is recorded, though the message and its grant have ended
    done = mesh.call("b", "adapter.recordReceipt", **which, receipt=RECEIPT)
    assert (done["disposition"]["delivery"], done["disposition"]["revision"]) == (
        "adapter-submitted",
        2,
    )
    assert mesh.call("b", "adapter.recordReceipt", **which, receipt=RECEIPT) == done | {
        "replay": True
    }
    other = RECEIPT | {"adapterOperationId": "op-2"}
    assert (
        mesh.error("b", "adapter.recordReceipt", **which, receipt=other)
        == "adapter_receipt_conflict"
    )
    for each in (first, begun, done):
        judge("adapter-submission").validate(each["submission"])
    id = {"submissionId": which["submissionId"]}
    assert mesh.call("a", "adapter.getSubmission", **id) == done["submission"]
    assert mesh.error("owner", "adapter.getSubmission", **id) == "adapter_submission_not_authorized"
    assert (
        mesh.error("a", "adapter.getSubmission", submissionId="sub_unknown")
        == "adapter_submission_not_found"
    )
    assert mesh.events(name)[2:] == [
        "adapter-submission-prepared",
        "adapter-attempt-started",
        "adapter-receipt-recorded",
    ]
    seen = mesh.call("a", "inspector.snapshot", **name)["adapterSubmission"]
    digests = {"envelopeDigest", "adapterRefDigest", "adapterIdempotencyKeyDigest"}
    assert seen.keys() == {"submissionId", "state", "updatedAt", *digests}


def test_an_interrupt_is_authorized_again_just_before_the_harness(mesh):
    name = mesh.accepted("interrupt")
    mesh.attach()
    id = prepare(mesh.call, name)["submission"]["submissionId"]
    mesh.call("b", "tasks.updateRuntime", task=B, runtime={"runId": "next"}, expectedRevision=1)
    assert (
        mesh.error("b", "adapter.beginSubmission", submissionId=id, expectedRevision=1)
        == "policy_denied"
    )


def test_only_a_finding_ends_an_unknown_outcome(mesh):
    which = mesh.begun(name := mesh.accepted())
    ended = reconcile(mesh.call, which, "confirmed-not-submitted")["submission"]
    assert ended["reconciliation"]["reconciledBy"] == {"actorType": "agent", "task": B}
    assert mesh.error("b", "adapter.beginSubmission", **which) == STATE_CONFLICT
    again = mesh.begun(name)
    assert again != which
    manual = reconcile(mesh.call, again, "manual-required")["submission"]
    assert reconcile(mesh.error, again, "confirmed-submitted", receipt=RECEIPT) == STATE_CONFLICT
    assert reconcile(mesh.error, again, "confirmed-not-submitted") == STATE_CONFLICT
    assert prepare(mesh.call, name) == {"replay": True, "submission": manual}
    found = reconcile(
        mesh.call, mesh.begun(mesh.accepted()), "confirmed-submitted", receipt=RECEIPT
    )
    assert found["submission"]["receipt"] == RECEIPT | {"evidenceRefs": ["log://1"]}
    for each in (ended, manual, found["submission"]):
        judge("adapter-submission").validate(each)


def test_expiry_spares_an_unknown_outcome_and_what_is_anothers(mesh):
    mesh.call("stranger", "tasks.register", task=C | {"harness": "h"})
    mesh.grant(draft(grantId="grant_across", target=C), "policy")
    across, pending, accepted, unknown = (
        mesh.send(target=C),
        mesh.send(),
        mesh.accepted(),
        mesh.accepted(),
    )
    mesh.begun(unknown)
    mesh.send(expiresAt=at(31))
    mesh.minutes = 30
    assert mesh.call("stranger", "maintenance.expireDue")["expired"] == []
    first = mesh.call("owner", "maintenance.expireDue", limit=1)
    assert first == {"expiredAt": at(30), "expired": [pending | {"revision": 1}], "hasMore": True}
    rest = mesh.call("policy", "maintenance.expireDue")
    assert (rest["expired"], rest["hasMore"]) == (
        [across | {"revision": 1}, accepted | {"revision": 2}],
        False,
    )
    states = [(s["delivery"], s["decision"]) for s in map(mesh.state, (pending, accepted, unknown))]
    assert states == [
        ("expired", "expired"),
        ("expired", "accepted"),
        ("durably-received", "accepted"),
    ]


def test_purged_content_is_in_no_file_and_what_is_unsettled_is_spared(mesh):
    secret = "the-secret-word"
    told = {"content": secret, "reason": secret, "evidenceRefs": [secret]}
    sent = envelope(**told, claimStatus="evidence-referenced")
    mesh.call("a", "messages.send", envelope=sent)
    name = {"senderIncarnationId": sent["sender"]["incarnationId"], "messageId": sent["messageId"]}
    mesh.call("b", "messages.respond", **name, decision="accepted", expectedRevision=0)
    mesh.call("b", "adapter.recordReceipt", **mesh.begun(name), receipt=RECEIPT)
    mesh.begun(spared := mesh.accepted())
    mesh.call("a", "relationships.propose", proposal=proposal(reason=secret))
    mesh.call(
        "b",
        "tasks.publishSummary",
        summary=summary(blockerHint=secret),
        expectedPreviousVersion=None,
    )
    mesh.call("owner", "tasks.register", task=C | {"harness": "h", "adapterRef": {"k": secret}})
    for task, revision in ((B, 2), (C, 0)):
        successor = task | {"incarnationId": task["incarnationId"] + "x", "harness": "h"}
        mesh.call(
            "owner",
            "tasks.rotateIncarnation",
            previous=task,
            next=successor,
            expectedRevision=revision,
        )

    def is_on_disk():
        return any(secret.encode() in each.read_bytes() for each in mesh.file.parent.iterdir())

    mesh.minutes = 40
    assert (
        mesh.error("owner", "maintenance.purgeContent", before=at(30))
        == "policy_authority_required"
    )
    assert (
        mesh.error("policy", "maintenance.purgeContent", before=at(41))
        == "retention_cutoff_invalid"
    )
    assert (
        mesh.call("policy", "maintenance.purgeContent", before=at(-1))["replayRecordsDeleted"] == 0
    )
    assert is_on_disk()
    assert mesh.call("policy", "maintenance.purgeContent", before=at(30)) == {
        "purgedAt": at(40),
        "retentionCutoff": at(30),
        "messages": [name],
        "proposalIds": ["proposal_00001"],
        "summaryIds": ["sum_0000001"],
        "adapterRefs": [C],
        "admissionClaimRefs": [],
        "replayRecordsDeleted": 11,
    }
    assert not is_on_disk()
    seen = mesh.call("a", "inspector.snapshot", **name)
    assert seen["evidence"] == {"state": "redacted", "count": 1, "reason": "purged"}
    assert (seen["provenance"]["claimStatus"], seen["lifecycle"]["contentPurgedAt"]) == (
        "evidence-referenced",
        at(40),
    )
    *before, last = (each["detail"] for each in mesh.call("a", "audit.list", **name))
    assert before == [{"redacted": True, "reason": "retention-policy"}] * 5
    assert last == {"retentionCutoff": at(30)}
    kept = mesh.call("a", "messages.send", envelope=sent)["message"]["envelope"]
    assert (kept["content"], kept["claimStatus"]) == (MARKER, "unverified")
    assert "content-purged" not in mesh.events(spared)
    assert mesh.call("policy", "maintenance.purgeContent", before=at(30))["messages"] == []
