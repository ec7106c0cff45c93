"""The first commit of a new ward, which brings the files in its vault under guard."""

from collections.abc import Callable

from coven_threads import Channel
from wardfs.gate.adoption import arrivals
from wardfs.gate.change import Change, Order, Writer
from wardfs.gate.gate import Gate
from wardfs.policy import Policy
from wardfs.store.permit import Write
from wardfs.store.store import Store

_BATCH_BYTES = 32 << 20
_BATCH_FILES = 500


def adopt_all(
    store: Store,
    policy: Policy,
    writer: Writer,
    done: Callable[[int], None],
    *,
    imported: str | None = None,
) -> Gate:
    """Commit every guarded file. `done` is told of each file's bytes.

    `imported` says where the files came from, if that is a `.weave` file.
    """
    gate = Gate(store, policy, Channel.SERIALIZATION if imported else Channel.MUTATION)
    order = Order("import", imported) if imported else Order("adopt")
    batch: list[Write] = []
    carried = 0
    for edit in arrivals(store.vault, policy, lambda path, found: True):
        batch.append(edit)
        carried += len(edit.data)
        done(len(edit.data))
        if carried > _BATCH_BYTES or len(batch) >= _BATCH_FILES:
            gate.submit(Change(tuple(batch), writer, order))
            batch, carried = [], 0
    if batch:
        gate.submit(Change(tuple(batch), writer, order))
    store.settle()
    return gate
