"""Prunes, once a day, the text that is older than `retention_days` in the policy.

Each look notes the time, and the next one prunes what was old enough *then*. So a new or shorter
period erases nothing for a day, and nor does a clock that has jumped ahead.
"""

import json
from contextlib import suppress
from typing import NamedTuple

from wardfs.gate.gate import Gate
from wardfs.operations.history import pruning
from wardfs.operations.history.pruning import PrunePlan
from wardfs.operations.verify.retention import DAY, KEY, Retention
from wardfs.steps import Work
from wardfs.store.events.ledger import Entry
from wardfs.store.store import Store
from wardfs.text import counted

FAILED = "old text could not be pruned, as `retention_days` asks."

_NOTE = "retention"  # its row in `meta`


class _Look(NamedTuple):
    days: int | None = None
    time: int = 0


def due(store: Store, gate: Gate) -> int | None:
    """When `look` next has something to do."""
    last, days, now = _last(store), gate.policy.settings.retention_days, store.clock()
    if last.days != days or (days and (last.time > now or _is_unfinished(store))):
        return now
    return last.time + DAY if days else None


def look(store: Store, gate: Gate) -> Work[None]:
    """Do what is due. It raises `Refused` while another prune or a backup is in its way."""
    last, days, now = _last(store), gate.policy.settings.retention_days, store.clock()
    if days and _is_unfinished(store):
        with pruning.alone(store):
            yield from store.erasure.steps()
    if last.days != days or (days and last.time > now):
        store.remember(_NOTE, json.dumps(_Look(days, now)))
    elif days and last.time + DAY <= now:
        with pruning.alone(store):
            yield from _prune(store, gate, days, last.time - days * DAY)
        store.remember(_NOTE, json.dumps(_Look(days, now)))


def _prune(store: Store, gate: Gate, days: int, before: int) -> Work[None]:
    policy = gate.policy
    plan = yield from _planned(store, gate, days, before)
    if gate.policy is not policy or not (plan.versions or plan.proposals):
        return
    reason = f"ward.toml keeps old text for {counted(days, 'day')}"
    entry = Entry("prune", decision="permitted", reason=reason, detail={KEY: days})
    # A refused text is the only trace of what the familiar tried, and so gets its days too.
    for _ in pruning.mark(store, entry, plan, spares_since=before):
        yield
        if gate.policy is not policy:  # its authority has ended
            break
    yield from store.erasure.steps()


def _planned(store: Store, gate: Gate, days: int, before: int) -> Work[PrunePlan]:
    """What `prune --before` would take, less what `verify` could not accept or a repair needs."""
    retention, plan = Retention(store), PrunePlan()
    if retention.days_at(store.ledger.head() + 1) != days:
        return plan
    old = yield from pruning.by_age(store, gate, "", before)
    for path, numbers in old.versions.items():
        gate.inspector.inspect(path)
        for number in () if store.tensions.get(path) else numbers:
            version = store.history.version(path, number)
            if version and retention.had_ended(path, version, before):
                plan.versions.setdefault(path, []).append(number)
            yield
    for page in store.ledger.having("event", "proposal") if old.proposals else ():
        for event in page:
            retention.follow(event)
        yield
    for proposal in old.proposals:
        if retention.had_closed(proposal, before):
            plan.proposals.append(proposal)
        yield
    return plan


def _is_unfinished(store: Store) -> bool:
    return store.erasure.is_owed() and not store.erasure.is_running


def _last(store: Store) -> _Look:
    with suppress(ValueError, TypeError):
        days, time = json.loads(store.recall(_NOTE))
        return _Look(days, int(time))
    return _Look()
