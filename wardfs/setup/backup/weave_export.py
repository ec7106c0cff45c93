"""Writes a `.weave` or `.af` file from what the gate has let out."""

import json
import os
import stat
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from blake3 import blake3
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import coven_threads as core
from coven_threads.af import export_af
from coven_threads.encode import to_file
from coven_threads.envelope import export_weave
from wardfs.errors import Refused, StoreBroken
from wardfs.gate.integrity.threads import ward_uuid
from wardfs.home import Record
from wardfs.messages import Message
from wardfs.messages.carry import Cargo, Carried
from wardfs.operations.exporting import too_large
from wardfs.policy import POLICY_FILE
from wardfs.setup import transfer
from wardfs.setup.backup import outfile
from wardfs.setup.backup.seal import Seal, canonical
from wardfs.setup.protect import explained
from wardfs.store import snapshot
from wardfs.store.database import Database
from wardfs.store.files.vault import Vault
from wardfs.store.modes import LINK_MODE
from wardfs.store.texts.contents import Contents
from wardfs.text import visible

SEAL_KEY = "x_wardfs"


class Extras(Message):
    """What a thread has no place for."""

    mode: int
    mtime: int
    trouble: str | None


class WeaveSeal(Seal):
    purpose: ClassVar[str] = "weave"

    files: dict[str, Extras]
    left_out: dict[str, str]  # guarded files only: the names of free ones are nobody's business


@dataclass(frozen=True, slots=True)
class Exported:
    carried: list[Carried]
    left_out: dict[str, str]
    free: list[str]


def digest_of(document: dict[str, Any]) -> str:
    """A hash of all of it, with the ids, times and descriptor that the weave hash leaves out."""
    return blake3(canonical({k: v for k, v in document.items() if k != SEAL_KEY})).hexdigest()


def write(record: Record, cargo: Cargo, file: Path, key: Ed25519PrivateKey | None) -> Exported:
    """Write a signed `.weave` file, or with no key the lossy `.af`."""
    with explained("Nothing was exported."):
        contents, left_out, free = _gather(record, cargo, takes_links=key is not None)
        if key and (why := left_out.get(POLICY_FILE)):
            raise Refused(f"Nothing was exported: a ward needs its {POLICY_FILE}, and {why}.")
        carried = [each for each in cargo.carried if each.path in contents]
        threads = (core.thread_from_json(t) for each in carried for t in json.loads(each.threads))
        ward = ward_uuid(record.id)
        weave = core.Weave(ward, ward, tuple(threads), core.SurfaceBySurface())
        if key:
            data = _sealed(json.loads(export_weave(weave, contents)), carried, left_out, key)
        else:
            data = export_af(weave, contents)
        if len(data) > cargo.most_bytes:
            raise too_large(cargo.most_bytes)
        with outfile.writing(file) as out:
            out.write(data)
    return Exported(carried, left_out, free)


def _gather(
    record: Record, cargo: Cargo, *, takes_links: bool
) -> tuple[dict[str, bytes], dict[str, str], list[str]]:
    contents, left_out = {}, dict(cargo.left_out)
    with (
        closing(Database(record.state / snapshot.DATABASE)) as db,
        closing(Vault(record.vault)) as vault,
    ):
        history = Contents(db)
        for each in cargo.carried:
            if each.mode == LINK_MODE and not takes_links:
                left_out[each.path] = "it is a symlink, which only a .weave file can carry"
                continue
            try:
                data = _committed(history, vault, each)
                data.decode()
            except StoreBroken:
                left_out[each.path] = "no copy of it is intact"
            except UnicodeDecodeError:
                left_out[each.path] = "its content is not UTF-8 text"
            else:
                contents[each.path] = data
        free = [
            path
            for path, found in vault.walk("", partial(_can_list, record.vault))
            if not stat.S_ISDIR(found.st_mode) and path not in contents and path not in left_out
        ]
    return contents, left_out, sorted(free)


def _committed(history: Contents, vault: Vault, wanted: Carried) -> bytes:
    """The committed bytes, from either copy: the vault may have moved on, or history be damaged."""
    with suppress(OSError):
        if blake3(plain := vault.read(wanted.path, wanted.size)).hexdigest() == wanted.hash:
            return plain
    if blake3(stored := history.load(wanted.content)).hexdigest() != wanted.hash:
        raise StoreBroken(wanted.path)
    return bytes(stored)


def _can_list(top: Path, folder: str) -> bool:
    return os.access(transfer.at(top, folder), os.R_OK | os.X_OK)


def _sealed(
    document: dict[str, Any],
    carried: list[Carried],
    left_out: dict[str, str],
    key: Ed25519PrivateKey,
) -> bytes:
    seal = WeaveSeal(
        digest=digest_of(document),
        files={c.path: Extras(mode=c.mode, mtime=c.mtime, trouble=c.trouble) for c in carried},
        left_out={visible(path): why for path, why in left_out.items()},
    )
    return to_file({**document, SEAL_KEY: seal.signed(key).model_dump()})
