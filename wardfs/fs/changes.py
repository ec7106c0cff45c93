"""What has changed in the mount since the journal was last written, and what is about to.

A death can come between a change on the disk and its entry in the journal. So a call that cannot
simply be made twice first notes an *intent*: a path, and what stands there. If something else
stands there when the next daemon looks, the call was carried out.
"""

import os
from collections.abc import Callable, Hashable

from wardfs.gate.tree import Surface, Tree
from wardfs.keeper.journal import Call, Journal


def identity(tree: Tree, path: str) -> tuple[str, int] | None:
    """Tells what stands at a path from whatever a call may put there."""
    found = tree.find(path)
    if isinstance(found, Surface):
        return "version", found.version
    return ("inode", found.st_ino) if isinstance(found, os.stat_result) else None


class Changes:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.journal = Journal()
        self.handles: set[int] = set()  # of files and of folders
        self.call: Call | None = None  # that is being served, if it could be sent again
        self.keep_pin: Callable[[int, int], None] = lambda node, descriptor: None
        self.intents = self.journal.table("intents")
        self.carried_out = self.journal.table("carried out")  # by a daemon that never answered

    def intend(self, key: Hashable, path: str, *facts: object) -> None:
        """Note an intent, under a handle's number or a call. The latter ends with its call."""
        self.intents.put_now(key, (path, identity(self._tree, path), *facts))

    def give_up(self, key: Hashable) -> None:
        """Take back an intent at once, since another commit to its path may follow."""
        self.intents.remove_now(key)

    def intend_to_make(self, path: str) -> None:
        """If the call comes again, what it has made of a free name is removed first."""
        self.intend(self.call, path, "make")

    def was_carried_out(self) -> bool:
        """Has this very call been carried out already? It then needs only its answer."""
        return bool(self.carried_out) and bool(self.carried_out.pop(self.call, False))
