"""Reading the ledger, and checking it with all that it vouches for."""

from typing import Any

from wardfs.messages import history, timestamp
from wardfs.operations.call import Call, Done, Steps
from wardfs.operations.history import past
from wardfs.operations.history.provenance import grep
from wardfs.store.store import Store

_LONGEST_PAGE = 1000
_STEP = 200


def log(call: Call, query: history.Log) -> Steps:
    store, most = call.store, min(query.limit, _LONGEST_PAGE)
    head = store.ledger.head()
    before = query.before or head + 1
    found: list[history.Event] = []
    if query.grep:
        lines = yield from past.with_progress(
            store, grep.matches(store, query.path or "", query.grep)
        )
        for seq in sorted((each for each in lines if query.after < each < before), reverse=True):
            for said in store.ledger.newest(None, seq + 1, 1, seq - 1) if len(found) < most else ():
                said["detail"] = {**said.get("detail", {}), "match": lines[seq]}
                found += filter(None, [_if_wanted(store, query, said)])
        return Done(found)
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
    """The event, if the query's filters let it by. None hides one that cannot be read."""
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
        (query.writers, [said["writer"], *programs, *_names(said)]),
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


def _names(said: dict[str, Any]) -> list[str]:
    """What else `--writer` takes: its process, its session, and its script's name."""
    script = said.get("script", "").rpartition("/")[2]
    return list(filter(None, (said.get("process"), said.get("session"), script)))
