"""Keeps the store safe while no daemon has it open, as `Rescue` does while one has.

A daemon that leaves has the keeper hold the store's files, and watch them. If one is deleted or
replaced before the next daemon opens it, that daemon copies it back first.
"""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from inotify_simple import flags

from wardfs import disk, libc
from wardfs.daemon.keeper_link import NoKeeper
from wardfs.home import SYSTEM, Record
from wardfs.store import rescue_files
from wardfs.store.rescue_files import DRAFT, LOG
from wardfs.store.snapshot import DATABASE, KEY
from wardfs.store.store import Store

_RECORD = "ward.json"
_HELD = (DATABASE, LOG, KEY, _RECORD)
_GONE = flags.ATTRIB | flags.MOVE_SELF | flags.DELETE_SELF | flags.MASK_ADD


@dataclass
class Loss:
    files: dict[str, str] = field(default_factory=dict)  # name: how
    set_aside: list[str] = field(default_factory=list)
    of_vault: bool = False

    def refill_vault(self, store: Store) -> None:
        """Put the guarded files back, if the vault went with the store."""
        for path in [each.path for each in store.catalog] if self.of_vault else ():
            store.catch_up(path)


class Holding:
    def __init__(self, state: Path, keeper: NoKeeper) -> None:
        """Give the files to the keeper. An O_PATH descriptor costs SQLite none of its locks."""
        self._state, self._keeper, self._held = state, keeper, dict[str, os.stat_result]()
        for name in _HELD:
            with (
                suppress(FileNotFoundError),
                disk.closed_after(os.open(state / name, os.O_PATH)) as file,
            ):
                keeper.keep(name, file)
                self._held[name] = os.fstat(file)

    def watch(self, inotify: int) -> bool:
        """Once the store is closed, watch its files too. False if one has gone already."""
        state = self._state
        try:
            for name in (DATABASE, KEY, _RECORD):
                libc.call("inotify_add_watch", inotify, bytes(state / name), _GONE | flags.MODIFY)
                if not os.path.samestat(os.stat(state / name), self._held[name]):
                    return False
            # A confined daemon sees only stand-ins for these, whose end would wake the ward.
            above = () if state.parent.parent == SYSTEM else state.parents[:2]
            for folder in (state / "vault", state, *above):
                libc.call("inotify_add_watch", inotify, bytes(folder), _GONE & ~flags.ATTRIB)
        except (OSError, KeyError):
            return False
        return True


def record(state: Path, keeper: NoKeeper) -> Record:
    """Read the ward's record. For a system ward this is root, who takes nothing from a daemon."""
    is_system = state.parent.parent == SYSTEM
    if not is_system and _RECORD in keeper.kept and not os.path.lexists(state / _RECORD):
        state.mkdir(0o700, parents=True, exist_ok=True)
        disk.replace(state / _RECORD, Path(_named(keeper.kept[_RECORD])).read_bytes(), 0o644)
    return Record.read(state)


def put_back(state: Path, kept: Mapping[str, int]) -> Loss:
    """Copy back what is no longer in its place, before the store is opened."""
    loss = Loss()
    for name in {DATABASE, KEY} & kept.keys():
        if not os.path.lexists(state / name):
            loss.files[name] = "deleted or moved"
        elif not os.path.samestat(os.stat(state / name), os.fstat(kept[name])):
            loss.files[name] = "replaced"
    names = [*(rescue_files.SQLITES if DATABASE in loss.files else ()), *loss.files]
    if box := rescue_files.set_aside(state, dict.fromkeys(names)):
        loss.set_aside.append(str(box))
    for name in (each for each in (KEY, LOG, DATABASE) if each in names and each in kept):
        disk.replace(state / DRAFT, b"", os.fstat(kept[name]).st_mode & 0o777, sync=False)
        shutil.copyfile(_named(kept[name]), state / DRAFT)
        rescue_files.rename(state, DRAFT, name)
    if loss.files and not os.path.lexists(state / "vault"):
        loss.files["vault"], loss.of_vault = "deleted or moved", True
    return loss


def let_go(keeper: NoKeeper) -> None:
    """The store is open again, and `Rescue` looks after it."""
    for name in keeper.kept.keys() & _HELD:
        keeper.drop(name)


def _named(descriptor: int) -> str:
    return f"/proc/self/fd/{descriptor}"
