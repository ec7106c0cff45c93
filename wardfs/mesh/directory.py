"""Tasks and grants by name, as the principal's commands and the wards use them."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from wardfs.errors import BadInput
from wardfs.mesh import canonical, methods
from wardfs.mesh.coordinator import policy, run, tasks, tokens
from wardfs.mesh.coordinator.call import Call, Caller
from wardfs.mesh.coordinator.stored import Message
from wardfs.mesh.models import (
    ControlPrincipal,
    Grant,
    GrantDraft,
    TaskInput,
    TaskPrincipal,
    TaskRef,
)
from wardfs.mesh.models.base import SPEC, Incarnation, new_id, stamp
from wardfs.mesh.results import Task
from wardfs.mesh.states import MODES, STATE_CHANGING, Intent
from wardfs.text import some, visible

# Whoever can open the database is its principal.
OWNER = Caller("authn_local", ControlPrincipal(kind="user", principal_id="principal"))
POLICY = Caller("authn_local", ControlPrincipal(kind="policy", principal_id="principal"))
OF_WARD = ".ward"  # ends the name of a ward's own task

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


@dataclass(frozen=True, slots=True)
class Member:
    """A ward that has joined."""

    id: str
    directory: Path
    task: TaskRef
    familiar: TaskRef


def ref(task: Task) -> TaskRef:
    return TaskRef(task_id=task.task_id, incarnation_id=task.incarnation_id, harness=task.harness)


def principal(task: Incarnation) -> TaskPrincipal:
    return TaskPrincipal(kind="task", task_id=task.task_id, incarnation_id=task.incarnation_id)


def caller(task: Incarnation) -> Caller:
    return Caller(OWNER.authentication, principal(task))


def acting_as(call: Call, task: Incarnation) -> Call:
    return replace(call, caller=caller(task))


def live_tasks(call: Call) -> list[Task]:
    rows = call.db.rows("SELECT * FROM tasks WHERE retired IS NULL ORDER BY name")
    return [tasks.shown(row) for row in rows]


def find(call: Call, name: str) -> Task:
    """Find a live task by its name, or by its incarnation's id."""
    query = "SELECT * FROM tasks WHERE ? IN (name, incarnation) AND retired IS NULL"
    found = call.db.rows(query, visible(name))
    if len(found) > 1:
        ids = some([row["incarnation"] for row in found])
        raise BadInput(f"Several tasks are called {visible(name)}. Give one of: {ids}")
    if not found:
        raise BadInput(f"There is no task {visible(name[:200])}. `wardfs mesh status` lists them.")
    return tasks.shown(found[0])


def message(call: Call, given: str) -> Message:
    """Find a message by its id, or as SENDER-INCARNATION/ID: an id is only unique to its sender."""
    sender, _, id = visible(given).rpartition("/")
    rows = call.db.rows("SELECT * FROM messages WHERE id = ? AND ? IN ('', sender)", id, sender)
    if len(rows) > 1:
        ids = some([f"{row['sender']}/{id}" for row in rows])
        raise BadInput(f"Several senders have used that id. Give one of: {ids}")
    if not rows:
        raise BadInput(f"There is no message {visible(given[:200])}. Give an id like msg_1a2b3c4d.")
    return Message(call, rows[0])


def register(call: Call, name: str, harness: str) -> TaskRef:
    if not _NAME.fullmatch(name) or name.lower().endswith(OF_WARD):
        raise BadInput(
            f"'{visible(name[:80])}' cannot name a task. Give up to 64 ASCII letters, digits, "
            f"dots, dashes and underscores, not ending in {OF_WARD}."
        )
    return _register(call, name, harness)


def _register(call: Call, name: str, harness: str) -> TaskRef:
    if call.db.row("SELECT 1 FROM tasks WHERE name = ? COLLATE NOCASE AND retired IS NULL", name):
        raise BadInput(f"There is a task {name} already. Choose another name, or retire that one.")
    task = TaskInput(task_id=name, incarnation_id=new_id("inc"), harness=harness)
    run(call, methods.Register(task=task))
    return TaskRef(task_id=name, incarnation_id=task.incarnation_id, harness=harness)


