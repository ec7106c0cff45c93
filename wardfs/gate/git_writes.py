"""git's writes that were held or refused, and which of them a commit would now revert.

`git checkout` goes on past a file that it cannot write. Its index then has the branch's text and
the file has the old one, which looks like an edit. Nothing is decided by what is found here.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from wardfs import paths
from wardfs.errors import WardError
from wardfs.gate.change import PRINCIPAL, Writer
from wardfs.policy import POLICY_FILE
from wardfs.store.events.ledger import Entry
from wardfs.store.failures import logged
from wardfs.store.files import git_folder
from wardfs.store.store import Store
from wardfs.text import argument, visible

_KEY = "git_writes"
_GIT = ".git"
_MOST_KEPT = 50
_LARGEST_KEPT_INDEX = 2 << 20
_UNCHECKED_FOR = 24 * 3600 * 10**9


class _Write(NamedTuple):
    """How things stood when git was stopped."""

    entry: str | None  # the file's id in the index. None if that cannot be read from here
    version: int | None
    proposal: int | None
    time: int


class GitWrites:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: dict[str, _Write] | None = None
        self._replaced = "", b""  # a process, and the index as it was before that replaced it
        store.ledger.listeners.append(self._notice)

    def keep_index(self, git: Writer) -> None:
        """Remember the index that git is replacing: a deletion is judged only after git is done."""
        vault = self._store.vault
        if git.chain[0] != self._replaced[0] and (found := vault.lstat(f"{_GIT}/index")):
            old = git_folder.read_index(vault, _GIT) if found.st_size < _LARGEST_KEPT_INDEX else b""
            self._replaced = git.chain[0], old or b""

    def stopped(self) -> dict[str, int]:
        """The files that may need a warning, each with the time at which git was stopped."""
        return {path: write.time for path, write in self._writes().items()}

    def warnings(self) -> list[str]:
        return list(filter(None, map(self.warning, self.stopped())))

    def warning(self, path: str) -> str | None:
        with suppress(WardError):  # a failure of the store is told in its own words
            if (write := self._writes().get(path)) and self._is_open(path, write):
                return self._judged(path, write)
        return None

    def _judged(self, path: str, write: _Write) -> str | None:
        name, now = visible(path), self._entry(path)
        if now is None or write.entry is None:
            told = f"git could not change {name}. If git went on all the same, as a checkout does,"
        elif now == write.entry or now in git_folder.ids_of(self._store.text_of(path)):
            return None
        else:
            told = f"git could not change {name}, and went on all the same. So"
        finish = (
            f"apply -- git checkout -- {argument(path)}" if now != "" else f"rm {argument(path)}"
        )
        if self._has_gits_text(path, write):
            finish = f"approve {write.proposal}"
        return (
            f"{told} a commit would now revert git's change to that file. Do not commit it until "
            f"the owner has finished the change, with `wardfs {finish}`."
        )

    def _is_open(self, path: str, write: _Write) -> bool:
        proposal = self._store.proposals.get(write.proposal) if write.proposal else None
        if proposal and proposal.state == "pending":
            return True
        is_stale = write.entry is None and self._store.clock() - write.time > _UNCHECKED_FOR
        return not is_stale and self._version(path) == write.version

    def _has_gits_text(self, path: str, write: _Write) -> bool:
        waiting = dict(self._store.proposals.on(path)).get(write.proposal or 0)
        return bool(waiting and waiting.hash and waiting.base_version == self._version(path))

    def _notice(self, entry: Entry) -> None:
        is_git, path = bool(entry.chain) and entry.chain[0].startswith("git["), entry.path
        if not path or not (is_git or entry.writer == PRINCIPAL):
            return
        with logged("A write by git could not be noted"):
            writes = self._writes()
            if is_git and entry.decision in ("held", "refused"):
                self._note(path, entry.chain[0], entry.proposal)
            elif entry.version and path in writes:
                self._save({other: each for other, each in writes.items() if other != path})

    def _note(self, path: str, git: str, proposal: int | None) -> None:
        """If git tries again, what counts is still the index from before its first try."""
        writes = self._writes()
        entry = writes[path].entry if self.warning(path) else self._entry(path)
        if entry == "" and git == self._replaced[0]:
            entry = git_folder.entry(self._replaced[1], path)
        others = [(other, each) for other, each in writes.items() if other != path]
        newest = _Write(entry, self._version(path), proposal, self._store.clock())
        self._save(dict([*others, (path, newest)][-_MOST_KEPT:]))

    def _entry(self, path: str) -> str | None:
        """Look in the nearest repository. One that is kept outside the ward is out of reach."""
        vault = self._store.vault
        with suppress(OSError):
            for top in sorted({"", *paths.folders_of(path)}, key=len, reverse=True):
                if vault.lstat(git := paths.join(top, _GIT)):
                    index, name = git_folder.read_index(vault, git), path[len(top) :].lstrip("/")
                    return None if index is None else git_folder.entry(index, name)
        return None

    def _version(self, path: str) -> int | None:
        surface = self._store.catalog.get(path)
        return surface.version if surface else None

    def _writes(self) -> dict[str, _Write]:
        if self._loaded is None:
            try:
                said = json.loads(self._store.recall(_KEY) or "{}")
            except WardError:
                return {}
            self._loaded = {path: _Write(*each) for path, each in said.items()}
        return self._loaded

    def _save(self, writes: dict[str, _Write]) -> None:
        self._loaded = writes
        self._store.remember(_KEY, json.dumps(writes))


def exclude_policy(store: Store, is_guarded: Callable[[str], bool]) -> str:
    """Have the ward's own repository ignore ward.toml. Returns the file that may have changed.

    This waits until git has made an index, so that a first `git add -A` still takes ward.toml in.
    """
    if not is_guarded(file := paths.join(_GIT, git_folder.EXCLUDE)):
        with suppress(OSError):
            git_folder.exclude(store.vault, _GIT, POLICY_FILE)
    return file
