"""Dropping text from history. The ledger keeps every event and every hash.

`verify` accepts missing text only where the signed request of a prune's event covers it, or the
policy's `retention_days` does.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby

from wardfs import paths
from wardfs.errors import BadInput, Refused
from wardfs.gate.gate import Gate
from wardfs.messages import history
from wardfs.messages.history import Spans, Unwanted
from wardfs.operations.call import Call, Done, Steps
from wardfs.operations.editing import no_surface
from wardfs.operations.history import copies, past
from wardfs.policy import POLICY_FILE
from wardfs.steps import Work
from wardfs.store.events.ledger import Entry
from wardfs.store.proposals import Proposal
from wardfs.store.store import Store
from wardfs.store.texts.contents import pruned_by
from wardfs.text import argument, visible


@dataclass(slots=True)
class PrunePlan:
    versions: dict[str, list[int]] = field(default_factory=dict)
    proposals: list[Proposal] = field(default_factory=list)
    kept: int = 0
    resets_baseline: bool = False
    lost: copies.Holders = field(default_factory=lambda: copies.Holders(set()))
    added: copies.Holders = field(default_factory=lambda: copies.Holders(set()))


def spans(numbers: Iterable[int]) -> Spans:
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda e: e[1] - e[0]))
    return [(run[0], run[-1]) for run in runs]


@contextmanager
def alone(store: Store) -> Iterator[None]:
    if store.erasure.is_running:
        raise Refused("Another prune is running. Try again when it has ended.")
    store.erasure.is_running = True
    try:
        yield
    finally:
        store.erasure.is_running = False


def _planned(store: Store, gate: Gate, asked: Unwanted) -> Work[PrunePlan]:
    if asked.path and asked.versions:
        found = yield from _of_versions(store, gate, asked.path, *asked.versions)
    elif asked.proposal is not None:
        found = yield from _of_proposal(store, asked.proposal)
    elif asked.before is not None:
        return (yield from by_age(store, gate, asked.path or "", asked.before))
    else:
        raise BadInput("Name what to prune: a version, a proposal or a time.")
    if found.lost.marks or found.added.marks:
        yield from copies.search(store, [found.lost, found.added])
    return found


def mark(store: Store, entry: Entry, found: PrunePlan, spares_since: int = 0) -> Work[None]:
    """Log the prune, a file a step, and owe its erasure. See `Erasure.owe` for `spares_since`."""
    # Recovery tells a crash from tampering by old versions, for files that are not on disk yet.
    store.settle()
    store.erasure.owe(spares_since)
    for path, numbers in found.versions.items():
        detail = {**entry.detail, "versions": spans(numbers)}
        with store.db.transaction():
            seq = store.ledger.append(replace(entry, path=path, detail=detail))
            for first, last in spans(numbers):
                store.history.prune(path, first, last, seq)
        yield
    for proposal in found.proposals:
        said = replace(entry, path=proposal.path or None, proposal=proposal.id)
        with store.db.transaction():
            store.proposals.prune(proposal.id, store.ledger.append(said))
        yield


def by_age(store: Store, gate: Gate, top: str, before: int) -> Work[PrunePlan]:
    """Choose what had ceased to be current by then, so every later moment can be restored."""
    found = PrunePlan()
    bases: set[tuple[str, int | None]] = set()
    for proposal in store.proposals.everything():
        is_old = proposal.state != "pending" and proposal.updated < before
        if is_old and paths.is_within(proposal.path, top):
            found.proposals += [proposal] if _texts(store, proposal) else []
        else:
            bases |= _bases(store, proposal)
        yield
    peaks = store.history.peak_contents(store.clock())
    last = None
    for path, version in store.history.everything(top):
        ended = [version] if version.removed and version.removed < before else []
        if last and last[0] == path and not last[1].removed and version.committed < before:
            ended.insert(0, last[1])
        last = path, version
        # Old rules are small, and `restore` reads in them which files were guarded.
        for each in ended if path != POLICY_FILE else ():
            if each.content in peaks or (path, each.number) in bases:
                found.kept += not pruned_by(each.content)
            elif not pruned_by(each.content):
                found.versions.setdefault(path, []).append(each.number)
        yield
    if last is None and not found.proposals:
        raise no_surface(store, gate.policy, top)
    return found


def _of_versions(store: Store, gate: Gate, path: str, first: int, last: int) -> Work[PrunePlan]:
    found = PrunePlan()
    for number in (first, last):
        past.version_of(store, gate.policy, path, number)
    surface, name = store.catalog.get(path), argument(path)
    if surface and last >= surface.version:
        raise Refused(
            f"Nothing was pruned: version {last} is how {visible(path)} is now. First take the "
            f"text out with `wardfs edit {name}`, or delete the file with `wardfs rm {name}`."
        )
    if path in store.mirror.behind:
        raise Refused(
            f"Nothing was pruned: the vault still has an old copy of {visible(path)}. "
            "`wardfs status` says why."
        )
    for number, edit in store.proposals.on(path):
        if any(first <= (base or 0) <= last for base in (edit.base_version, edit.read_version)):
            raise Refused(
                f"Nothing was pruned: proposal {number} waits, and was made from that text. Decide "
                f"it first; `wardfs proposals {number}` shows it."
            )
    earlier, contents = [], []
    for each, version in store.history.everything(path):
        if each == path and version.number <= last and not pruned_by(version.content):
            if version.number < first:
                earlier = [version.content]
            else:
                found.versions.setdefault(path, []).append(version.number)
                contents.append(version.content)
        yield
    found.resets_baseline = not store.history.peak_contents(store.clock()).isdisjoint(contents)
    yield from _mark(store, found, path, earlier, contents)
    return found


def _of_proposal(store: Store, number: int) -> Work[PrunePlan]:
    if (proposal := store.proposals.get(number)) is None:
        raise BadInput(f"There is no proposal {number}. `wardfs log` names those that there are.")
    if proposal.state == "pending":
        raise Refused(
            f"Nothing was pruned: proposal {number} waits. Run `wardfs reject {number}` first."
        )
    found = PrunePlan(proposals=[proposal] if _texts(store, proposal) else [])
    for edit in store.proposals.edits(number):
        if edit.content and not pruned_by(edit.content):
            base = store.history.version(edit.path, edit.base_version or 0)
            yield from _mark(
                store, found, edit.path, [base.content] if base else [], [edit.content]
            )
    return found


def _mark(
    store: Store, found: PrunePlan, path: str, earlier: list[int], contents: list[int]
) -> Work[None]:
    """Mark where the secret may be: in what the file has lost since, or else what came in."""
    surface = store.catalog.get(path)
    now = yield from copies.marks_of(store, [surface.content] if surface else [])
    had = yield from copies.marks_of(store, contents)
    first = yield from copies.marks_of(store, contents[:1])
    lost, added = had - now, (first - (yield from copies.marks_of(store, earlier))) & now
    found.lost.marks |= lost
    found.added.marks |= added if lost or added else had


def _texts(store: Store, proposal: Proposal) -> list[int]:
    contents = (edit.content for edit in store.proposals.edits(proposal.id))
    return [content for content in contents if content and not pruned_by(content)]


def _bases(store: Store, proposal: Proposal) -> set[tuple[str, int | None]]:
    """The versions that a proposal is shown against, and merged from."""
    return {
        (edit.path, number)
        for edit in store.proposals.edits(proposal.id)
        for number in (edit.base_version, edit.read_version)
    }


def prune(call: Call, asked: history.Prune | history.PlanPrune) -> Steps:
    gate, store = call.gate, call.store
    if isinstance(asked, history.PlanPrune):
        plan = yield from past.with_progress(store, _planned(store, gate, asked))
        return Done(_report(store, plan, 0))
    with alone(store):
        plan = yield from past.with_progress(store, _planned(store, gate, asked))
        before = store.db.size()
        if plan.versions or plan.proposals or store.erasure.is_owed():
            entry = call.writer.entry("prune", "permitted", asked.reason)
            yield from past.with_progress(store, mark(store, entry, plan))
            yield from past.with_progress(store, store.erasure.steps())
    return Done(_report(store, plan, max(0, before - store.db.size())))


def _report(store: Store, plan: PrunePlan, freed: int) -> history.Pruning:
    proposals = [each.id for each in plan.proposals]

    def holders(found: copies.Holders) -> history.Holders:
        current = {each.path: each.version for each in store.catalog}
        old = {
            path: sorted(set(numbers) - {current.get(path, 0), *plan.versions.get(path, ())})
            for path, numbers in found.versions.items()
        }
        return history.Holders(
            versions={path: spans(numbers) for path, numbers in old.items() if numbers},
            current=[path for path, each in found.versions.items() if current.get(path) in each],
            proposals=sorted(set(found.proposals).difference(proposals)),
        )

    return history.Pruning(
        versions={path: spans(numbers) for path, numbers in plan.versions.items()},
        proposals=proposals,
        kept=plan.kept,
        resets_baseline=plan.resets_baseline,
        lost_text_in=holders(plan.lost),
        added_text_in=holders(plan.added),
        freed_bytes=freed,
    )
