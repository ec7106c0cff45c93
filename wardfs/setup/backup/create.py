"""Writes a backup. The caller has had the principal's signature checked, and the backup logged.

This runs in the command's own process and takes no lock, so the daemon never waits for it.
"""

import os
import stat
import tarfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wardfs.home import Record
from wardfs.messages import timestamp
from wardfs.setup import transfer
from wardfs.setup.backup import archive, outfile
from wardfs.setup.backup.archive import BackupSeal
from wardfs.setup.backup.packing import Packer, Scan, is_same
from wardfs.setup.protect import Stage, explained
from wardfs.store import snapshot
from wardfs.store.files.vault import Vault
from wardfs.store.snapshot import Snapshot

_ROUNDS = 5


@dataclass(frozen=True, slots=True)
class Written:
    seal: BackupSeal
    files: int
    restless: list[str]  # free files that never stood still


def write(
    record: Record, file: Path, key: Ed25519PrivateKey, problems: list[str], stage: Stage
) -> Written:
    with (
        explained("No backup was made, and the ward is as it was."),
        outfile.writing(file) as out,
        closing(Vault(record.state)) as state,
    ):
        out.write(archive.OPENING)
        packer = Packer(state, out)
        with outfile.draft_beside(file) as copy:
            with snapshot.of(record.state) as store:
                scan, restless = _pack_one_instant(packer, store, stage)
                made = timestamp(time.time_ns())
                store.save(copy)
            sources = {snapshot.DATABASE: copy, snapshot.KEY: record.state / snapshot.KEY}
            for name, source in sources.items():
                member = archive.describe(name, tarfile.REGTYPE, found := source.stat())
                on_bytes = stage("Copying history", found.st_size)
                packer.add_file(member, os.open(source, os.O_RDONLY), on_bytes)
        Record.read(record.state).must_be_whole()  # else `unprotect` was emptying the vault
        seal = BackupSeal(
            digest=archive.digest(out, out.tell()),
            directory=str(record.directory),
            made=made,
            problems=problems,
            left_out={_in_ward(path): why for path, why in packer.left_out.items()},
            has_alerts=(record.state / "alerts").exists(),
        ).signed(key)
        out.write(archive.ending(seal))
    files = sum(_is_file(scan, path) for path in scan if path.startswith("vault/"))
    return Written(seal, files, sorted(map(_in_ward, restless)))


def _pack_one_instant(packer: Packer, store: Snapshot, stage: Stage) -> tuple[Scan, set[str]]:
    """Pack one instant: a free file that is alike before and after the store's copy is of it.

    Guarded files need not stand still: `recover` takes them from the store.
    """
    after = packer.scan()
    for _ in range(_ROUNDS):
        before, left_out = after, packer.left_out
        packer.catch_up(before, stage("Copying", sum(map(transfer.weight, before.values()))))
        guarded = {f"vault/{path}" for path in store.take()}
        after = packer.scan()
        changed = {p for p in {*before, *after} if not is_same(before.get(p), after.get(p))}
        restless = {
            path
            for path in (changed | packer.missed) - guarded
            if _is_file(before, path) or _is_file(after, path)
        }
        if not restless:
            break
    packer.left_out = left_out
    return before, restless


def _is_file(scan: Scan, path: str) -> bool:
    return path in scan and not stat.S_ISDIR(scan[path].st_mode)


def _in_ward(path: str) -> str:
    return path.removeprefix("vault/")
