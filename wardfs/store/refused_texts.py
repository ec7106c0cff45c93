"""Texts that were refused, kept so that the owner can see what was tried.

Only its event names such a text, so nothing can apply it, and any prune erases it.
"""

from collections.abc import Iterator

from blake3 import blake3

from wardfs import paths
from wardfs.errors import BadInput
from wardfs.store.events.allowance import Allowance
from wardfs.store.events.ledger import Entry, Event
from wardfs.store.store import Store
from wardfs.store.texts.contents import Base, Pruned

REFUSED_TEXT = "refused_text"  # its key in an event's detail
_A_DAY = 100
_BYTES_A_DAY = 16 << 20
_REMEMBERED = 256


class RefusedTexts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._count, self._bytes = Allowance(store.clock), Allowance(store.clock)
        self._kept: dict[tuple[str, str], dict[str, object]] = {}
        store.ledger.listeners.append(self._hear)

    def keep(self, path: str, data: bytes) -> dict[str, object] | None:
        """Store a text, unless too many have come today. Returns what its event must say of it."""
        if len(data) > _BYTES_A_DAY:
            return None
        store, digest = self._store, blake3(data).hexdigest()
        if (path, digest) not in self._kept:
            if not (self._count.take(1, _A_DAY) and self._bytes.take(len(data), _BYTES_A_DAY)):
                return None
            surface = None if store.tensions.get(path) else store.catalog.get(path)
            base = surface and Base(surface.content, store.bodies.of(surface).data)
            with store.db.transaction():
                content = store.contents.add(data, base)
            if len(self._kept) >= _REMEMBERED:
                self._kept.clear()
            version = surface and surface.version
            self._kept[path, digest] = {"content": content, "hash": digest, "base": version}
        return self._kept[path, digest]

    def _hear(self, entry: Entry) -> None:
        if entry.event == "prune":
            self._kept.clear()


def events(store: Store, top: str) -> Iterator[Event]:
    for page in store.ledger.having(REFUSED_TEXT):
        yield from (each for each in page if paths.is_within(each.get("path", ""), top))


def sides(store: Store, event: Event) -> tuple[bytes, bytes]:
    """The file as it was then, and the text that was refused."""
    if not (said := event.get("detail", {}).get(REFUSED_TEXT)):
        raise BadInput(
            f"Event {event['seq']} has no refused text. `wardfs log --decision refused` says "
            "which have one."
        )
    data = bytes(store.contents.load(said["content"]))
    if blake3(data).hexdigest() != said["hash"]:
        raise Pruned(f"The refused text of event {event['seq']} is gone: any prune erases these.")
    return store.history.text(event["path"], said["base"]) or b"", data
