"""Links from alerts to the cockpit. A link is a bare address, and so grants nothing.

The cockpit's address is that of the newest passkey, which the owner signed in. So there is no
setting by which the familiar could have an alert lead somewhere else.
"""

from collections.abc import Sequence
from contextlib import suppress

from wardfs.errors import WardError
from wardfs.store.store import Store


def with_link(store: Store, text: str, page: str = "") -> str:
    """Add a line that leads to a page of the ward, if the ward has a passkey."""
    with suppress(WardError):  # a broken store must stop no alert
        if cockpit := store.principals.cockpit():
            return f"{text}\n{cockpit}/w/{store.id}/{page}"
    return text


def page_of(proposals: Sequence[int]) -> str:
    return f"proposal?id={proposals[0]}" if len(proposals) == 1 else "proposals"
