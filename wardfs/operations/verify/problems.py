"""`verify`: every strand, the ledger's chain and signatures, every version and every proposal."""

from collections.abc import Iterator
from contextlib import suppress

from wardfs.errors import StoreBroken
from wardfs.gate.gate import Gate
from wardfs.gate.integrity import strands
from wardfs.messages import history
from wardfs.operations.call import Call, Done, Steps
from wardfs.operations.verify import checkpoints, retention
from wardfs.operations.verify.prunes import Prunes
from wardfs.operations.verify.retention import Retention
from wardfs.operations.verify.signatures import Signatures
from wardfs.steps import Work, at_once
from wardfs.store import rescue
from wardfs.store.events.ledger import Event
from wardfs.store.proposals import Proposal, Proposed
from wardfs.store.store import Store
from wardfs.store.texts.contents import pruned_by
from wardfs.store.texts.replay import Replay
from wardfs.text import visible

_MOST_PROBLEMS = 1000

UNERASED = "a prune did not finish, so its text may still be on disk: run it again"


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
    prunes = Prunes(store)
    yield from _ledger(store, signatures, prunes.retention)
    yield from _versions(store, prunes)
    yield from _proposals(store, prunes)
    if store.erasure.is_owed() and not store.erasure.is_running:
        yield UNERASED
    yield store.db.damage()  # the checks above name only what it has cost


def _ledger(store: Store, signatures: Signatures, kept: Retention) -> Iterator[str | None]:
    is_whole = True
    for event, fault in store.ledger.checked():
        # Past a break, which keys were trusted is not known.
        is_whole = is_whole and not fault
        kept.follow(event)
        if is_whole:
            fault = kept.fault(event) if retention.is_one(event) else signatures.fault(event)
        yield fault or _lost(store, event)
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


def _versions(store: Store, prunes: Prunes) -> Iterator[str | None]:
    """Check each version. It is rebuilt from the one before, so history is read once."""
    replay = Replay(store.contents)
    for path, version in store.history.everything():
        name = f"version {version.number} of {visible(path)}"
        is_whole = yield from _matches(replay, version.content, version.hash)
        if not (is_whole or pruned_by(version.content)):  # a prune may have come meanwhile
            version = store.history.version(path, version.number) or version
            is_whole = yield from _matches(replay, version.content, version.hash)
        if not strands.is_vouched(store, path, version):
            yield f"the ledger lacks {name}"
        elif pruned_by(version.content):
            is_asked = prunes.cover_version(path, version)
            yield None if is_asked else f"{name} is gone, and the principal did not prune it"
        else:
            yield None if is_whole else f"{name} is damaged in the store"
    for path in store.history.unlisted():
        yield f"{visible(path)} was never deleted, but the store has lost track of it"


def _proposals(store: Store, prunes: Prunes) -> Iterator[str | None]:
    """Check each proposal. The texts are read file by file, and any in doubt once more."""
    replay, in_doubt = Replay(store.contents), set[int]()
    for proposal, edit in (yield from store.proposals.by_file()):
        if not (yield from _is_kept(replay, prunes, proposal, edit)):
            in_doubt.add(proposal.id)
        yield None
    for listed in store.proposals.everything():
        proposal, edits = store.proposals.get(listed.id) or listed, store.proposals.edits(listed.id)
        is_whole = len(edits) == proposal.files
        for edit in edits if proposal.id in in_doubt else ():  # a prune may have come meanwhile
            is_whole &= at_once(_is_kept(replay, prunes, proposal, edit))
        yield None if is_whole else f"the text of proposal {proposal.id} is damaged"


def _is_kept(replay: Replay, prunes: Prunes, proposal: Proposal, edit: Proposed) -> Work[bool]:
    if seq := pruned_by(edit.content):
        return prunes.cover_proposal(seq, proposal)
    if edit.content is None:
        return edit.hash is None
    return (yield from _matches(replay, edit.content, edit.hash))


def _matches(replay: Replay, content: int, digest: bytes | None) -> Work[bool]:
    with suppress(StoreBroken):
        return content > 0 and (yield from replay.has(content, digest))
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
