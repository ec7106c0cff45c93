"""Sending and receiving for the tasks that live in wardfs: wards, familiars and adapters."""

import json
from collections.abc import Iterator

from pydantic import ValidationError

from wardfs.errors import BadInput
from wardfs.mesh import directory, methods, states
from wardfs.mesh.coordinator import messages, policy, retention, run, tasks
from wardfs.mesh.coordinator.call import Call
from wardfs.mesh.coordinator.stored import Message
from wardfs.mesh.errors import MeshError
from wardfs.mesh.models import (
    ControlPrincipal,
    Envelope,
    Freshness,
    Model,
    Receipt,
    Requested,
    Sender,
    Submission,
    TaskRef,
)
from wardfs.mesh.models.base import SPEC, new_id, problem, stamp
from wardfs.mesh.models.envelope import MessageType
from wardfs.mesh.results import Task
from wardfs.text import argument

UNTRUSTED = "THREADMESH_UNTRUSTED_PEER_CONTEXT_JSON_V1"  # the line before a peer's words

_ADVICE_LASTS = 7 * 24 * 3600_000  # milliseconds: a proposal may wait over a weekend
_CONTROL_LASTS = 60_000
_TYPES: dict[str, MessageType] = {"notify": "state-update", "suggest": "suggestion"}


class FileChange(Model):
    """The content, in JSON, of a `suggest` to a ward."""

    path: str
    text: str
    append: bool = True


def send(
    call: Call, source: TaskRef, target: Task, intent: states.Intent, content: str, reason: str
) -> Envelope:
    """Send under the first grant that allows it. `steer` and `interrupt` are for this run."""
    granted = directory.grants(call, source)
    grant = next(
        (g for g in granted if g.target.is_same(target) and intent in g.allowed_intents), None
    )
    if grant is None:
        ends = f"{argument(source.task_id)} {argument(target.task_id)}"
        raise MeshError(
            "policy_denied",
            f"No grant lets {source.task_id} send {intent} to {target.task_id}. "
            f"The owner can give one: `wardfs mesh grant {ends} --intent {intent}`.",
        )
    is_control = intent in states.STATE_CHANGING
    who, modes = call.caller.principal, grant.allowed_delivery_modes
    try:
        envelope = Envelope(
            spec_version=SPEC,
            message_id=new_id("msg"),
            message_type=_TYPES.get(intent, "action-request"),
            intent=intent,
            claim_status="sender-asserted",
            sender=Sender(
                **dict(source),
                actor_type=who.kind if isinstance(who, ControlPrincipal) else "agent",
                actor_id=who.principal_id if isinstance(who, ControlPrincipal) else None,
            ),
            target=directory.ref(target),
            relationship_id=grant.relationship_id,
            content=content,
            reason=reason,
            freshness=_freshness(target) if is_control else None,
            delivery=Requested(
                requested_mode=next(each for each in states.MODES[intent] if each in modes),
                requires_disposition=intent != "notify",
            ),
            created_at=call.time,
            expires_at=stamp(call.now + (_CONTROL_LASTS if is_control else _ADVICE_LASTS)),
        )
    except ValidationError as error:
        raise BadInput(f"That cannot be sent. Put this right: {problem(error)}.") from error
    run(call, methods.Send(envelope=envelope))
    return envelope


def send_text(
    call: Call,
    source: TaskRef,
    to: str,
    intent: states.Intent,
    text: str,
    reason: str,
    path: str | None = None,
    append: bool = True,
) -> Envelope:
    """Send a text. With `path`, it is a change to that file, and goes to that familiar's ward."""
    target = directory.find(call, to)
    wards = {m.familiar.incarnation_id: m.task for m in directory.members(call)}
    if path is None:
        if directory.is_ward(call, target) and intent == "suggest":
            raise BadInput(
                f"{target.task_id} is a ward. Give the path of the file that this is for."
            )
        return send(call, source, target, intent, text, reason)
    if ward := wards.get(target.incarnation_id):
        target = directory.find(call, ward.incarnation_id)
    if intent != "suggest" or not directory.is_ward(call, target):
        raise BadInput("A path goes only with a suggestion, to a ward or its familiar.")
    content = json.dumps({"path": path, "text": text, "append": append}, ensure_ascii=False)
    return send(call, source, target, intent, content, reason)


def _freshness(target: Task) -> Freshness:
    run_id, version = target.runtime.get("runId"), target.runtime.get("objectiveVersion")
    if run_id is None and version is None:
        raise MeshError(
            "policy_denied", f"{target.task_id} has no run under way, so nothing was sent."
        )
    return Freshness(expected_run_id=run_id, expected_objective_version=version)


def undecided(call: Call, task: TaskRef, after: int = 0) -> Iterator[Message]:
    """What waits for `task` and is still in force. The rest is closed on the way."""
    while page := messages.undecided(call, task.incarnation_id, after, messages.PAGE):
        yield from (each for each in page if not close_if_void(call, each))
        after = page[-1].seq


def close_if_void(call: Call, message: Message) -> bool:
    """Whether it has expired or lost its grant, in which case its sender can now see that."""
    if message.is_expired:
        if message.may_move("delivery", "expired"):
            retention.expire(call, message)
        return True
    if message.is_authorized:
        return False
    envelope, stale = message.envelope, None
    if envelope.intent in states.STATE_CHANGING and message.may_move("decision", "stale"):
        runtime = tasks.shown(tasks.registered(call, envelope.target)).runtime
        stale = policy.staleness(envelope.freshness, runtime)
    respond(call, message, "stale" if stale else "revoked", stale)
    return True


def respond(
    call: Call, message: Message, decision: states.Answer, reason: states.Reason | None = None
) -> Message:
    """Answer a message as its receiver. Gives the message as it is afterwards."""
    asked = methods.Respond(
        **message.name, decision=decision, reason_code=reason, expected_revision=message.revision
    )
    run(directory.acting_as(call, message.envelope.target), asked)
    return Message.at(call, message.seq)


def begin(call: Call, accepted: Message) -> Submission:
    """Begin a submission. Once committed, it counts as perhaps handed over, and never is again."""
    revision = accepted.revision
    prepared = run(call, methods.PrepareSubmission(**accepted.name, expected_revision=revision))
    id = prepared.submission.submission_id
    begun = run(call, methods.BeginSubmission(submission_id=id, expected_revision=revision))
    if begun.dispatch is None:
        raise MeshError("adapter_submission_in_flight")
    return begun.submission


def finish(call: Call, begun: Submission, operation: str, evidence: list[str] | None) -> None:
    receipt = Receipt(adapter_operation_id=operation, accepted_at=call.time, evidence_refs=evidence)
    id, revision = begun.submission_id, begun.expected_disposition_revision
    run(call, methods.RecordReceipt(submission_id=id, expected_revision=revision, receipt=receipt))


def attach(call: Call, task: TaskRef, adapter: dict[str, str]) -> None:
    now = run(call, methods.GetTask(task=task))
    if now.adapter_ref != adapter:
        run(call, methods.Attach(task=task, adapter_ref=adapter, expected_revision=now.revision))
