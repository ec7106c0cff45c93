"""The commands that erase a flagged secret from a file and from its history."""

from contextlib import suppress

from wardfs import secrets
from wardfs.errors import WardError
from wardfs.store.events.ledger import Event
from wardfs.store.store import Store
from wardfs.text import argument

_MOST_READ = 20  # versions, from the newest back


def command_for(store: Store, event: Event) -> str | None:
    """What to run for the secret that this event brought. None if its text is erased already."""
    path, number = event["path"], event.get("proposal")
    with suppress(WardError):
        if event.get("decision") == "held" and (proposal := store.proposals.get(number or 0)):
            if not any(store.proposals.read(each) for each in store.proposals.edits(proposal.id)):
                return None
            first = f"wardfs reject {number} && " if proposal.state == "pending" else ""
            return f"{first}wardfs prune --proposal {number}"
        if version := event.get("version"):
            return _for_versions(store, path, version)
    return None


def _for_versions(store: Store, path: str, first: int) -> str:
    history, last = store.history, store.history.latest(path)
    found = set(secrets.found_in(history.text(path, first) or b""))

    def has_one(number: int) -> bool:
        text = history.text(path, number) or b""
        return any(secret in text for secret in found)

    is_in_file = store.catalog.get(path) is not None and has_one(last)
    oldest = max(first, last - _MOST_READ)
    last = next((number for number in range(last, oldest, -1) if has_one(number)), oldest)
    prune = f"wardfs prune {argument(f'{path}@{first}..{last}')}"
    return f"wardfs edit {argument(path)} && {prune}" if is_in_file else prune
