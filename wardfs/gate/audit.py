"""`verify`: every strand, the ledger's chain, every version and every waiting proposal."""

from collections.abc import Iterator

from blake3 import blake3

from wardfs.errors import StoreBroken
from wardfs.gate import strands
from wardfs.gate.gate import Gate
from wardfs.store.store import Store
from wardfs.text import visible


def steps(store: Store) -> int:
    """About how many steps `problems` takes."""
    return len(store.catalog) + store.ledger.head() + store.history.count()


def problems(gate: Gate) -> Iterator[str | None]:
    """One small check a step, so that the mount can be served in between."""
    store = gate.store
    yield from gate.inspector.sweep(deep=True)
    yield from (trouble.message for _, trouble in store.tensions.items())
    yield from store.ledger.faults()
    yield from _versions(store)
    for proposal in store.proposals.pending():
        try:
            for edit in store.proposals.edits(proposal.id):
                store.proposals.read(edit)
        except StoreBroken:
            yield f"the text of proposal {proposal.id} is damaged"
        yield None


def _versions(store: Store) -> Iterator[str | None]:
    """Each version is rebuilt from the one before, so a long history is read once."""
    replay = store.contents.replay()
    last_path, last_number = "", 0
    for path, version in store.history.everything():
        name = f"version {version.number} of {visible(path)}"
        if version.number != (last_number + 1 if path == last_path else 1):
            yield f"the versions before {name} are missing"
        last_path, last_number = path, version.number
        try:
            is_whole = blake3(replay(version.content)).digest() == version.hash
        except StoreBroken:
            is_whole = False
        if not is_whole:
            yield f"{name} is damaged in the store"
        else:
            yield None if strands.is_vouched(store, path, version) else f"the ledger lacks {name}"
    for path in store.history.unlisted():
        yield f"{visible(path)} was never deleted, but the store has lost track of it"
