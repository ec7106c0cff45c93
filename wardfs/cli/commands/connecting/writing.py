"""Writes a harness's files as their owner: signed where a ward guards them, and else plainly."""

from contextlib import suppress
from pathlib import Path

from blake3 import blake3

from wardfs import home
from wardfs.cli.session import Session
from wardfs.errors import NoDaemon
from wardfs.harness.settings import Rewrite
from wardfs.home import Record
from wardfs.messages import requests
from wardfs.text import visible


class Writer:
    """Keeps one session for each ward, so that none asks twice for the key's passphrase."""

    def __init__(self) -> None:
        self._sessions: dict[str, Session] = {}

    def session(self, record: Record) -> Session:
        """A session with a ward that is mounted. Unmounted, it would seem to have no files."""
        ward = self._sessions.setdefault(record.id, Session(record))
        record.must_be_whole()
        if not ward.is_running():
            raise NoDaemon(
                f"{visible(str(record.directory))} is a ward that is not mounted. "
                f"Run {record.command('mount')}, and then this again."
            )
        return ward

    def must_see(self, folder: Path) -> None:
        if record := home.holding(home.resolved(folder)):
            self.session(record)

    def guard_of(self, file: Path) -> tuple[Session, str] | None:
        """The ward that guards this file, and the file's name there."""
        place = file.resolve()
        if not (record := home.holding(place)):
            return None
        ward = self.session(record)
        name = ward.path(str(place))
        return None if ward.explain(name).is_free else (ward, name)

    def carry_out(self, rewrite: Rewrite) -> None:
        if not (guard := self.guard_of(rewrite.file)):
            rewrite.carry_out()
            return
        ward, name = guard
        rewrite.must_be_current()
        if rewrite.after is None:
            ward.remove(name)
        else:
            base = "" if rewrite.before is None else blake3(rewrite.before).hexdigest()
            ward.order(requests.Put(path=name, data=rewrite.after, base=base))


def tidy(folders: set[Path]) -> None:
    """Remove the folders of our plugins, if nothing is left in them."""
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
