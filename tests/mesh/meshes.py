"""A coordinator with a clock that the test sets, spoken to in the protocol's own JSON."""

import itertools
import json
from datetime import UTC, datetime, timedelta

from wardfs.mesh import Server
from wardfs.mesh.methods import Command
from wardfs.mesh.models import AuthContext
from wardfs.mesh.rpc import METHODS

SPEC = {"specVersion": "0.0-draft"}
START = "2026-08-20T09:00:00.000Z"
A = {"taskId": "task_a", "incarnationId": "inc_a000001"}
B = {"taskId": "task_b", "incarnationId": "inc_b000001"}
C = {"taskId": "task_c", "incarnationId": "inc_c000001"}
RUNTIME = {"runId": "run-1", "objectiveVersion": 4, "checkpoint": "cp-1"}
MODES = {
    "notify": "side-channel",
    "suggest": "checkpoint-offer",
    "steer": "active-steer",
    "interrupt": "interrupt-request",
}
PRINCIPALS = {
    "owner": {"kind": "user", "principalId": "ida"},
    "stranger": {"kind": "user", "principalId": "max"},
    "policy": {"kind": "policy", "principalId": "ops"},
    **{name: {"kind": "task", **task} for name, task in zip("abc", (A, B, C), strict=True)},
}
TOKENS = {
    name: AuthContext.read(
        {
            **SPEC,
            "authenticationId": f"authn_of-{name}-1",
            "mechanism": "local-static-token",
            "principal": principal,
            "authenticatedAt": START,
        }
    )
    for name, principal in PRINCIPALS.items()
}
_numbers = itertools.count(1)


def at(minutes):
    moment = datetime.fromisoformat(START) + timedelta(minutes=minutes)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def envelope(intent="suggest", **changes):
    is_control = intent in ("steer", "interrupt")
    return {
        **SPEC,
        "messageId": f"msg_{next(_numbers):07}",
        "messageType": "suggestion",
        "intent": intent,
        "claimStatus": "sender-asserted",
        "sender": {**A, "actorType": "agent", "harness": "mock-event-watcher"},
        "target": {**B, "harness": "mock-pull-mailbox"},
        "relationshipId": "rel_boss" if is_control else "rel_peer",
        "content": "Look at the second test again.",
        "reason": "It may be out of date.",
        "delivery": {"requestedMode": MODES[intent], "requiresDisposition": True},
        "createdAt": START,
        "expiresAt": at(30),
        **({"freshness": {"expectedObjectiveVersion": 4}} if is_control else {}),
        **changes,
    }


def draft(kind="peer", **changes):
    intents = ["notify", "suggest"] if kind == "peer" else ["steer", "interrupt"]
    return {
        **SPEC,
        "grantId": f"grant_{kind}-1",
        "grantVersion": 1,
        "relationshipId": f"rel_{kind}",
        "relationshipType": "peer" if kind == "peer" else "supervisor",
        "source": A,
        "target": B,
        "allowedIntents": intents,
        "allowedDeliveryModes": [MODES[each] for each in intents],
        "summaryVisibility": "coordination" if kind == "peer" else "none",
        "structuredGateResponses": False,
        "createdAt": at(-5),
        "expiresAt": at(60),
        **changes,
    }


def summary(**changes):
    named = {"relationshipId": "rel_peer", "grantId": "grant_peer-1", "grantVersion": 1}
    return {
        **SPEC,
        "summaryId": "sum_0000001",
        "summaryVersion": 1,
        "task": B,
        "projection": {**named, "summaryVisibility": "coordination"},
        "state": "running",
        "blockerHint": "It waits for the build.",
        "coordination": {"intents": ["notify"], "deliveryModes": ["side-channel"]},
        "sensitivity": "relationship-scoped",
        "audience": {"visibility": "relationship-scoped", "relationshipIds": ["rel_peer"]},
        "updatedAt": START,
        **changes,
    }


def proposal(**changes):
    return {
        **SPEC,
        "proposalId": "proposal_00001",
        "source": A,
        "target": B,
        "relationshipType": "peer",
        "requestedIntents": ["notify", "suggest"],
        "requestedDeliveryModes": ["side-channel", "checkpoint-offer"],
        "requestedSummaryVisibility": "coordination",
        "reason": "We share a build.",
        "proposedBy": {"actorType": "agent", "task": A},
        "createdAt": START,
        "expiresAt": at(10),
        **changes,
    }


def frame(method, **params):
    if issubclass(METHODS.get(method, object), Command):
        params.setdefault("idempotencyKey", f"idem_{next(_numbers):07}")
    return {"jsonrpc": "2.0", "id": next(_numbers), "method": method, "params": params}


class Mesh:
    def __init__(self, file):
        self.file, self.minutes = file, 0
        self.open()

    def open(self):
        self.server = Server(self.file, clock=self.now, tokens=TOKENS)

    def now(self):
        return datetime.fromisoformat(at(self.minutes)).astimezone(UTC)

    def exchange(self, who, request):
        return self.server.handle(json.dumps(request).encode(), f"Bearer {who}")

    def whole(self, who, method, **params):
        response = self.exchange(who, request := frame(method, **params))
        assert "error" not in response, response
        assert (response["id"], response["result"]["method"]) == (request["id"], method)
        return response["result"]["value"]

    def call(self, who, method, **params):
        value = self.whole(who, method, **params)
        return value["value"] if "operationReplay" in value else value

    def error(self, who, method, **params):
        response = self.exchange(who, frame(method, **params))
        assert "error" in response, response
        return response["error"]["data"]["threadmeshCode"].removeprefix("threadmesh_")

    def grant(self, terms, who="owner", how=None, **decision):
        decision = {"decisionId": "decision_00001", **decision}
        return (how or self.call)(who, "relationships.grant", grant=terms, decision=decision)

    def revoke(self, kind="peer", who="owner", how=None):
        which = {"grantId": f"grant_{kind}-1", "expectedGrantVersion": 1}
        return (how or self.call)(who, "relationships.revoke", **which)

    def set_up(self):
        self.call("owner", "tasks.register", task={**A, "harness": "mock-event-watcher"})
        b = {**B, "harness": "mock-pull-mailbox", "runtime": RUNTIME}
        self.call("owner", "tasks.register", task=b)
        self.grant(draft("peer"))
        self.grant(draft("boss"))
        return self

    def send(self, intent="suggest", **changes):
        """Gives the params that name the message."""
        self.call("a", "messages.send", envelope=(sent := envelope(intent, **changes)))
        return {"senderIncarnationId": A["incarnationId"], "messageId": sent["messageId"]}

    def accepted(self, intent="suggest", **changes):
        name = self.send(intent, **changes)
        self.call("b", "messages.respond", **name, decision="accepted", expectedRevision=0)
        return name

    def attach(self, session="one"):
        revision = self.call("b", "tasks.get", task=B)["revision"]
        self.call("b", "tasks.attach", task=B, adapterRef={"s": session}, expectedRevision=revision)

    def begun(self, name):
        """Gives the params that name the submission."""
        self.attach()
        prepared = self.call("b", "adapter.prepareSubmission", **name, expectedRevision=1)
        which = {"submissionId": prepared["submission"]["submissionId"], "expectedRevision": 1}
        assert "dispatch" in self.call("b", "adapter.beginSubmission", **which)
        return which

    def state(self, name):
        return self.call("a", "messages.getDisposition", **name)

    def events(self, name):
        return [each["eventType"] for each in self.call("a", "audit.list", **name)]

    def waiting(self):
        page = self.call("b", "mailbox.listPending", receiver=B)
        return [each["envelope"]["messageId"] for each in page["messages"]]
