"""mesh send, mailbox, respond, inspect, attest, purge, validate."""

import textwrap
import time
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from wardfs.cli import times
from wardfs.cli.arguments import AsJson
from wardfs.cli.commands.mesh.arguments import (
    Db,
    Intent,
    Source,
    Target,
    Task,
    as_owner,
    database,
    is_served,
    shown_time,
)
from wardfs.cli.render import output
from wardfs.cli.render.output import report, say
from wardfs.errors import BadInput, Refused
from wardfs.mesh import directory, mail, methods, results, validation
from wardfs.mesh.acp import interruption
from wardfs.mesh.coordinator import Coordinator, outcomes, run, submissions
from wardfs.mesh.models import Attestation, InterruptionResult
from wardfs.mesh.models.base import problem, stamp
from wardfs.text import counted, visible

_BATCH = 1000


_ANCHOR = typer.Option("--trust-anchor", metavar="FILE", help="The verifier's key, in JSON.")
MessageId = Annotated[str, typer.Argument(metavar="MESSAGE", help="Its id.")]
File = Annotated[Path, typer.Argument(metavar="FILE")]


class Decision(StrEnum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    DEFERRED = "deferred"


def send(
    source: Source,
    target: Target,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="After --, if it starts with -.")],
    intent: Annotated[Intent, typer.Option(case_sensitive=False)] = Intent.SUGGEST,
    path: Annotated[
        str | None,
        typer.Option("--path", metavar="PATH", help="Suggest adding TEXT to this file of a ward."),
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="TEXT is all of that file.")] = False,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")] = "No reason was given.",
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Send a message from one of your tasks, marked as written by you."""
    if replace and path is None:
        raise BadInput("--replace needs --path, which names the file.")
    with as_owner(db) as call:
        sender = directory.ref(directory.find(call, source))
        sent = mail.send_text(call, sender, target, intent.value, text, reason, path, not replace)
        waits = directory.is_ward(call, sent.target) and not is_served(call)
    report(as_json, sent.dump(), f"Queued {sent.message_id} for {sent.target.task_id}.")
    if waits:
        output.warn("The ward takes it once `wardfs mesh serve` runs.")


def mailbox(name: Task, db: Db = None, as_json: AsJson = False) -> None:
    """List the messages that wait for a task."""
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
            each.envelope.content[:100] + ("..." if len(each.envelope.content) > 100 else ""),
        )
        for each in waiting
    )
    output.table(("MESSAGE", "SENT", "FROM", "INTENT", "STATE", "TEXT"), rows)


def respond(
    id: MessageId,
    decision: Annotated[Decision, typer.Argument(case_sensitive=False)],
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Decide on a message, for the task that it was sent to."""
    with as_owner(db) as call:
        message = directory.message(call, id)
        if directory.is_ward(call, message.envelope.target):
            raise Refused(
                "That message is to a ward, and follows its proposal. Use `wardfs review`."
            )
        state = mail.respond(call, message, decision.value).state
    report(as_json, state.dump(), f"{message.envelope.message_id} is {decision}.")


def inspect(id: MessageId, db: Db = None, as_json: AsJson = False) -> None:
    """Show a message, who sent it, and all that became of it."""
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
    """An event's details, without the digests, keys and nested objects, which --json has."""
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
        "decision": state.decision + ("" if why in (None, state.decision) else f" ({why})"),
        "delivery": ": ".join(filter(None, (state.delivery, state.delivery_failure_reason))),
        "submission": seen.adapter_submission.state if seen.adapter_submission else "",
        "turn": stopped.results.model_turn.state if stopped else "",
        "outcome": state.outcome,
        "evidence": ", ".join(seen.evidence.refs or ()),
        "reason" if is_shown else "text hidden": seen.content.reason,
    }
    return [(name, value) for name, value in facts.items() if value]


def attest(
    file: File, anchor: Annotated[Path, _ANCHOR], db: Db = None, as_json: AsJson = False
) -> None:
    """Record a verifier's signed attestation of a message's outcome."""
    trusted = validation.trust_anchor(anchor)
    try:
        attestation = Attestation.read(validation.load(file))
    except ValueError as error:
        raise BadInput(visible(f"{file} is not an attestation: {problem(error)}.")) from error
    with as_owner(db) as call:
        state = outcomes.verify(call, attestation, trusted).state
    report(as_json, state.dump(), f"{attestation.subject.message_id} is externally verified.")


def purge(
    before: Annotated[str, typer.Option(metavar="TIME", help="Such as '30 days ago'.")],
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Remove the content of what had expired by then. Ids, digests and states stay."""
    cutoff = stamp(times.read(before, time.time_ns()).first // 10**6)
    count, has_more = 0, True
    with closing(Coordinator(database(db))) as coordinator:
        while has_more:  # in batches, so that a server is not kept waiting
            with coordinator.acting(directory.POLICY) as call:
                if run(call, methods.ExpireDue(limit=_BATCH)).has_more:
                    continue
                done = run(call, methods.PurgeContent(before=cutoff, limit=_BATCH))
            count += len(done.messages)
            sizes = [len(done.messages), len(done.proposal_ids), len(done.summary_ids)]
            has_more = _BATCH in (*sizes, len(done.adapter_refs), done.replay_records_deleted)
        coordinator.db.forget_log()
    words = f"Purged {counted(count, 'message')} that had expired by {output.when(cutoff)}."
    report(as_json, {"messages": count, "before": cutoff}, words)


def validate(
    kind: Annotated[str, typer.Argument(metavar="KIND", help="envelope, relationship-grant, ...")],
    file: File,
    anchor: Annotated[Path | None, _ANCHOR] = None,
    as_json: AsJson = False,
) -> None:
    """Check a JSON file against the protocol. An invalid one exits 1."""
    if (kind := kind.lower()) not in validation.KINDS:
        kinds = ", ".join(validation.KINDS)
        raise BadInput(f"ThreadMesh has no kind {visible(kind[:80])}. Name one of {kinds}.")
    fault = validation.fault(kind, file, validation.trust_anchor(anchor) if anchor else None)
    words = f"{file} is not a valid {kind}: {fault}." if fault else f"{file} is a valid {kind}."
    report(as_json, {"valid": fault is None, "problem": fault}, visible(words))
    if fault:
        raise typer.Exit(1)
