"""The inodes that the kernel knows, as a tree of names.

A node's number is what `stat` shows, and it stays with the file through renames, because tools
compare a temp file's number with the target's afterwards.
"""

import errno
import itertools
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from wardfs.fs.replies import CallFailed
from wardfs.gate.change import Meta, Process
from wardfs.gate.tree import Surface

ROOT_INODE = 1  # FUSE's own number for it
# Stands for the kernel's references to a node after a death, which the journal does not count.
UNCOUNTED = 1 << 62

_FIRST_SPARE_ID = 1 << 48


class Kind(Enum):
    FOLDER = auto()
    FREE = auto()
    SURFACE = auto()  # a guarded file
    LINK = auto()  # a guarded symlink. The kernel lets no node change its type
    NOTICE = auto()


@dataclass(slots=True)
class NewFile:
    """A guarded name that is open but has no committed version yet."""

    meta: Meta
    creator: Process
    public: bool  # an empty file would land here, so others may see one
    failed: bool = False


@dataclass(frozen=True, slots=True)
class Likeness:
    """The inode number that a surface shows, for a moment, to the process that linked it.

    Such a link is a copy, but tools check that it worked by comparing its number with its source's.
    """

    process: Process
    number: int
    until: float = field(default_factory=lambda: time.monotonic() + 5)


@dataclass(slots=True, eq=False)
class Node:
    id: int
    kind: Kind
    lookups: int = 0
    links: list[tuple["Node", str]] = field(default_factory=list)
    children: dict[str, "Node"] = field(default_factory=dict)
    handles: set[int] = field(default_factory=set)
    backing: tuple[int, int] | None = None  # a free file's inode number and type in the vault
    new_file: NewFile | None = None
    likeness: Likeness | None = None
    # For a node that has lost its last name, but that the kernel still refers to:
    pin: int | None = None  # a free file or a folder: an O_PATH descriptor
    last: Surface | None = None  # a surface: how it last looked
    replaced_at: str | None = None  # a surface that was saved over: its handles follow the name
    stale: bool = False  # it went without the kernel's knowing

    def path(self) -> str | None:
        if self.links and self.links[0][0].id == ROOT_INODE:
            return self.links[0][1]
        names, node = [], self
        while node.links:
            node, name = node.links[0]
            names.append(name)
        return "/".join(reversed(names)) if node.id == ROOT_INODE else None

    def subtree(self) -> Iterator["Node"]:
        waiting = [self]
        while waiting:
            node = waiting.pop()
            waiting.extend(node.children.values())
            yield node


class Nodes:
    def __init__(self) -> None:
        self.root = Node(ROOT_INODE, Kind.FOLDER, lookups=1)
        self._by_id = {ROOT_INODE: self.root}
        self._by_backing: dict[tuple[int, int], Node] = {}
        self._spare_ids = itertools.count(_FIRST_SPARE_ID)
        self.pins = 0
        self.changed: set[Node] = set()  # since the journal was last written

    def __iter__(self) -> Iterator[Node]:
        return iter(self._by_id.values())

    def get(self, number: int) -> Node | None:
        return self._by_id.get(number)

    def __getitem__(self, number: int) -> Node:
        if node := self._by_id.get(number):
            return node
        raise CallFailed(errno.ESTALE)

    def at(self, path: str) -> Node | None:
        node: Node | None = self.root
        for name in path.split("/") if path else ():
            node = node.children.get(name) if node else None
        return node

    def new(self, kind: Kind, wanted_id: int = 0) -> Node:
        """Make a node. The vault's inode number is wanted for it, since that outlasts a remount."""
        taken = not wanted_id or wanted_id in self._by_id
        while taken:
            taken = (wanted_id := next(self._spare_ids)) in self._by_id
        return self.revive(wanted_id, kind)

    def revive(self, number: int, kind: Kind) -> Node:
        """Make the node that the kernel knows by this number."""
        node = self._by_id.setdefault(number, Node(number, kind))
        self.changed.add(node)
        return node

    def backed_by(self, backing: tuple[int, int]) -> Node | None:
        return self._by_backing.get(backing)

    def set_backing(self, node: Node, backing: tuple[int, int] | None) -> None:
        if node.backing and self._by_backing.get(node.backing) is node:
            del self._by_backing[node.backing]
        node.backing = backing
        self.changed.add(node)
        if backing:
            self._by_backing[backing] = node

    def set_pin(self, node: Node, pin: int | None) -> None:
        self.pins += (pin is not None) - (node.pin is not None)
        if node.pin is not None:
            os.close(node.pin)
        node.pin = pin
        self.changed.add(node)

    def attach(self, parent: Node, name: str, node: Node) -> None:
        if parent.children.get(name) is not node:
            self.detach(parent, name)
            parent.children[name] = node
            node.links.append((parent, name))
            self.changed.add(node)

    def detach(self, parent: Node, name: str) -> Node | None:
        if node := parent.children.pop(name, None):
            node.links.remove((parent, name))
            self.changed.add(node)
        return node

    def forget(self, node: Node, lookups: int) -> None:
        """Count references off. A node that was not counted stays for as long as it has a name."""
        is_over = lookups and node.lookups > UNCOUNTED // 2 and not node.links
        node.lookups = 0 if is_over else node.lookups - lookups
        if node.lookups > 0 or node.handles or node is self.root:
            return
        for parent, name in list(node.links):
            self.detach(parent, name)
        for name in list(node.children):
            self.detach(node, name)
        self.set_backing(node, None)
        self.set_pin(node, None)
        del self._by_id[node.id]
