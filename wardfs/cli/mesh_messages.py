"""mesh send, mailbox, respond, inspect, attest, purge, validate."""

import textwrap
import time
from collections.abc import Sized
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, cast

import typer

from wardfs.cli import moments, output
from wardfs.cli.mesh_members import as_owner, database, is_served, report, shown_time
from wardfs.cli.output import say
from wardfs.errors import BadInput, Refused
from wardfs.mesh import directory, methods, post, results, states, validation
from wardfs.mesh.acp import interruption
from wardfs.mesh.coordinator import Coordinator, outcomes, run, submissions
from wardfs.mesh.models import Attestation, InterruptionResult
from wardfs.mesh.models.base import problem, stamp
from wardfs.text import counted, visible

_BATCH = 1000


class Words(NamedTuple):
    intent: str
    text: str
    reason: str
    path: str | None
    replace: bool


def send(db: Path | None, source: str, target: str, words: Words, as_json: bool) -> None:
    if words.replace and words.path is None:
        raise BadInput("--replace needs --path, which names the file.")
    with as_owner(db) as call:
        sender, intent = (
            directory.ref(directory.find(call, source)),
            cast(states.Intent, words.intent),
        )
        said = (words.text, words.reason, words.path, not words.replace)
        sent = post.send_text(call, sender, target, intent, *said)
        waits = directory.is_ward(call, sent.target) and not is_served(call)
    report(as_json, sent.dump(), f"Queued {sent.message_id} for {sent.target.task_id}.")
    if waits:
        output.warn("The ward takes it once `wardfs mesh serve` runs.")


def mailbox(db: Path | None, name: str, as_json: bool) -> None:
    waiting, cursor = list[results.Pending](), 0
    with as_owner(db) as call:
        task = directory.ref(directory.find(call, name))
        while True:
            asked = methods.ListPending(receiver=task, after_cursor=cursor, limit=100)
            page = run(directory.acting_as(call, task), asked)
            if page.next_cursor == cursor:
                break
            waiting += page.messages
            cursor = page.next_cursor
    if as_json or not waiting:
        report(as_json, [each.dump() for each in waiting], f"No message waits for {task.task_id}.")
        return
    rows = (
        (
            *(each.envelope.message_id, (shown_time(each.envelope.created_at), "dim")),
            *(each.envelope.sender.task_id, each.envelope.intent, each.disposition.decision),
            each.envelope.content[:100] + "..." * (len(each.envelope.content) > 100),
        )
        for each in waiting
    )
    output.table(("MESSAGE", "SENT", "FROM", "INTENT", "STATE", "TEXT"), rows)


def respond(db: Path | None, id: str, decision: str, as_json: bool) -> None:
    with as_owner(db) as call:
        message = directory.message(call, id)
        if directory.is_ward(call, message.envelope.target):
            raise Refused(
                "That message is to a ward, and follows its proposal. Use `wardfs review`."
            )
        state = post.respond(call, message, cast(states.Answer, decision)).state
    report(as_json, state.dump(), f"{message.envelope.message_id} is {decision}.")


def inspect(db: Path | None, id: str, as_json: bool) -> None:
    with as_owner(db) as call:
        message = directory.message(call, id)
        receiver = directory.acting_as(call, message.envelope.target)
        seen = run(receiver, methods.Inspect(**message.name))
        events = run(receiver, methods.ListAudit(**message.name))
        row = message.submission if seen.provenance.intent == "interrupt" else None
    stopped = interruption.result_of(submissions.record_of(row)) if row else None
    if as_json:
        more = {
            "audit": [each.dump() for each in events],
            "interruption": stopped and stopped.dump(),
        }
        output.print_json(seen.dump() | more)
        return
    output.labelled(_facts(seen, stopped))
    if seen.content.value is not None:
        say("\n" + textwrap.indent(visible(seen.content.value, "\n"), "| ", lambda _: True))
    say()
    rows = (((output.when(e.occurred_at), "dim"), e.event_type, _detail(e)) for e in events)
    output.table(("WHEN", "EVENT", "DETAIL"), rows)


def _detail(event: results.Event) -> str:
    """Without the digests, keys and nested objects, which --json has."""
    return ", ".join(
        f"{name} {value}"
        for name, value in event.detail.items()
        if not (name.endswith(("Digest", "Key")) or isinstance(value, list | dict))
    )


def _facts(seen: results.Snapshot, stopped: InterruptionResult | None) -> list[tuple[str, str]]:
    source, state, is_shown = seen.provenance, seen.disposition, seen.content.state == "visible"
    why, sender = state.decision_reason_code, source.source
    facts = {
        "message": f"{seen.message_id}: {source.intent}, {source.authorship}",
        "from": f"{sender.task_id} ({sender.incarnation_id}, {sender.harness})",
        "to": f"{source.target.task_id} ({source.target.incarnation_id})",
        "expires": shown_time(seen.lifecycle.expires_at),
        "decision": state.decision + f" ({why})" * (why not in (None, state.decision)),
        "delivery": ": ".join(filter(None, (state.delivery, state.delivery_failure_reason))),
        "submission": seen.adapter_submission.state if seen.adapter_submission else "",
        "turn": stopped.results.model_turn.state if stopped else "",
        "outcome": state.outcome,
        "evidence": ", ".join(seen.evidence.refs or ()),
        "reason" if is_shown else "text hidden": seen.content.reason,
    }
    return [(name, value) for name, value in facts.items() if value]


def attest(db: Path | None, file: Path, anchor: Path, as_json: bool) -> None:
    trusted = validation.trust_anchor(anchor)
    try:
        attestation = Attestation.read(validation.load(file))
    except ValueError as error:
        raise BadInput(visible(f"{file} is not an attestation: {problem(error)}.")) from error
    with as_owner(db) as call:
        state = outcomes.verify(call, attestation, trusted).state
    report(as_json, state.dump(), f"{attestation.subject.message_id} is externally verified.")


def purge(db: Path | None, before: str, as_json: bool) -> None:
    cutoff = stamp(moments.read(before, time.time_ns()).first // 10**6)
    count, has_more = 0, True
    with closing(Coordinator(database(db))) as coordinator:
        while has_more:  # in batches, so that a server is not kept waiting
            with coordinator.acting(directory.POLICY) as call:
                if run(call, methods.ExpireDue(limit=_BATCH)).has_more:
                    continue
                done = run(call, methods.PurgeContent(before=cutoff, limit=_BATCH))
            count += len(done.messages)
            kinds: tuple[Sized, ...] = (
                done.messages,
                done.proposal_ids,
                done.summary_ids,
                done.adapter_refs,
            )
            has_more = _BATCH in (*map(len, kinds), done.replay_records_deleted)
        coordinator.db.forget_log()
    words = f"Purged {counted(count, 'message')} that had expired by {output.when(cutoff)}."
    report(as_json, {"messages": count, "before": cutoff}, words)


def validate(kind: str, file: Path, anchor: Path | None, as_json: bool) -> None:
    if (kind := kind.lower()) not in validation.KINDS:
        kinds = ", ".join(validation.KINDS)
        raise BadInput(f"ThreadMesh has no kind {visible(kind[:80])}. Name one of {kinds}.")
    fault = validation.fault(kind, file, validation.trust_anchor(anchor) if anchor else None)
    words = f"{file} is not a valid {kind}: {fault}." if fault else f"{file} is a valid {kind}."
    report(as_json, {"valid": fault is None, "problem": fault}, visible(words))
    if fault:
        raise typer.Exit(1)
