"""The coordinator: each method is one function, run in one transaction."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

from wardfs.mesh import methods, rpc
from wardfs.mesh.coordinator import (
    messages,
    relationships,
    retention,
    submissions,
    summaries,
    tasks,
    views,
)
from wardfs.mesh.coordinator.call import Call, Caller
from wardfs.mesh.coordinator.database import MeshDatabase
from wardfs.mesh.errors import require
from wardfs.mesh.methods import R, Request

Clock = Callable[[], datetime]

_HANDLERS: dict[type[Request[Any]], Callable[[Call, Any], Any]] = {
    methods.Register: tasks.register,
    methods.GetTask: tasks.get,
    methods.Attach: tasks.attach,
    methods.UpdateRuntime: tasks.update_runtime,
    methods.RotateIncarnation: tasks.rotate,
    methods.PublishSummary: summaries.publish,
    methods.GetSummary: summaries.get,
    methods.Wait: views.wait,
    methods.Propose: relationships.propose,
    methods.IssueGrant: relationships.grant,
    methods.Revoke: relationships.revoke,
    methods.Send: messages.send,
    methods.Respond: messages.respond,
    methods.FailDelivery: messages.fail_delivery,
    methods.GetDisposition: views.disposition,
    methods.ListPending: messages.list_pending,
    methods.Claim: messages.claim,
    methods.Ack: messages.ack,
    methods.PrepareSubmission: submissions.prepare,
    methods.BeginSubmission: submissions.begin,
    methods.RecordReceipt: submissions.record_receipt,
    methods.ReconcileSubmission: submissions.reconcile,
    methods.GetSubmission: submissions.get,
    methods.ExpireDue: retention.expire_due,
    methods.PurgeContent: retention.purge,
    methods.ListAudit: views.audit,
    methods.Inspect: views.inspect,
}


def wall_clock() -> datetime:
    return datetime.now(UTC)


def run(call: Call, request: Request[R]) -> R:
    """Run a method for a caller in this process, which loses no answer and so needs no key."""
    with call.db.transaction():
        return cast(R, _HANDLERS[type(request)](call, request))


class Coordinator:
    def __init__(self, file: Path, clock: Clock = wall_clock) -> None:
        self.db = MeshDatabase(file)
        self._clock = clock

    @contextmanager
    def acting(self, caller: Caller, *, writes: bool = True) -> Iterator[Call]:
        with self.db.transaction(writes=writes):
            yield self._call(caller)

    def _call(self, caller: Caller) -> Call:
        """Start a call. Do so once the database is ours, so that time and order agree."""
        return Call(self.db, round(self._clock().timestamp() * 1000), caller)

    def answer(self, authenticate: Callable[[], Caller], asked: rpc.Asked) -> Any:
        """Run a request. A command's result is stored under its key, in the same transaction."""
        request, db = asked.request, self.db
        with db.transaction(writes=asked.key is not None):
            call = self._call(authenticate())
            if asked.key is None:
                return rpc.dumped(_HANDLERS[type(request)](call, request))
            scope = (asked.key, call.caller.authentication, request.method)
            query = "SELECT * FROM replays WHERE key = ? AND authentication = ? AND method = ?"
            if known := db.row(query, *scope):
                require(known["digest"] == asked.digest, "idempotency_conflict")
                return {"operationReplay": True, "value": json.loads(known["result"])}
            value = rpc.dumped(_HANDLERS[type(request)](call, request))
            stored = (asked.digest, call.now, json.dumps(value))
            db.rows("INSERT INTO replays VALUES (?,?,?,?,?,?)", *scope, *stored)
        if isinstance(request, methods.PurgeContent):
            db.forget_log()
        return {"operationReplay": False, "value": value}

    def close(self) -> None:
        self.db.close()
