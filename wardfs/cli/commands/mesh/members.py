"""mesh join, register, retire, grant, token, revoke, status."""

import time
from typing import Annotated, cast

import typer

from wardfs.cli import session, times
from wardfs.cli.arguments import AsJson
from wardfs.cli.commands.mesh.arguments import (
    Db,
    Intent,
    Source,
    Target,
    Task,
    as_owner,
    is_served,
    shown_time,
)
from wardfs.cli.render import output
from wardfs.cli.render.output import report, say
from wardfs.errors import BadInput
from wardfs.mesh import directory, states
from wardfs.mesh.coordinator import tokens
from wardfs.mesh.models import ControlPrincipal, Grant, TaskPrincipal
from wardfs.text import counted, visible


def join(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="What its familiar is called.")],
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Put a ward on the mesh: its familiar as NAME, and itself as NAME.ward."""
    ward = session.chosen(ctx)
    record, (head,) = ward.record, ward.log(limit=1)
    record.must_be_in_reach()
    with as_owner(db, create=True) as call:
        member = directory.join(call, name, record.id, record.directory, head.seq)
        served = is_served(call)
    words = f"The familiar of {record.directory} is {name}, and its ward is {member.task.task_id}."
    if not served:
        words += "\nKeep `wardfs mesh serve` running: it carries their messages."
    report(as_json, {"familiar": member.familiar.dump(), "ward": member.task.dump()}, words)


def register(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    harness: Annotated[str, typer.Option(metavar="NAME", help="What runs it.")] = "unknown",
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Register a task that has no ward."""
    with as_owner(db, create=True) as call:
        task = directory.register(call, name, harness)
    words = f"Registered {name}, as {task.incarnation_id}. `wardfs mesh token {name}` lets it in."
    report(as_json, task.dump(), words)


def retire(name: Task, db: Db = None, as_json: AsJson = False) -> None:
    """End a task, with its grants and tokens. A ward and its familiar leave together."""
    with as_owner(db) as call:
        gone = directory.retire(call, directory.ref(directory.find(call, name)))
    names = " and ".join(each.task_id for each in gone)
    report(as_json, [each.dump() for each in gone], f"Retired {names}.")


def grant(
    source: Source,
    target: Target,
    intents: Annotated[
        list[Intent] | None,
        typer.Option("--intent", case_sensitive=False, help="Else notify and suggest. Repeatable."),
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="When it ends.")] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Let one task write to another. A reply needs a grant of its own."""
    end = None
    if until is not None:
        end = times.read(until, now := time.time_ns(), may_be_ahead=True).last // 10**6
        if end <= now // 10**6:
            raise BadInput(f"'{visible(until)}' is in the past. Give a later time.")
    with as_owner(db) as call:
        ends = [directory.ref(directory.find(call, name)) for name in (source, target)]
        usual = ["suggest"] if directory.is_ward(call, ends[1]) else ["notify", "suggest"]
        wanted = cast(list[states.Intent], [each.value for each in intents or ()] or usual)
        made = directory.grant(call, ends[0], ends[1], wanted, end)
    lines = (f"{_terms(each)}. `wardfs mesh revoke {each.grant_id}` ends that." for each in made)
    report(as_json, [each.dump() for each in made], "\n".join(lines))


def token(
    task: Annotated[str | None, typer.Argument(metavar="[TASK]", help="For a task.")] = None,
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="For an owner of tasks. You are principal.")
    ] = None,
    policy: Annotated[
        str | None, typer.Option(metavar="NAME", help="For one who acts across owners.")
    ] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Issue a bearer token, and print it this once."""
    if sum(each is not None for each in (task, user, policy)) != 1:
        raise BadInput("Say who the token is for: give one of TASK, --user and --policy.")
    with as_owner(db, create=task is None) as call:
        who: ControlPrincipal | TaskPrincipal
        if task is not None:
            who = directory.principal(directory.find(call, task))
        else:
            kind = "policy" if user is None else "user"
            who = ControlPrincipal.read({"kind": kind, "principalId": user or policy or ""})
        id, secret = tokens.issue(call, who)
    report(as_json, {"id": id, "token": secret, "principal": who.dump()}, secret)
    if not as_json:
        output.warn(f"It is not shown again. `wardfs mesh revoke {id}` ends it.", "dim")


def revoke(
    id: Annotated[str, typer.Argument(metavar="ID", help="As `mesh status` shows it.")],
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """End a grant or a token, at once."""
    id = visible(id)
    with as_owner(db) as call:
        stopped = directory.revoke(call, id)
    also = f", and stopped {counted(stopped, 'message')}" if stopped else ""
    report(as_json, {"id": id, "stopped": stopped}, f"Revoked {id}{also}.")


def status(db: Db = None, as_json: AsJson = False) -> None:
    """List the tasks, and the grants and tokens in force."""
    with as_owner(db) as call:
        tasks, grants, served = directory.live_tasks(call), directory.grants(call), is_served(call)
        members, holders = directory.members(call), tokens.in_force(call)
    wards = {t.incarnation_id: str(m.directory) for m in members for t in (m.task, m.familiar)}
    if as_json:
        listed = [each.dump() | {"ward": wards.get(each.incarnation_id)} for each in tasks]
        granted = [each.dump() for each in grants]
        output.print_json({"served": served, "tasks": listed, "grants": granted, "tokens": holders})
        return
    say("The mesh is being served." if served else "No server runs. Start `wardfs mesh serve`.")
    _section(
        ("TASK", "INCARNATION", "HARNESS", "WARD"),
        [(t.task_id, t.incarnation_id, t.harness, wards.get(t.incarnation_id, "")) for t in tasks],
    )
    _section(("GRANT", "TERMS"), [(each.grant_id, _terms(each)) for each in grants])
    _section(
        ("TOKEN", "FOR", "ISSUED"),
        [(h["id"], _holder(h["principal"]), output.when(h["issuedAt"])) for h in holders],
    )


def _section(headers: tuple[str, ...], rows: list[tuple[str, ...]]) -> None:
    if rows:
        say()
        output.table(headers, rows)


def _holder(who: dict[str, str]) -> str:
    return f"{who['kind']} {who.get('taskId') or who['principalId']}"


def _terms(grant: Grant) -> str:
    until = f", until {shown_time(grant.expires_at)}" if grant.expires_at else ""
    intents = " and ".join(grant.allowed_intents)
    return f"{grant.source.task_id} may send {intents} to {grant.target.task_id}{until}"
