"""Tasks and their incarnations."""

import json
from typing import Any

from wardfs.mesh import canonical, methods, results
from wardfs.mesh.coordinator.call import Call
from wardfs.mesh.errors import require
from wardfs.mesh.models import TaskInput
from wardfs.mesh.models.base import Incarnation


def lookup(call: Call, task: Incarnation) -> Any:
    query = "SELECT * FROM tasks WHERE incarnation = ? AND name = ?"
    return call.db.row(query, task.incarnation_id, task.task_id)


def registered(call: Call, task: Incarnation) -> Any:
    require(row := lookup(call, task), "task_not_registered")
    return row


def live(call: Call, task: Incarnation) -> Any:
    row = registered(call, task)
    require(row["retired"] is None, "task_retired")
    return row


def managed(call: Call, task: Incarnation) -> Any:
    row = registered(call, task)
    require(call.is_task(task) or call.governs(row["owner"]), "task_not_authorized")
    return row


def shown(row: Any) -> results.Task:
    return results.Task(
        task_id=row["name"],
        incarnation_id=row["incarnation"],
        harness=row["harness"],
        state=row["state"],
        adapter_ref=json.loads(row["adapter_ref"] or "null"),
        runtime=json.loads(row["runtime"]),
        revision=row["revision"],
    )


def retire(call: Call, task: Incarnation) -> None:
    call.db.rows(
        "UPDATE tasks SET retired = ?, state = 'archived', revision = revision + 1 "
        "WHERE incarnation = ?",
        *(call.now, task.incarnation_id),
    )


def register(call: Call, asked: methods.Register) -> results.Registered:
    call.control_plane()
    task, said = asked.task, asked.task.dump()
    if (row := lookup(call, task)) is None:
        _add(call, task, call.owner)
        return results.Registered.read(said | {"revision": 0, "replay": False})
    stored = tuple(row[name] for name in ("owner", "harness", "state", "adapter_ref", "runtime"))
    require(stored == (call.owner, *_columns(task)), "idempotency_conflict")
    known = {"runtime": json.loads(row["runtime"]), "revision": row["revision"], "replay": True}
    return results.Registered.read(said | known)


def get(call: Call, asked: methods.GetTask) -> results.Task:
    return shown(managed(call, asked.task))


def attach(call: Call, asked: methods.Attach) -> results.Task:
    return _replace(call, asked, "adapter_ref", asked.adapter_ref)


def update_runtime(call: Call, asked: methods.UpdateRuntime) -> results.Task:
    return _replace(call, asked, "runtime", asked.runtime.dump())


def rotate(call: Call, asked: methods.RotateIncarnation) -> results.Rotated:
    call.control_plane()
    row = managed(call, asked.previous)
    _must_be_at(row, asked.expected_revision)
    require(asked.next.task_id == asked.previous.task_id, "task_rotation_id_mismatch")
    _add(call, asked.next, row["owner"])
    retire(call, asked.previous)
    ended = {"revision": row["revision"] + 1, "retiredAt": call.time}
    return results.Rotated(
        previous=results.Retired.read(asked.previous.dump() | ended),
        current=results.Successor.read(asked.next.dump() | {"revision": 0}),
    )


def _columns(task: TaskInput) -> tuple[str | None, ...]:
    adapter = canonical.text(task.adapter_ref) if task.adapter_ref else None
    runtime = canonical.text(task.runtime.dump() if task.runtime else {})
    return task.harness, task.state or "idle", adapter, runtime


def _add(call: Call, task: TaskInput, owner: str | None) -> None:
    is_taken = call.db.row("SELECT 1 FROM tasks WHERE incarnation = ?", task.incarnation_id)
    require(not is_taken, "incarnation_id_conflict")
    call.db.rows(
        "INSERT INTO tasks (incarnation, name, owner, harness, state, adapter_ref, runtime, "
        "revision) VALUES (?,?,?,?,?,?,?,0)",
        *(task.incarnation_id, task.task_id, owner, *_columns(task)),
    )


def _must_be_at(row: Any, revision: int) -> None:
    require(row["retired"] is None, "task_retired")
    require(row["revision"] == revision, "revision_conflict")


def _replace(
    call: Call, asked: methods.Attach | methods.UpdateRuntime, column: str, value: object
) -> results.Task:
    _must_be_at(managed(call, asked.task), asked.expected_revision)
    call.db.rows(
        f"UPDATE tasks SET {column} = ?, revision = revision + 1 WHERE incarnation = ?",
        *(canonical.text(value), asked.task.incarnation_id),
    )
    return shown(lookup(call, asked.task))
