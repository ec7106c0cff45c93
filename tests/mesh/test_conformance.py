"""The published cases, and the two mock profiles' scenario over HTTP."""

import http.client
import json
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.mesh.meshes import A, B, envelope, summary
from tests.mesh.published import ANCHOR, MANIFEST, TOP, judge, kind_of
from wardfs.mesh import canonical, states, validation
from wardfs.mesh.client import _OverUnix


def test_the_manifest_has_all_of_its_cases():
    assert (len(MANIFEST["schemaCases"]), len(MANIFEST["transitionCases"])) == (55, 7)


@pytest.mark.parametrize(
    "case", MANIFEST["schemaCases"], ids=lambda case: Path(case["fixture"]).stem
)
def test_a_schema_case(case):
    anchor = validation.trust_anchor(ANCHOR)
    fault = validation.fault(kind_of(case["schema"]), TOP / case["fixture"], anchor)
    assert (fault is None) == case["valid"], fault


@pytest.mark.parametrize("case", MANIFEST["transitionCases"], ids=lambda case: case["name"])
def test_a_transition_case(case):
    assert states.may_move(case["machine"], case["from"], case["to"]) == case["valid"]


def test_digests_are_the_published_ones():
    assert canonical.digest({"b": 1.0, "a": ["é", None, True]}).startswith("sha256:e89900f4be0e")
    assert canonical.digest({"a": 3, "-": 4, "10": 1, "9": 2}).startswith("sha256:48e443573803")


def test_canonical_json_is_what_javascript_prints(need, user):
    need("node")
    numbers = [0.1, -0.0, 1e-6, 1.5e-7, 1e20, 1e21, 1.25e300, 5e-324, 2**53 + 1, 10**30, -123.456]
    keys = ["\U0001f426", "\uff5e", "01", "4294967294", "4294967295", "7", "", "B", "a", "٣"]
    value = {key: [*numbers, '"\\\n\x00\x7f\u2028'] for key in keys}
    script = """
        const value = JSON.parse(require("fs").readFileSync(0, "utf8"));
        const pairs = Object.keys(value).sort().map((key) => [key, value[key]]);
        process.stdout.write(JSON.stringify(Object.fromEntries(pairs)));"""
    assert canonical.text(value) == user.run("node", "-e", script, input=json.dumps(value)).stdout


@pytest.fixture(params=["socket", "port"])
def over_http(request, bare, tmp_path):
    """Every response is held against the published schema too."""
    with ExitStack() as stack:

        def start():
            where = 0 if request.param == "port" else tmp_path / "mesh.sock"
            address = stack.enter_context(bare.server.listening(where))
            is_port = address.startswith("http://")
            link = http.client.HTTPConnection(address[7:]) if is_port else _OverUnix(Path(address))
            bare.link = stack.enter_context(closing(link))

        def exchange(who, sent):
            bare.link.request("POST", "/", json.dumps(sent), {"Authorization": f"Bearer {who}"})
            response = json.load(bare.link.getresponse())
            judge("jsonrpc", "response").validate(response)
            return response

        def restart():
            stack.close()
            bare.server.close()
            bare.open()
            start()

        start()
        bare.exchange, bare.restart = exchange, restart
        yield bare


def test_the_mock_profiles_scenario(over_http):
    mesh, received = over_http.set_up(), "message-durably-received"

    mesh.call("b", "tasks.publishSummary", summary=summary(), expectedPreviousVersion=None)
    assert mesh.call("a", "tasks.getSummary", task=B, relationshipId="rel_peer") == summary()
    missing = mesh.error("a", "tasks.getSummary", task=B, relationshipId="rel_boss")
    assert (missing, mesh.error("a", "tasks.list")) == ("task_summary_not_found", "jsonrpc_invalid")

    notice = {"envelope": envelope("notify"), "idempotencyKey": "idem_notice"}
    first, second = (mesh.whole("a", "messages.send", **notice) for _ in range(2))
    assert (first["operationReplay"], second) == (False, {**first, "operationReplay": True})
    (listed,) = mesh.call("b", "mailbox.listPending", receiver=B)["messages"]
    assert (listed["envelope"], listed["claim"]) == (notice["envelope"], None)
    name = {"senderIncarnationId": A["incarnationId"], "messageId": listed["envelope"]["messageId"]}
    seen = mesh.call("a", "inspector.snapshot", **name)
    assert (seen["disposition"]["delivery"], seen["adapterSubmission"]) == (
        "durably-received",
        None,
    )
    assert mesh.events(name) == [received]

    for decision in ("accepted", "rejected", "deferred"):
        name = mesh.send()
        token = mesh.call("b", "mailbox.claim", **name, expectedRevision=0)["claimToken"]
        mesh.call(
            "b", "mailbox.ack", **name, claimToken=token, decision=decision, expectedRevision=0
        )
        assert mesh.state(name)["decision"] == decision
        assert mesh.events(name) == [received, "mailbox-claimed", "receiver-decided"]
        source = mesh.call("a", "inspector.snapshot", **name)["provenance"]
        assert (source["authorship"], source["source"]["harness"], source["target"]["harness"]) == (
            *("peer-authored", "mock-event-watcher", "mock-pull-mailbox"),
        )

    for intent in ("steer", "interrupt"):
        stale = envelope(intent, freshness={"expectedObjectiveVersion": 3})
        assert mesh.error("a", "messages.send", envelope=stale) == "policy_denied"
        name = mesh.send(intent)
        answer = {"decision": "unsupported", "reasonCode": "unsupported-intent"}
        mesh.call("b", "messages.respond", **name, **answer, expectedRevision=0)
        assert mesh.events(name) == [received, "receiver-decided"]

    name = mesh.send("steer")
    assert name["messageId"] in mesh.waiting()
    assert mesh.revoke("boss")["invalidatedMessages"] == 1
    assert mesh.state(name)["decision"] == "revoked"
    assert mesh.events(name) == [received, "authorization-revoked"]
    assert name["messageId"] not in (waiting := mesh.waiting())

    events = mesh.call("a", "tasks.wait", task=A)
    mesh.restart()
    assert (mesh.waiting(), len(waiting)) == (waiting, 2)
    assert (mesh.call("a", "tasks.wait", task=A), len(events["events"])) == (events, 16)
    assert mesh.whole("a", "messages.send", **notice) == second
