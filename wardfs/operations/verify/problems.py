"""`verify`: every strand, the ledger's chain and signatures, every version and every proposal."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from blake3 import blake3

from wardfs import paths
from wardfs.errors import StoreBroken
from wardfs.gate.gate import Gate
from wardfs.gate.integrity import strands
from wardfs.messages import history
from wardfs.operations.call import Call, Done, Steps
from wardfs.operations.verify import checkpoints
from wardfs.operations.verify.signatures import Signatures, signed_request
from wardfs.store import rescue
from wardfs.store.events.ledger import Event
from wardfs.store.proposals import Proposal, Proposed
from wardfs.store.store import Store
from wardfs.store.texts.contents import pruned_by
from wardfs.store.texts.history import Version
from wardfs.text import visible

_MOST_PROBLEMS = 1000

UNERASED = "a prune did not finish, so its text may still be on disk: run it again"

Prune = tuple[Event, dict[str, Any]]  # the event, and what the principal asked for


def steps(store: Store) -> int:
    """About how many steps `problems` takes."""
    return len(store.catalog) + store.ledger.head() + store.history.count()


def problems(
    store: Store, gate: Gate, signatures: Signatures | None = None
) -> Iterator[str | None]:
    """Find each problem, one small check a step, so that the mount is served in between."""
    try:
        with store.suspected():
            yield from _problems(store, gate, signatures or Signatures(store))
    except StoreBroken as error:
        yield f"the rest could not be checked. {error}"


def _problems(store: Store, gate: Gate, signatures: Signatures) -> Iterator[str | None]:
    yield store.db.obstacle()
    yield from gate.inspector.sweep(deep=True)
    yield from (trouble.message for _, trouble in store.tensions.items())
    yield from _ledger(store, signatures)
    prunes = lru_cache(16)(partial(_prune, store))
    yield from _versions(store, prunes)
    for proposal in store.proposals.everything():
        edits = store.proposals.edits(proposal.id)
        is_whole = all(_is_kept(store, proposal, edit, prunes) for edit in edits)
        is_whole &= len(edits) == proposal.files
        yield None if is_whole else f"the text of proposal {proposal.id} is damaged"
    if store.erasure.is_owed() and not store.erasure.is_running:
        yield UNERASED


def _ledger(store: Store, signatures: Signatures) -> Iterator[str | None]:
    is_whole = True
    for event, fault in store.ledger.checked():
        # Past a break, which keys were trusted is not known.
        is_whole = is_whole and not fault
        yield fault or (signatures.fault(event) if is_whole else None) or _lost(store, event)
    if is_whole:
        yield from list(signatures.unlogged_keys())


def _lost(store: Store, event: Event) -> str | None:
    """Report a row that an event tells of, and that is missing. Pruning leaves the rows."""
    path, number, proposal = event.get("path"), event.get("version"), event.get("proposal")
    is_commit = path and number and event.get("hash") and event.get("decision") == "permitted"
    if is_commit and not store.history.version(event["path"], event["version"]):
        return f"version {number} of {visible(event['path'])} is missing from the store"
    if proposal and event.get("decision") == "held" and not store.proposals.get(proposal):
        return f"proposal {proposal} is missing from the store"
    return None


def _versions(store: Store, prunes: Callable[[int], Prune | None]) -> Iterator[str | None]:
    """Check each version. It is rebuilt from the one before, so history is read once."""
    replay = store.contents.replay()
    for path, version in store.history.everything():
        name = f"version {version.number} of {visible(path)}"
        is_whole = _matches(replay, version)
        if not is_whole:  # a prune may have come since this page was read
            version = store.history.version(path, version.number) or version
            is_whole = _matches(store.contents.load, version)
        if not strands.is_vouched(store, path, version):
            yield f"the ledger lacks {name}"
        elif seq := pruned_by(version.content):
            is_asked = _covers(store, prunes(seq), path, version)
            yield None if is_asked else f"{name} is gone, and the principal did not prune it"
        else:
            yield None if is_whole else f"{name} is damaged in the store"
    for path in store.history.unlisted():
        yield f"{visible(path)} was never deleted, but the store has lost track of it"


def _matches(load: Callable[[int], bytearray], version: Version) -> bool:
    with suppress(StoreBroken):
        return version.content > 0 and blake3(load(version.content)).digest() == version.hash
    return False


def _prune(store: Store, seq: int) -> Prune | None:
    event = store.ledger.vouched(seq)
    request = event and signed_request(store, event)
    return (event, request) if event and request and request.get("op") == "prune" else None


def _covers(store: Store, prune: Prune | None, path: str, version: Version) -> bool:
    if prune is None:
        return False
    event, asked = prune
    logged = event["detail"].get("versions", ())
    if event.get("path") != path or not any(a <= version.number <= b for a, b in logged):
        return False
    if asked.get("path") and (span := asked.get("versions")):
        return bool(asked["path"] == path and span[0] <= version.number <= span[1])
    following = store.history.version(path, version.number + 1)
    return _was_old(asked, path, version.removed or (following and following.committed))


def _was_old(asked: dict[str, Any], path: str, ended: int | None) -> bool:
    is_within = paths.is_within(path, asked.get("path") or "")
    return bool(is_within and ended and ended < (asked.get("before") or 0))


def _is_kept(
    store: Store, proposal: Proposal, edit: Proposed, prunes: Callable[[int], Prune | None]
) -> bool:
    if seq := pruned_by(edit.content):
        prune = prunes(seq)
        if not prune or prune[0].get("proposal") != proposal.id or proposal.state == "pending":
            return False
        asked = prune[1]
        is_named = asked.get("proposal") == proposal.id
        return is_named or _was_old(asked, proposal.path, proposal.updated)
    try:
        return (store.proposals.read(edit) is None) == (edit.hash is None)
    except StoreBroken:
        return False


def verify(call: Call, query: history.Verify) -> Steps:
    store = call.store
    total = steps(store)
    lost = checkpoints.fault(store, query.checkpoint) if query.checkpoint else None
    found = [lost] if lost else []
    signatures = Signatures(store)
    for done, problem in enumerate(problems(call.store, call.gate, signatures)):
        if problem and len(found) < _MOST_PROBLEMS and problem not in found[-1:]:
            found.append(problem)
        yield min(done, total), total
    warnings = []
    with suppress(StoreBroken):  # which is among the problems
        warnings = rescue.warnings(store)
    verification = history.Verification(
        ok=not found,
        surfaces=len(store.catalog),
        versions=store.history.count(),
        events=store.ledger.head(),
        problems=found,
        partly_checked=signatures.partly_checked,
        warnings=warnings,
    )
    return Done(verification)
