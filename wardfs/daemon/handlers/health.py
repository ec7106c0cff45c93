"""The state of the ward as a whole, and stopping it."""

import logging
import os
from dataclasses import replace
from typing import Any, Literal

from coven_threads import Frayed, to_json
from coven_threads.approval import strictest
from wardfs import __version__
from wardfs.daemon.handlers.call import Call, Done, Handlers, Steps, progress
from wardfs.errors import Refused, WardError
from wardfs.gate.change import Change
from wardfs.gate.gate import Gate
from wardfs.gate.integrity import strands
from wardfs.gate.rules import invariants
from wardfs.gate.rules.decide import entry_for
from wardfs.messages import replies, requests, timestamp
from wardfs.policy import Tier
from wardfs.policy.approvals import HUMAN_REVIEW
from wardfs.store import rescue
from wardfs.store.failures import Unsaved
from wardfs.text import visible

log = logging.getLogger(__name__)


def _status(call: Call, query: requests.Status) -> Steps:
    gate, store, record = call.gate, call.gate.store, call.record
    if not query.brief:
        yield from progress(gate.inspector.sweep(deep=False), len(store.catalog))
    surfaces = []
    for path in () if query.brief else _paths(gate):
        if store.catalog.get(path) or store.tensions.get(path):  # it may have gone meanwhile
            surfaces.append(_surface(gate, path).model_dump())  # a dict is far smaller
        yield len(store.catalog), len(store.catalog)
    waiting = store.proposals.pending()
    behind = [
        f"{visible(path)} is committed, but its copy in the vault could not be written yet. "
        f"Is the disk full? {record.log} has the cause."
        for path in sorted(store.mirror.behind)
    ]
    level, short_of_it = gate.naming.level() if call.mounted else ("mount", None)
    failure = store.db.trouble()
    saved = [] if failure else rescue.warnings(store)
    warnings = list(filter(None, [failure, *saved, *call.warnings, *behind, short_of_it]))
    found = replies.Status(
        version=__version__,
        directory=str(record.directory),
        mounted=call.mounted,
        pid=os.getpid() if call.mounted else None,
        vault=str(record.vault),
        level=level,
        pending=len(waiting),
        oldest_pending=timestamp(waiting[0].created) if waiting else None,
        store_bytes=store.db.size(),
        surfaces=[],
        warnings=warnings + invariants.warnings(store, gate.policy),
        store_failure=failure,
    )
    return Done(found.model_dump() | {"surfaces": surfaces})


def _explain(gate: Gate, path: str) -> replies.Explanation:
    rule, approval = gate.policy.rule(path), gate.policy.approval_path(path)
    if rule.tier is not Tier.REVIEWED or not rule.probes:
        approval = strictest(approval, HUMAN_REVIEW)
    return replies.Explanation(
        path=path,
        tier=rule.tier,
        keep=rule.keep,
        writers=None if rule.writers is None else sorted(rule.writers),
        admission=rule.admission,
        scratch=rule.scratch,
        why=rule.why,
        approval_path=approval.kind.label if rule.guarded else None,
        veto_hours=approval.veto.duration.secs / 3600 if approval.veto else None,
        probes=[probe.id for probe in rule.probes],
        exists=gate.store.catalog.get(path) is not None,
        has_surfaces=bool(gate.store.catalog.names_in(path)),
    )


def _thread(gate: Gate, wanted: str) -> dict[str, Any] | None:
    for path in _paths(gate):
        rule = gate.policy.rule(path)
        if any(
            str(gate.threads.thread_id(path, who)) == wanted for who in gate.threads.writers(rule)
        ):
            gate.inspector.inspect(path)
            found = next(each for each in gate.threads.of(path, rule) if str(each.id) == wanted)
            trouble = gate.store.tensions.get(path)
            return {"thread": to_json(found), "message": trouble.message if trouble else None}
    return None


def _paths(gate: Gate) -> list[str]:
    troubled = (path for path, _ in gate.store.tensions.items())
    return sorted({*(surface.path for surface in gate.store.catalog), *troubled})


def _surface(gate: Gate, path: str) -> replies.SurfaceStatus:
    surface, trouble = gate.store.catalog.get(path), gate.store.tensions.get(path)
    rule = gate.policy.rule(path)
    tension: Literal["Holds", "Frayed", "Snapped"] = "Holds"
    if trouble:
        tension = "Frayed" if isinstance(trouble.tension, Frayed) else "Snapped"
    return replies.SurfaceStatus(
        path=path,
        tier=rule.tier,
        tension=tension,
        threads=[str(gate.threads.thread_id(path, who)) for who in gate.threads.writers(rule)],
        version=surface.version if surface else None,
        size=surface.size if surface else None,
        keep=rule.keep,
        message=trouble.message if trouble else None,
    )


def _unprotect(call: Call, command: requests.Unprotect) -> Steps:
    """The vault is about to become the folder, so it must hold only committed bytes."""
    store = call.gate.store
    yield from progress(call.gate.inspector.sweep(deep=True), len(store.catalog))
    store.settle()
    for path in sorted({*dict(store.tensions.items()), *store.mirror.behind}):
        surface, trouble = store.catalog.get(path), store.tensions.get(path)
        if surface is None or strands.vault_fault(store, surface):
            cause = trouble.message if trouble else f"the vault has no room for {path!r}"
            raise Refused(
                f"The folder was not given back: {cause}.\n"
                "Mend that first. `wardfs status` says how."
            )
    return _stop(call, command)


def _stop(call: Call, command: requests.Unmount | requests.Unprotect) -> Done:
    entry = entry_for(Change((), call.writer), command.op, call.gate.channel, "permitted", None)
    try:
        call.gate.store.ledger.append(replace(entry, channel=None))
    except Unsaved as error:
        raise Refused(
            f"The ward stays mounted. {error} To give the history up, run `kill {os.getpid()}`."
        ) from error
    except WardError as error:  # a full disk must not lock anyone in
        log.error("The %s could not be recorded: %s", command.op, error)
    return Done(replies.Outcome(), stops=True)


HANDLERS: Handlers = {
    requests.Status: _status,
    requests.Explain: lambda call, query: Done(_explain(call.gate, query.path)),
    requests.Thread: lambda call, query: Done(_thread(call.gate, query.id)),
    requests.Unmount: _stop,
    requests.Unprotect: _unprotect,
}
