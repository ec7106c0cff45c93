"""Reading folders."""

import os
import stat
import time
from contextlib import closing
from dataclasses import dataclass, field

from pyfuse3 import EntryAttributes, ReaddirToken, readdir_reply

from wardfs import paths
from wardfs.fs import bare_entry, kernel
from wardfs.fs.nodes import Kind, Node
from wardfs.fs.view import NOTICES, View, backing_of
from wardfs.gate.change import Writer


@dataclass(slots=True)
class Listing:
    """The names are fixed when reading starts, so that offsets hold while files come and go."""

    node: Node
    names: list[str] = field(default_factory=list)


def read(view: View, listing: Listing, start: int, token: ReaddirToken) -> None:
    folder = listing.node
    if (path := folder.path()) is None:
        return
    if start == 0 or not listing.names:
        if not view.room.has_memory():
            raise view.room.refuse(Writer())  # the kernel does not say who reads
        names = [".", "..", *_names(view, folder, path)]
        view.room.swap_names(listing.names, names)
        listing.names = names
    if start < len(listing.names):
        with closing(_Looks(view, folder, path)) as looks:
            _reply(view, listing, start, token, looks)


def _reply(view: View, listing: Listing, start: int, token: ReaddirToken, looks: "_Looks") -> None:
    folder, names, now = listing.node, listing.names, time.monotonic()
    known, lately = folder.children.get, now - kernel.CACHED_SECONDS / 2
    for index in range(start, len(names)):
        node = known(name := names[index])
        raw = name.encode("utf-8", "surrogateescape")
        if node and node.listed > lately and not (node.draft or node.stale):
            if not readdir_reply(token, raw, bare_entry.of(node.id, node.file_type), index + 1):
                return
        elif index < 2:
            node = folder.links[0][0] if index and folder.links else folder
            readdir_reply(token, raw, bare_entry.of(node.id, stat.S_IFDIR), index + 1)
        elif entry := looks.lookup(name, node):
            node = folder.children[name]
            if not readdir_reply(token, raw, entry, index + 1):
                view.nodes.forget(node, 1)
                return
            node.listed, node.file_type = now, stat.S_IFMT(entry.st_mode)


class _Looks:
    """Looks up one folder's names, without walking the way to it for each."""

    def __init__(self, view: View, folder: Node, path: str) -> None:
        self._view, self._folder, self._path = view, folder, path
        self._inside: int | None = None

    def lookup(self, name: str, node: Node | None) -> EntryAttributes | None:
        """Most are free files that are still the ones that their nodes stand for."""
        view = self._view
        if node and node.backing and not node.stale:
            try:
                if self._inside is None:
                    self._inside = view.routes.open_folder(self._path, os.O_PATH)
                found = os.lstat(paths.encode(name), dir_fd=self._inside)
            except OSError:
                pass
            else:
                if node.backing == backing_of(found):
                    node.lookups += 1
                    return kernel.of_stat(node, found)
        return view.lookup(self._folder, name, None)

    def close(self) -> None:
        if self._inside is not None:
            os.close(self._inside)


def sync(view: View, listing: Listing) -> None:
    if listing.node.kind is Kind.FOLDER:
        descriptor = view.open_backing(listing.node, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _names(view: View, folder: Node, path: str) -> list[str]:
    if folder.kind is Kind.NOTICE:
        return list(NOTICES)
    drafts = [name for name, child in folder.children.items() if child.draft]
    return sorted(view.tree.names(path).union(drafts))
