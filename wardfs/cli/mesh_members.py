"""mesh join, register, retire, grant, token, revoke, status."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, cast

import typer
from pydantic import ValidationError

from wardfs import home
from wardfs.cli import moments, output, session
from wardfs.cli.output import say
from wardfs.errors import BadInput
from wardfs.mesh import directory, methods, tokens
from wardfs.mesh.coordinator import Coordinator, run
from wardfs.mesh.coordinator.call import Call
from wardfs.mesh.models import ControlPrincipal, Grant, TaskPrincipal
from wardfs.mesh.models.base import problem, stamp
from wardfs.mesh.states import Intent
from wardfs.text import counted, visible

SERVER = "server"  # the role of the process that carries the wards' messages


def database(given: Path | None, *, create: bool = False) -> Path:
    file = given.expanduser().absolute() if given else home.data_folder() / "mesh" / "mesh.db"
    if ward := home.holding(home.resolved(file)):
        raise BadInput(
            f"The mesh's database must not be in the ward at {visible(str(ward.directory))}, "
            "where its familiar could change it. Name another place."
        )
    if not create and not file.exists():
        raise BadInput(
            f"There is no mesh at {visible(str(file))} yet. "
            "`wardfs mesh join NAME` or `wardfs mesh register NAME` starts one."
        )
    return file


@contextmanager
def as_owner(db: Path | None, *, create: bool = False) -> Iterator[Call]:
    """One transaction. Print after it, when what is said has been committed."""
    coordinator = Coordinator(database(db, create=create))
    with closing(coordinator), coordinator.acting(directory.OWNER) as call:
        try:
            yield call
        except ValidationError as error:
            raise BadInput(f"Nothing was changed. Put this right: {problem(error)}.") from error


def report(as_json: bool, facts: object, words: str) -> None:
    output.print_json(facts) if as_json else say(visible(words, "\n"))


def is_served(call: Call) -> bool:
    with call.db.role(SERVER) as is_free:
        return not is_free


def join(ctx: typer.Context, db: Path | None, name: str, as_json: bool) -> None:
    ward = session.chosen(ctx)
    record, (head,) = ward.record, ward.log(limit=1)
    record.must_be_in_reach()
    with as_owner(db, create=True) as call:
        member = directory.join(call, name, record.id, record.directory, head.seq)
        hint = (
            ""
            if is_served(call)
            else "\nKeep `wardfs mesh serve` running: it carries their messages."
        )
    words = f"The familiar of {record.directory} is {name}, and its ward is {member.task.task_id}."
    report(as_json, {"familiar": member.familiar.dump(), "ward": member.task.dump()}, words + hint)


def register(db: Path | None, name: str, harness: str, as_json: bool) -> None:
    with as_owner(db, create=True) as call:
        task = directory.register(call, name, harness)
    words = f"Registered {name}, as {task.incarnation_id}. `wardfs mesh token {name}` lets it in."
    report(as_json, task.dump(), words)


def retire(db: Path | None, name: str, as_json: bool) -> None:
    with as_owner(db) as call:
        gone = directory.retire(call, directory.ref(directory.find(call, name)))
    names = " and ".join(each.task_id for each in gone)
    report(as_json, [each.dump() for each in gone], f"Retired {names}.")


def grant(
    db: Path | None, source: str, target: str, intents: list[str], until: str | None, as_json: bool
) -> None:
    end = None
    if until is not None:
        end = moments.read(until, now := time.time_ns(), may_be_ahead=True).last // 10**6
        if end <= now // 10**6:
            raise BadInput(f"'{visible(until)}' is in the past. Give a later time.")
    with as_owner(db) as call:
        ends = [directory.ref(directory.find(call, name)) for name in (source, target)]
        usual = ["suggest"] if directory.is_ward(call, ends[1]) else ["notify", "suggest"]
        made = directory.grant(call, ends[0], ends[1], cast(list[Intent], intents or usual), end)
    lines = (f"{_terms(each)}. `wardfs mesh revoke {each.grant_id}` ends that." for each in made)
    report(as_json, [each.dump() for each in made], "\n".join(lines))


def token(
    db: Path | None, task: str | None, user: str | None, policy: str | None, as_json: bool
) -> None:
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


def revoke(db: Path | None, id: str, as_json: bool) -> None:
    with as_owner(db) as call:
        id, stopped = visible(id), 0
        if (version := call.db.value("SELECT version FROM grants WHERE id = ?", id)) is not None:
            asked = methods.Revoke(grant_id=id, expected_grant_version=version)
            stopped = (
                run(Call(call.db, call.now, directory.POLICY), asked).invalidated_messages or 0
            )
        elif not tokens.revoke(call, id):  # not repeated, since it may be the token itself
            raise BadInput("No grant or token has that id. `wardfs mesh status` lists them.")
    words = f"Revoked {id}" + f", and stopped {counted(stopped, 'message')}" * bool(stopped)
    report(as_json, {"id": id, "stopped": stopped}, f"{words}.")


def status(db: Path | None, as_json: bool) -> None:
    with as_owner(db) as call:
        tasks, grants, served = directory.live_tasks(call), directory.grants(call), is_served(call)
        members = directory.members(call)
        issued = call.db.rows("SELECT * FROM tokens WHERE revoked IS NULL ORDER BY issued")
    wards = {t.incarnation_id: str(m.directory) for m in members for t in (m.task, m.familiar)}
    holders: list[dict[str, Any]] = [
        {"id": id, "principal": tokens.principal_of(who).dump(), "issuedAt": stamp(when)}
        for id, _, who, when, _ in issued
    ]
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


def shown_time(moment: str) -> str:
    """As it was sent, if it is one that only RFC 3339 has, such as a leap second."""
    try:
        return output.when(moment)
    except (ValueError, OverflowError):
        return moment
