"""Whether a file's version follows on from the one before, or begins the file anew."""

from wardfs.store.store import Store
from wardfs.store.texts.history import Version

_ONE_SAVE = 5 * 10**9


def goes_on(store: Store, path: str, old: Version) -> bool:
    """Was the file there until its next version? Under a lease, vim moves it aside to save it."""
    if old.removed is None:
        return True
    new = store.history.version(path, old.number + 1)
    if new is None or new.committed - old.removed > _ONE_SAVE:
        return False
    return "lease" in (store.ledger.vouched(new.seq) or {}).get("detail", {})
