"""Reading folders."""

import os
from dataclasses import dataclass, field

import pyfuse3

from wardfs import paths
from wardfs.fs.nodes import Kind, Node
from wardfs.fs.view import NOTICES, View
from wardfs.gate.change import Writer


@dataclass(slots=True)
class Listing:
    """The names are fixed when reading starts, so that offsets hold while files come and go."""

    node: Node
    names: list[str] = field(default_factory=list)


def read(view: View, listing: Listing, start: int, token: pyfuse3.ReaddirToken) -> None:
    folder = listing.node
    if (path := folder.path()) is None:
        return
    if start == 0 or not listing.names:
        if not view.room.has_memory():
            raise view.room.refuse(Writer())  # the kernel does not say who reads
        names = [".", "..", *_names(view, folder, path)]
        view.room.swap_names(listing.names, names)
        listing.names = names
    for index in range(start, len(listing.names)):
        name = listing.names[index]
        if index < 2:  # the kernel takes no reference to these two
            up = index == 1 and folder.links
            entry = view.attributes(folder.links[0][0] if up else folder, None)
        elif (found := view.lookup(folder, name, None)) is None:
            continue
        else:
            entry = found
        if not pyfuse3.readdir_reply(token, paths.encode(name), entry, index + 1):
            if index >= 2:
                view.nodes.forget(view.nodes[entry.st_ino], 1)
            return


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
    drafts = (name for name, child in folder.children.items() if child.draft)
    return sorted({*view.tree.names(path), *drafts})
