"""The guarded symlinks of a ward, for the operations that report on them."""

from contextlib import suppress

from wardfs import paths
from wardfs.errors import StoreBroken
from wardfs.gate.integrity.links import Links, warnings
from wardfs.operations.call import Call

__all__ = ["Links", "links_of", "warnings"]


def links_of(call: Call) -> Links:
    store, targets = call.store, {}
    for surface in store.catalog:
        if surface.is_link:
            with suppress(StoreBroken):  # it is reported as snapped
                targets[surface.path] = paths.decode(bytes(store.bodies.of(surface).data))
    return Links(call.gate.policy, store.vault, call.record.directory, targets)
