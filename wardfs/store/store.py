"""One ward's stored state, opened as a whole."""

import logging
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from blake3 import blake3
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from wardfs import paths, signing
from wardfs.errors import BadInput, StoreBroken, WardError
from wardfs.store import rescue
from wardfs.store.bodies import Bodies
from wardfs.store.catalog import Catalog, Surface
from wardfs.store.commit import Commit
from wardfs.store.contents import Contents
from wardfs.store.database import Database
from wardfs.store.erasure import Erasure
from wardfs.store.failures import NONSENSE, WAY_BACK
from wardfs.store.history import History
from wardfs.store.keys import PrincipalKeys, WardKey
from wardfs.store.ledger import Clock, Entry, Ledger
from wardfs.store.mirror import Mirror
from wardfs.store.permit import Permit
from wardfs.store.proposals import Proposals
from wardfs.store.recovery import roll_forward
from wardfs.store.repeats import Repeats
from wardfs.store.tensions import Tensions
from wardfs.store.vault import Vault

log = logging.getLogger(__name__)

_DATABASE = "store.db"
_KEY = "ledger.key"


def create(folder: Path, ward_id: str, principals: Iterable[Ed25519PublicKey]) -> None:
    """Make an empty store beside the vault in `folder`."""
    key = WardKey.create(folder / _KEY)
    db = Database(folder / _DATABASE, create=True)
    try:
        with db.transaction():
            db.rows("INSERT INTO meta VALUES ('id', ?), ('key', ?)", ward_id, key.public_line)
            trusted = []
            for principal in principals:
                PrincipalKeys(db).trust(principal, time.time_ns())
                trusted.append(signing.public_line(principal))
            detail = {"ward": ward_id, "ledger_key": key.public_line, "principal_keys": trusted}
            Ledger(db, key, ward_id, time.time_ns).append(Entry("protect", detail=detail))
    finally:
        db.close()


class Store:
    """The caller holds the ward's lock: there is one Store for a ward at a time."""

    def __init__(self, folder: Path, clock: Clock = time.time_ns) -> None:
        self.clock = clock
        rescue.finish(folder)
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
        self.catalog = Catalog(self.db)
        self.repeats = Repeats(self.db, self.ledger, self.catalog, self.clock)
        self.contents = Contents(self.db)
        self.history = History(self.db, self.contents)
        self.proposals = Proposals(self.db, self.contents)
        self.tensions = Tensions(self.db)
        self.bodies = Bodies(self.contents, self.vault)
        self.mirror = Mirror(self.db, self.vault, folder)
        self.erasure = Erasure(self.db, self.contents, self.history)
        roll_forward(self)
        with suppress(WardError):  # it stays owed, and `verify` says so
            for _ in self.erasure.steps() if self.erasure.is_owed() else ():
                pass

    @contextmanager
    def suspected(self) -> Iterator[None]:
        """For code that takes nothing from outside, so that only damage can make it stumble."""
        try:
            yield
        except (*NONSENSE, BadInput) as error:
            raise self.db.failure(f"a value in it is damaged ({type(error).__name__})") from error

    def close(self) -> None:
        self._opened.close()

    def commit(self, permit: Permit, along: Callable[[], None] | None = None) -> None:
        """Make the permit's edits, all or none. `along` runs in the same transaction."""
        Commit(self, permit).run(along)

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

    def move_in_vault(self, source: str, target: str, exchange: bool) -> None:
        try:
            self.vault.rename(source, target, exchange=exchange)
        except OSError as error:
            # The surfaces are written under their new names all the same.
            log.warning("The free files of %r stay there, not at %r: %s", source, target, error)

    def sync_names(self, *names: str) -> None:
        """Put these, and the way to them, on disk."""
        for each in {"", *names}.union(*map(paths.folders_of, names)):
            found = self.vault.lstat(each)
            if found and (stat.S_ISDIR(found.st_mode) or stat.S_ISREG(found.st_mode)):
                with suppress(PermissionError):
                    self.vault.sync(each)

    def catch_up(self, path: str) -> None:
        """Make one vault file what the database says that it is."""
        with self.mirror.following(path):
            if surface := self.catalog.get(path):
                self.mirror.install(surface, self.mirror.prepare(self.bodies.of(surface).data))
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
