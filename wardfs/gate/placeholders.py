"""Empty files at reviewed names, which a harness's own sandbox makes to mount something over."""

from wardfs.gate.decision import PLACEHOLDER
from wardfs.gate.rules import names
from wardfs.store.catalog import Surface
from wardfs.store.permit import Edit, Remove, Write
from wardfs.store.store import Store


def is_made_or_removed(store: Store, edit: Edit) -> bool:
    """Does the edit make a harmless empty file, or remove one that was made so?"""
    surface = store.catalog.get(edit.path)
    if surface:
        return isinstance(edit, Remove) and is_placeholder(store, surface)
    # A later proposal for its text would not show that it is a program.
    if not isinstance(edit, Write) or edit.data or (edit.meta.mode or 0) & 0o111:
        return False
    return not names.would_hide(edit.path, lambda path: store.vault.lstat(path) is not None)


def is_placeholder(store: Store, surface: Surface) -> bool:
    """Is it one of these? An empty file that the owner made or approved is not."""
    made_by = [] if surface.size else store.ledger.newest(None, surface.seq + 1, 1)
    return bool(made_by) and PLACEHOLDER in made_by[0].get("detail", {})