def join(call: Call, name: str, ward: str, directory: Path, ledger: int) -> Member:
    """Put a ward on the mesh. `ledger` is its last event, of which the mesh hears nothing."""
    if known := next((each for each in members(call) if each.id == ward), None):
        raise BadInput(
            f"This ward has joined already, as {known.familiar.task_id}. "
            f"`wardfs mesh retire {known.familiar.task_id}` takes it out."
        )
    familiar, task = register(call, name, "familiar"), _register(call, name + OF_WARD, "wardfs")
    grant(call, task, familiar, ["notify"])
    call.db.rows("DELETE FROM held WHERE ward = ?", ward)
    call.db.rows(
        "REPLACE INTO wards VALUES (?,?,?,?,?,0)",
        *(ward, os.fsencode(directory), task.incarnation_id, familiar.incarnation_id, ledger),
    )
    return Member(ward, directory, task, familiar)


def members(call: Call) -> list[Member]:
    found = []
    for row in call.db.rows("SELECT * FROM wards"):
        query = "SELECT * FROM tasks WHERE incarnation = ? AND retired IS NULL"
        both = [call.db.row(query, row[each]) for each in ("task", "familiar")]
        if all(both):
            task, familiar = (ref(tasks.shown(each)) for each in both)
            found.append(Member(row["id"], Path(os.fsdecode(row["directory"])), task, familiar))
    return found


def is_ward(call: Call, task: Incarnation) -> bool:
    return bool(call.db.row("SELECT 1 FROM wards WHERE task = ?", task.incarnation_id))


def retire(call: Call, task: TaskRef) -> list[TaskRef]:
    """End a task, with its grants and tokens. A ward and its familiar leave together."""
    pairs = ([each.familiar, each.task] for each in members(call))
    leaving = next((pair for pair in pairs if task in pair), [task])
    for each in leaving:
        tasks.retire(call, each)
        call.db.rows(
            "UPDATE tokens SET revoked = ? WHERE principal = ? AND revoked IS NULL",
            *(call.now, canonical.text(principal(each).dump())),
        )
    return leaving


def grant(
    call: Call, source: TaskRef, target: TaskRef, intents: list[Intent], until: int | None = None
) -> list[Grant]:
    """Grant the intents. Advice and control are two relationships, so either can end alone."""
    made = []
    for is_control in (False, True):
        wanted = [i for i in MODES if i in intents and (i in STATE_CHANGING) == is_control]
        if not wanted:
            continue
        ends = (source.incarnation_id, target.incarnation_id)
        relationship = (
            f"rel_{'control' if is_control else 'advice'}_{canonical.digest([*ends])[-12:]}"
        )
        before = policy.current(call, *ends, relationship)
        draft = GrantDraft(
            spec_version=SPEC,
            grant_id=new_id("grant"),
            grant_version=before["version"] + 1 if before else 1,
            relationship_id=relationship,
            relationship_type="supervisor" if is_control else "peer",
            source=source,
            target=target,
            allowed_intents=wanted,
            allowed_delivery_modes=list(dict.fromkeys(m for i in wanted for m in MODES[i])),
            summary_visibility="none",
            structured_gate_responses=False,
            created_at=call.time,
            expires_at=None if until is None else stamp(until),
        )
        old = next((g for g in grants(call, source) if g.relationship_id == relationship), None)
        if old and (old.allowed_intents, old.expires_at) == (wanted, draft.expires_at):
            made.append(old)  # a new version would hide the messages that wait under it
            continue
        decision = methods.GrantDecision(decision_id=new_id("decision"))
        made.append(run(call, methods.IssueGrant(grant=draft, decision=decision)))
    return made


def revoke(call: Call, id: str) -> int:
    """End the grant or the token with that id. Returns how many messages that stopped."""
    if (version := call.db.value("SELECT version FROM grants WHERE id = ?", id)) is not None:
        asked = methods.Revoke(grant_id=id, expected_grant_version=version)
        return run(replace(call, caller=POLICY), asked).invalidated_messages or 0
    if not tokens.revoke(call, id):  # not repeated, since it may be the token itself
        raise BadInput("No grant or token has that id. `wardfs mesh status` lists them.")
    return 0


def grants(call: Call, source: Incarnation | None = None) -> list[Grant]:
    """The grants in force."""
    rows = call.db.rows(
        "SELECT body FROM grants g WHERE ?1 IN ('', source) AND revoked IS NULL "
        "AND coalesce(expires > ?2, 1) AND version = (SELECT max(version) FROM grants WHERE "
        "(source, target, relationship) = (g.source, g.target, g.relationship)) AND NOT EXISTS "
        "(SELECT 1 FROM tasks WHERE incarnation IN (source, target) AND retired IS NOT NULL) "
        "ORDER BY rowid",
        *(source.incarnation_id if source else "", call.now),
    )
    return [policy.terms(row["body"]) for row in rows]
