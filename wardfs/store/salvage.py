"""Whatever can still be read of a store that may not open. Each part stands or falls alone."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from blake3 import blake3

from coven_threads import Snapped, SnapReason
from wardfs import paths, signing
from wardfs.errors import BadInput, StoreBroken
from wardfs.store.catalog import Surface, surface_of
from wardfs.store.database import Database
from wardfs.store.failures import NONSENSE
from wardfs.store.keys import PrincipalKeys, WardKey
from wardfs.store.proposals import Proposals
from wardfs.store.snapshot import DATABASE, KEY
from wardfs.store.tensions import Tensions
from wardfs.store.texts.contents import Contents

_DAMAGE = (StoreBroken, BadInput, MemoryError, *NONSENSE)


class Salvage:
    def __init__(self, db: Database | None, key: WardKey | None, ward_id: str) -> None:
        self._db = db
        self.surfaces: dict[str, Surface] = {}
        self.is_complete = False  # `surfaces` lacks none
        self.keys: dict[str, str] = {}  # the principal's, by fingerprint
        self.snapped: list[str] = []  # by the principal
        if db is None:
            return
        with suppress(*_DAMAGE):
            if key and db.value("SELECT value FROM meta WHERE key = 'key'") != key.public_line:
                key = None
        with suppress(*_DAMAGE):
            self._read_surfaces(db, key, ward_id)
        with suppress(*_DAMAGE):
            trusted = PrincipalKeys(db).trusted()
            if all(signing.fingerprint(public) == name for name, public in trusted.items()):
                self.keys = {name: signing.public_line(public) for name, public in trusted.items()}
        with suppress(*_DAMAGE):
            for path, (tension, _) in Tensions(db).items():
                if isinstance(tension, Snapped) and tension.reason is SnapReason.REVOKED:
                    self.snapped.append(path)

    def text_of(self, surface: Surface) -> bytes | None:
        with suppress(*_DAMAGE):
            assert self._db
            data = Contents(self._db).load(surface.content)
            if blake3(data).digest() == surface.hash:
                return bytes(data)
        return None

    def proposed(self) -> Iterator[tuple[int, str, bytes]]:
        """The texts of pending proposals, each with its id and path."""
        with suppress(*_DAMAGE):
            held = self._db and Proposals(self._db, Contents(self._db))
            for proposal in held.pending() if held else ():
                with suppress(*_DAMAGE):
                    assert held
                    for edit in held.edits(proposal.id):
                        if (text := held.read(edit)) is not None:
                            yield proposal.id, paths.checked(edit.path), text

    def _read_surfaces(self, db: Database, key: WardKey | None, ward_id: str) -> None:
        rows = db.rows("SELECT * FROM surfaces")
        for row in rows:
            with suppress(*_DAMAGE):
                surface = surface_of(row)
                signed = surface.signed_part(ward_id)
                if key is None or key.signed(b"surface", signed, surface.signature):
                    self.surfaces[paths.checked(surface.path)] = surface
        is_sound = db.value("PRAGMA quick_check(surfaces)") == "ok"
        self.is_complete = is_sound and 0 < len(rows) == len(self.surfaces)


@contextmanager
def opened(folder: Path, ward_id: str) -> Iterator[Salvage]:
    db = key = None
    with ExitStack() as stack:
        with suppress(StoreBroken):
            db = stack.enter_context(closing(Database(folder / DATABASE)))
        with suppress(StoreBroken):
            key = WardKey(folder / KEY)
        yield Salvage(db, key, ward_id)
