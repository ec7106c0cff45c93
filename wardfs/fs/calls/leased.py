"""Keeps other processes from steering a command that runs under `as-owner`.

They could write to its temporary file before it renames that into place, or change one of git's
configs or hooks after the owner has looked at them. The adapter tells `Meddling` of each call that
could do either. With no such command running, that costs one test.
"""

import os
import stat
from typing import NoReturn

from wardfs import paths
from wardfs.fs.callers import Caller
from wardfs.fs.filesystem import Filesystem
from wardfs.fs.handles import FreeHandle, is_writing
from wardfs.fs.nodes import Node
from wardfs.gate.decision import Refuse
from wardfs.gate.leases import git_files
from wardfs.gate.leases.terms import Running

Name = tuple[int, bytes]  # a folder's node, and a name in it

_EXCHANGE = 2  # a flag of renameat2(2)


class Meddling:
    def __init__(self, fs: Filesystem) -> None:
        self._fs = fs
        self._leases = fs.gate.leases

    def before_open(self, node: Node, flags: int, caller: Caller) -> None:
        if not self._leases.running or (path := node.path()) is None:
            return
        if not is_writing(flags):
            self._check_for_git(path, caller)
        elif own := self._touch(caller, *_names(node)):
            if self._is_shared(node, path, own):
                own.drafts.begin(path, is_own=False)
            elif flags & os.O_TRUNC:
                own.drafts.begin(path)
            else:
                own.drafts.go_on(path)

    def before_truncation(self, node: Node, caller: Caller) -> None:
        if self._leases.running:
            self._touch(caller, *_names(node))

    def after_making(self, name: Name, caller: Caller, *, is_folder: bool = False) -> None:
        """Note a new name. A folder that may hold guarded files is no draft: those are judged."""
        if not self._leases.running:
            return
        own = self._touch(caller, path := self._path(name))
        if own and not (is_folder and self._fs.gate.policy.leads_to_surface(path)):
            own.drafts.begin(path)

    def before_unlink(self, name: Name, caller: Caller) -> None:
        if self._leases.running:
            self._touch(caller, self._path(name))

    def before_link(self, node: Node, new: Name, caller: Caller) -> None:
        if self._leases.running and (source := node.path()) is not None:
            self._check_arrival(source, self._path(new), caller)

    def before_rename(self, old: Name, new: Name, flags: int, caller: Caller) -> None:
        if self._leases.running:
            self._check_arrival(self._path(old), self._path(new), caller)
            if flags & _EXCHANGE:
                self._check_arrival(self._path(new), self._path(old), caller)

    def after_rename(self, old: Name, new: Name, caller: Caller) -> None:
        if self._leases.running and (own := self._own(caller)):
            own.drafts.move(self._path(old), self._path(new))

    def _check_arrival(self, source: str, target: str, caller: Caller) -> None:
        """Refuse to give a stricter name to what another process has written."""
        own = self._touch(caller, source, target)
        if not (own and own.drafts.is_spoilt(source)):
            return
        policy, found = self._fs.gate.policy, self._fs.tree.find(source)
        if isinstance(found, os.stat_result) and stat.S_ISDIR(found.st_mode):
            is_stricter = policy.leads_to_surface(target) and not policy.leads_to_surface(source)
        else:
            is_stricter = policy.rule(target).tier < policy.rule(source).tier
        if is_stricter:
            cause = f"another process has had a hand in {source}, which would take its place"
            self._refuse(caller, "move", Refuse(target, cause, "Save it again."))

    def _check_for_git(self, path: str, caller: Caller) -> None:
        """Refuse git a file that the owner has not seen. It needs HEAD to say so clearly."""
        if (own := self._own(caller)) is None or paths.split(path)[1] == "HEAD":
            return
        if not (own.meddled_with or git_files.is_one(own, path)):
            return
        if self._fs.callers.writer(caller).chain[0].split("[")[0].split("-")[0] != "git":
            return
        if own.meddled_with or not self._leases.git_files.may_be_used(own, path):
            cause = "git may not use it until you have seen it: run `as-owner` anew in its folder"
            self._refuse(caller, "open", Refuse(own.meddled_with or path, cause, ""))

    def _touch(self, caller: Caller, *names: str) -> Running | None:
        """Note a change at these names in every lease but the caller's, which is returned."""
        own = self._own(caller)
        for lease in self._leases.running.values():
            for path in names if lease is not own else ():
                lease.drafts.spoil(path)
                above = (each for each in lease.git_files if paths.is_within(each, path))
                if (git_files.is_one(lease, path) or any(above)) and lease.meddled_with != path:
                    lease.meddled_with = path
                    self._leases.on_change()
        return own

    def _is_shared(self, node: Node, path: str, own: Running) -> bool:
        """Can another process write to this free file with no further call that names it?"""
        handles = (self._fs.handles[number] for number in node.handles)
        writers = (each.writer for each in handles if isinstance(each, FreeHandle) and each.writer)
        found = self._fs.tree.find(path)
        is_linked = isinstance(found, os.stat_result) and found.st_nlink > 1
        return is_linked or not all(own.includes(writer.process) for writer in writers)

    def _own(self, caller: Caller) -> Running | None:
        return self._leases.of(self._fs.callers.process(caller))

    def _path(self, name: Name) -> str:
        return self._fs.place(*name)[2]

    def _refuse(self, caller: Caller, event: str, refusal: Refuse) -> NoReturn:
        writer = self._leases.acting(self._fs.callers.writer(caller), [])
        self._fs.gate.refuse(writer, event, refusal)


def _names(node: Node) -> list[str]:
    folders = ((parent.path(), name) for parent, name in node.links)
    return [paths.join(folder, name) for folder, name in folders if folder is not None]
