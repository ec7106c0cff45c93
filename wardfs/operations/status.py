"""The state of the ward as a whole, and the rule for one path."""

import os

from coven_threads import to_json
from coven_threads.approval import strictest
from wardfs import __version__
from wardfs.gate.gate import Gate
from wardfs.gate.rules import invariants
from wardfs.messages import health, replies, requests, timestamp
from wardfs.operations import leasing, links
from wardfs.operations.call import Call, Done, Steps, progress
from wardfs.operations.upkeep import backups
from wardfs.operations.weave import tension_of
from wardfs.policy import Tier
from wardfs.policy.approvals import HUMAN_REVIEW
from wardfs.store import rescue
from wardfs.store.store import Store
from wardfs.text import visible

_CHECKED = 100_000  # events that one `status` adds to the check of the ledger's chain


def status(call: Call, query: requests.Status) -> Steps:
    gate, store, record = call.gate, call.store, call.record
    if not query.brief:
        yield from progress(gate.inspector.sweep(deep=False), len(store.catalog))
        yield from progress(store.chain.check(_CHECKED), 0)
    surfaces, known = [], None if query.brief else links.links_of(call)
    for path in () if query.brief else _paths(store):
        if known and (store.catalog.get(path) or store.tensions.get(path)):  # it may have gone
            surfaces.append(_surface(store, gate, path, known).model_dump())  # a dict is smaller
        yield len(store.catalog), len(store.catalog)
    waiting = store.proposals.pending()
    behind = [
        f"{visible(path)} is committed, but its copy in the vault could not be written yet. "
        f"Is the disk full? {record.log} has the cause."
        for path in sorted(store.mirror.behind)
    ]
    level, short_of_it = gate.writers.level() if call.mounted else ("mount", None)
    failure = store.db.trouble()
    saved = [] if failure else rescue.warnings(store)
    warnings = list(filter(None, [failure, *saved, *call.warnings, *behind, short_of_it]))
    if broken_at := store.chain.broken_at:
        warnings.append(health.ledger_broken(broken_at).detail)
    warnings += links.warnings(each["unguarded"] for each in surfaces)
    warnings += gate.notices.git.warnings()
    warnings += [] if failure else backups.warnings(store)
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
        warnings=warnings + invariants.warnings(store.trusted_text_of, gate.policy),
        store_failure=failure,
        ledger_broken_at=broken_at,
        leases=[leasing.described(each) for each in gate.leases.live()],
        lease_run_out=leasing.last_run_out(gate.leases),
    )
    return Done(found.model_dump() | {"surfaces": surfaces})


def explain(call: Call, query: requests.Explain) -> Done:
    store, gate, path = call.store, call.gate, query.path
    is_link = store.catalog.is_link(path)
    rule, approval = gate.policy.rule(path, is_link=is_link), gate.policy.approval_path(path)
    if rule.tier is not Tier.REVIEWED or not rule.probes:
        approval = strictest(approval, HUMAN_REVIEW)
    found = replies.Explanation(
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
        exists=store.catalog.get(path) is not None,
        has_surfaces=bool(store.catalog.names_in(path)),
        link=links.links_of(call).targets.get(path) if is_link else None,
    )
    return Done(found)


def thread(call: Call, query: requests.Thread) -> Done:
    store, gate, wanted = call.store, call.gate, query.id
    for path in _paths(store):
        rule = gate.policy.rule(path, is_link=store.catalog.is_link(path))
        if any(
            str(gate.threads.thread_id(path, who)) == wanted for who in gate.threads.writers(rule)
        ):
            gate.inspector.inspect(path)
            found = next(each for each in gate.threads.of(path, rule) if str(each.id) == wanted)
            trouble = store.tensions.get(path)
            return Done({"thread": to_json(found), "message": trouble and trouble.message})
    return Done(None)


def _paths(store: Store) -> list[str]:
    troubled = (path for path, _ in store.tensions.items())
    return sorted({*(surface.path for surface in store.catalog), *troubled})


def _surface(store: Store, gate: Gate, path: str, known: links.Links) -> replies.SurfaceStatus:
    surface, trouble = store.catalog.get(path), store.tensions.get(path)
    rule = gate.policy.rule(path, is_link=path in known.targets)
    return replies.SurfaceStatus(
        path=path,
        tier=rule.tier,
        tension=tension_of(store, path),
        threads=[str(gate.threads.thread_id(path, who)) for who in gate.threads.writers(rule)],
        version=surface.version if surface else None,
        size=surface.size if surface else None,
        keep=rule.keep,
        message=trouble.message if trouble else None,
        link=known.targets.get(path),
        unguarded=known.unguarded(path) if path in known.targets else None,
    )
