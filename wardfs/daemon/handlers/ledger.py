"""Reading the ledger, and checking it with all that it vouches for."""

from contextlib import suppress
from typing import Any

from wardfs.daemon.handlers.call import Call, Done, Handlers, Steps
from wardfs.errors import BadInput, StoreBroken
from wardfs.messages import history, timestamp
from wardfs.operations.history import audit_records
from wardfs.operations.verify import checkpoints
from wardfs.operations.verify import problems as audit
from wardfs.operations.verify.signatures import Signatures
from wardfs.store import rescue
from wardfs.store.store import Store

_LONGEST_PAGE = 1000
_STEP = 200
_MOST_PROBLEMS = 1000


def _log(call: Call, query: history.Log) -> Steps:
    store, most = call.gate.store, min(query.limit, _LONGEST_PAGE)
    head = store.ledger.head()
    before = query.before or head + 1
    found: list[history.Event] = []
    while len(found) < most and (
        page := store.ledger.newest(query.path, before, _STEP, query.after)
    ):
        for said in page:
            if len(found) < most and (event := _if_wanted(store, query, said)):
                found.append(event)
        before = page[-1]["seq"]
        yield max(head - before, 0), head
    return Done(found)


def event_at(store: Store, seq: int) -> history.Event:
    (said,) = store.ledger.newest(None, seq + 1, 1, seq - 1) or [{"seq": seq}]
    event = _if_wanted(store, history.Log(limit=1), said)
    assert event
    return event


def _if_wanted(store: Store, query: history.Log, said: dict[str, Any]) -> history.Event | None:
    """No filter hides an event that cannot be read."""
    seq = said["seq"]
    try:
        if not _matches(store, query, said):
            return None
        count = store.repeats.count(seq)
        if "request_in" in (proof := said.get("detail", {}).get("authorization", {})):
            proof["request"] = store.ledger.request_of(proof)
        return history.Event(**{**said, "time": timestamp(said["time"]), "count": count})
    except (AttributeError, ValueError, TypeError, KeyError, OverflowError):
        return history.Event(seq=seq, time=timestamp(0), event="unreadable", writer="")


def _matches(store: Store, query: history.Log, said: dict[str, Any]) -> bool:
    programs = [link.rpartition("[")[0] for link in said.get("chain", ())]
    for wanted, names in (
        (query.writers, [said["writer"], *programs]),
        (query.events, [said["event"]]),
        (query.decisions, [said.get("decision", "")]),
    ):
        if wanted and set(map(str.casefold, wanted)).isdisjoint(map(str.casefold, names)):
            return False
    if query.until is not None and said["time"] > query.until:
        return False
    if query.since is None or said["time"] >= query.since:
        return True
    return store.ledger.last_repeat(said["seq"]) >= query.since


def _records(call: Call, query: history.AuditRecords) -> Steps:
    found = []
    for done, seq in enumerate(query.events):
        if not 0 < seq <= call.gate.store.ledger.head():
            raise BadInput(f"There is no event {seq}. `wardfs log` lists them.")
        if record := audit_records.record_of(call.gate.store, seq):
            found.append(record)
        yield done, len(query.events)
    return Done(found)


def _verify(call: Call, query: history.Verify) -> Steps:
    store = call.gate.store
    total = audit.steps(store)
    lost = checkpoints.fault(store, query.checkpoint) if query.checkpoint else None
    problems = [lost] if lost else []
    signatures = Signatures(store)
    for done, problem in enumerate(audit.problems(call.gate, signatures)):
        if problem and len(problems) < _MOST_PROBLEMS and problem not in problems[-1:]:
            problems.append(problem)
        yield min(done, total), total
    warnings = []
    with suppress(StoreBroken):  # which is among the problems
        warnings = rescue.warnings(store)
    found = history.Verification(
        ok=not problems,
        surfaces=len(store.catalog),
        versions=store.history.count(),
        events=store.ledger.head(),
        problems=problems,
        partly_checked=signatures.partly_checked,
        warnings=warnings,
    )
    return Done(found)


HANDLERS: Handlers = {
    history.Log: _log,
    history.AuditRecords: _records,
    history.Verify: _verify,
    history.TakeCheckpoint: lambda call, query: Done(
        checkpoints.take(call.gate.store, query.replaces)
    ),
}
