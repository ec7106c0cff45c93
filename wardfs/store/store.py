"""One ward's stored state, opened as a whole."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from blake3 import blake3
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from wardfs import signing
from wardfs.errors import BadInput, StoreBroken, WardError
from wardfs.store import rescue_files
from wardfs.store.catalog import Catalog, Surface
from wardfs.store.database import Database
from wardfs.store.events.chain import Chain
from wardfs.store.events.ledger import Clock, Entry, Ledger
from wardfs.store.events.repeats import Repeats
from wardfs.store.failures import NONSENSE, WAY_BACK
from wardfs.store.files.mirror import Mirror
from wardfs.store.files.touched import Touched
from wardfs.store.files.vault import Vault
from wardfs.store.keys import PrincipalKeys, WardKey
from wardfs.store.proposals import Proposals
from wardfs.store.recovery import roll_forward
from wardfs.store.tensions import Tensions
from wardfs.store.texts.bodies import Bodies
from wardfs.store.texts.contents import Contents
from wardfs.store.texts.erasure import Erasure
from wardfs.store.texts.history import History
from wardfs.store.windows import Windows
from wardfs.text import Bytes

log = logging.getLogger(__name__)

_DATABASE = "store.db"
_KEY = "ledger.key"


def create(folder: Path, ward_id: str, principals: Iterable[Ed25519PublicKey]) -> None:
    """Make an empty store beside the vault in `folder`."""
    key = WardKey.create(folder / _KEY)
    with closing(Database(folder / _DATABASE, create=True)) as db, db.transaction():
        db.rows("INSERT INTO meta VALUES ('id', ?), ('key', ?)", ward_id, key.public_line)
        trusted = []
        for principal in principals:
            PrincipalKeys(db).trust(principal, time.time_ns())
            trusted.append(signing.public_line(principal))
        detail = {"ward": ward_id, "ledger_key": key.public_line, "principal_keys": trusted}
        Ledger(db, key, ward_id, time.time_ns).append(Entry("protect", detail=detail))


class Store:
    """All of a ward's stored state. The caller holds the ward's lock, so there is only one."""

    def __init__(self, folder: Path, clock: Clock = time.time_ns) -> None:
        self.clock = clock
        rescue_files.finish(folder)
        with ExitStack() as opened:
            self.db = Database(folder / _DATABASE)
            opened.callback(self.db.close)
            with self.suspected():
                self._open(folder, opened)
            self._opened = opened.pop_all()

    def _open(self, folder: Path, opened: ExitStack) -> None:
        self.key = WardKey(folder / _KEY)
        meta = dict(self.db.rows("SELECT key, value FROM meta"))
        if meta.get("key") != self.key.public_line:
            raise StoreBroken(
                f"{folder / _KEY} is not the key that signed this ward's ledger. {WAY_BACK}"
            )
        self.id: str = meta["id"]
        (folder / "vault").mkdir(exist_ok=True)  # if it is gone, every surface snaps
        self.vault = Vault(folder / "vault")
        opened.callback(self.vault.close)
        self.principals = PrincipalKeys(self.db)
        self.ledger = Ledger(self.db, self.key, self.id, self.clock)
        self.chain = Chain(self.db, self.ledger)
        self.catalog = Catalog(self.db)
        self.repeats = Repeats(self.db, self.ledger, self.catalog, self.clock)
        self.contents = Contents(self.db)
        self.history = History(self.db, self.contents)
        self.proposals = Proposals(self.db, self.contents)
        self.tensions = Tensions(self.db)
        self.windows = Windows(self.db)
        self.bodies = Bodies(self.contents, self.vault)
        self.mirror = Mirror(self.db, self.vault, folder)
        self.touched = Touched(folder)
        self.erasure = Erasure(self.db, self.contents, self.history)
        roll_forward(self.db, self.vault, self.mirror, self.history, self.catch_up)
        with suppress(WardError):  # it stays owed, and `verify` says so
            for _ in self.erasure.steps() if self.erasure.is_owed() else ():
                pass

    @contextmanager
    def suspected(self) -> Iterator[None]:
        """Report a stumble as damage, round code that takes nothing from outside."""
        try:
            yield
        except (*NONSENSE, BadInput) as error:
            raise self.db.failure(f"a value in it is damaged ({type(error).__name__})") from error

    def close(self) -> None:
        self._opened.close()

    def text_of(self, path: str) -> Bytes | None:
        """The committed text, or None if there is no such surface."""
        surface = self.catalog.get(path)
        return self.bodies.of(surface).data if surface else None

    def trusted_text_of(self, path: str) -> Bytes | None:
        return None if path in self.bodies.unvouched else self.text_of(path)

    def recall(self, name: str) -> str:
        """What `remember` has stored under this name, or nothing."""
        return str(self.db.value("SELECT value FROM meta WHERE key = ?", name) or "")

    def remember(self, name: str, value: str) -> None:
        with self.db.transaction():
            self.db.rows("REPLACE INTO meta VALUES (?, ?)", name, value)

    def changes(self) -> int:
        """A count that grows with each write to the database."""
        return int(self.db.value("SELECT total_changes()"))

    def is_intact(self, surface: Surface) -> bool:
        """Does history hold this version's very bytes?"""
        version = self.history.version(surface.path, surface.version)
        if version is None or (version.content, version.hash) != (surface.content, surface.hash):
            return False
        if surface.version != self.history.latest(surface.path):
            return False
        try:
            return blake3(self.contents.load(surface.content)).digest() == surface.hash
        except StoreBroken:
            return False

    def catch_up(self, path: str) -> None:
        """Make one vault file what the database says that it is."""
        with self.mirror.following(path):
            if surface := self.catalog.get(path):
                self.mirror.write(surface, self.bodies.of(surface).data)
            else:
                self.mirror.remove(path)

    @property
    def is_settled(self) -> bool:
        return not (self.mirror.unsettled or self.repeats.unsaved)

    def settle(self) -> None:
        """Put on disk what may lag by a moment: the vault's files and the counts of repeats."""
        for path in list(self.mirror.behind):
            self.catch_up(path)
        self.mirror.settle()
        if self.repeats.unsaved:
            self.repeats.save()
