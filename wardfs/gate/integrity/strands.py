"""The five strands, really checked: each against something that the others do not rely on."""

import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from blake3 import blake3

from coven_threads import CONTRACT_HASH, FrayReason, StrandKind, manifest_entry_hasher
from wardfs.errors import StoreBroken
from wardfs.store.catalog import Surface
from wardfs.store.failures import NONSENSE, WAY_BACK
from wardfs.store.files.vault import is_kind
from wardfs.store.modes import LINK_MODE
from wardfs.store.permit import Meta, Write
from wardfs.store.store import Store
from wardfs.store.texts.bodies import thread_surface
from wardfs.store.texts.history import Version
from wardfs.text import visible


class Fault(NamedTuple):
    strand: StrandKind
    reason: FrayReason | None  # None: there is no file left to check
    words: str


GONE = Fault(StrandKind.CONTENT_HASH, None, "is gone from the vault, or is no longer a file")
UNLINKED = GONE._replace(words="is gone from the vault, or is no longer a symlink")
CHANGED = Fault(StrandKind.CONTENT_HASH, FrayReason.CONTENT_HASH_MISMATCH, "hash mismatch")
UNSIGNED = Fault(
    StrandKind.SIGNATURE, FrayReason.SIGNATURE_INVALID, "does not carry this ward's signature"
)
UNLISTED = Fault(
    StrandKind.MANIFEST_ENTRY,
    FrayReason.MANIFEST_ENTRY_MISMATCH,
    "has a copy in history that does not match its manifest entry",
)
PLANTED = UNLISTED._replace(words="was put in the vault behind the mount")
UNLOGGED = Fault(
    StrandKind.AUDIT_TRAIL,
    FrayReason.AUDIT_TRAIL_UNVERIFIABLE,
    "is not the version that the ledger vouches for",
)
FOREIGN = Fault(
    StrandKind.SERIALIZATION_MARKER,
    FrayReason.SERIALIZATION_MARKER_MISMATCH,
    "is marked with another format's contract",
)


def faults(store: Store, surface: Surface) -> list[Fault]:
    """Check each strand, and note whether the committed hash can be trusted enough to serve."""
    found = list(_faults(store, surface))
    try:
        is_latest = surface.version == store.history.latest(surface.path)
    except (StoreBroken, *NONSENSE):
        is_latest = True  # its signature and its event must vouch for it, then
    if not is_latest and UNLOGGED not in found:
        found.append(UNLOGGED)
    if not is_latest or (UNSIGNED in found and UNLOGGED in found):
        store.bodies.unvouched.add(surface.path)
    return found


def _faults(store: Store, surface: Surface) -> Iterator[Fault]:
    path = surface.path
    if path not in store.mirror.behind and (fault := vault_fault(store, surface)):
        yield fault
    signed = surface.signed_part(store.id)
    if not store.key.signed(b"surface", signed, surface.signature):
        yield UNSIGNED
    if _entry_from_history(store, surface) != surface.manifest_entry:
        yield UNLISTED
    if not _is_logged(store, path, surface.version, surface):
        yield UNLOGGED
    if surface.marker != CONTRACT_HASH:
        yield FOREIGN


def vault_fault(store: Store, surface: Surface) -> Fault | None:
    try:
        found = store.vault.lstat(surface.path)
        if found is None or not is_kind(found, is_link=surface.is_link):
            return UNLINKED if surface.is_link else GONE
        data = store.vault.read(surface.path, surface.size + 1, is_link=surface.is_link)
    except PermissionError:
        return CHANGED._replace(words="cannot be read in the vault")
    except (FileNotFoundError, NotADirectoryError):
        return GONE
    if blake3(data).digest() != surface.hash:
        return CHANGED
    if found.st_nlink == 1 and stat.S_IMODE(found.st_mode) == stat.S_IMODE(surface.mode):
        store.mirror.accept(surface.path, found)
    elif not store.tensions.get(surface.path):
        store.catch_up(surface.path)  # the bytes are right: shed the link, or the mode
    return None


def _entry_from_history(store: Store, surface: Surface) -> bytes | None:
    try:
        version = store.history.version(surface.path, surface.version)
        if version is None or version.content != surface.content:
            return None
        stored = store.history.read(surface.path, version)
    except (StoreBroken, *NONSENSE):
        return None
    return manifest_entry_hasher(thread_surface(surface.path)).update(stored).digest()


def _is_logged(store: Store, path: str, number: int, stored: Surface | Version) -> bool:
    try:
        event = store.ledger.vouched(stored.seq) or {}
    except (StoreBroken, *NONSENSE):
        return False
    said = event.get("path"), event.get("version"), event.get("hash")
    is_link = "symlink" in event.get("detail", ())
    return said == (path, number, stored.hash.hex()) and is_link == stored.is_link


def is_vouched(store: Store, path: str, version: Version) -> bool:
    return _is_logged(store, path, version.number, version)


def last_trusted(store: Store, surface: Surface) -> bytes:
    """The text of `trusted_write`."""
    return trusted_write(store, surface).data


def trusted_write(store: Store, surface: Surface) -> Write:
    """Writes the current version or, if no copy of it can be trusted, the newest that can."""

    def of(data: bytes, is_link: bool) -> Write:
        return Write(surface.path, data, Meta(LINK_MODE if is_link else None, mtime=surface.mtime))

    with suppress(StoreBroken):
        if surface.path not in store.bodies.unvouched:
            return of(bytes(store.bodies.of(surface).data), surface.is_link)
    for number in range(store.history.latest(surface.path), 0, -1):
        version = store.history.version(surface.path, number)
        if version and is_vouched(store, surface.path, version):
            with suppress(StoreBroken):
                return of(store.history.read(surface.path, version), version.is_link)
    raise StoreBroken(
        f"No version of {visible(surface.path)} is intact in {store.db.file}. {WAY_BACK}"
    )
