"""Reading folders."""

import errno
import os
import stat
from collections.abc import Callable

from wardfs import disk, paths
from wardfs.fs.callers import Caller
from wardfs.fs.filesystem import NOTICES, Filesystem, backing_of
from wardfs.fs.nodes import Kind, Node
from wardfs.fs.replies import Attributes, CallFailed, Stat
from wardfs.gate.change import Writer

# Takes a name, its attributes and the offset after it. False if the answer had no room for it.
Reply = Callable[[bytes, Attributes, int], bool]


class Listing:
    """An open folder. Names are fixed as reading starts, so offsets hold as files come and go."""

    def __init__(
        self,
        fs: Filesystem,
        folder: Node,
        caller: Caller,
        number: int,
        names: list[str] | None = None,
    ) -> None:
        """`names` is given for one that an earlier daemon had open."""
        if names is None:
            if folder.stale:
                raise CallFailed(errno.ESTALE)
            fs.must_have_capacity(caller, memory=True)
        fs.capacity.open += 1
        self._fs, self.folder, self._opener, self._number = fs, folder, caller, number
        self._names = names or []
        fs.capacity.swap_names([], self._names)
        fs.changes.handles.add(number)
        self._inside: int | None = None  # the folder in the vault, for the length of one read

    def facts(self) -> tuple[int, tuple[int, int, int], list[str]]:
        opener = self._opener
        return self.folder.id, (opener.pid, opener.uid, opener.gid), self._names

    def read(self, start: int, reply: Reply) -> None:
        fs, folder = self._fs, self.folder
        if (path := folder.path()) is None:
            return
        if start == 0 or not self._names:
            if not fs.capacity.has_memory():
                raise fs.capacity.refuse(Writer())  # the kernel does not say who reads
            names = [".", "..", *self._find_names(path)]
            fs.capacity.swap_names(self._names, names)
            self._names = names
            fs.changes.handles.add(self._number)
        try:
            for index in range(start, len(self._names)):
                raw = paths.encode(name := self._names[index])
                if index < 2:  # the kernel takes no reference for these, and so none is counted
                    node = folder.links[0][0] if index and folder.links else folder
                    reply(raw, Attributes(node.id, Stat(stat.S_IFDIR)), index + 1)
                elif (entry := self._lookup(path, name, raw)) and not reply(raw, entry, index + 1):
                    fs.nodes.forget(folder.children[name], 1)
                    return
        finally:
            if self._inside is not None:
                os.close(self._inside)
                self._inside = None

    def sync(self) -> None:
        if self.folder.kind is Kind.FOLDER:
            with disk.closed_after(self._fs.open_backing(self.folder, os.O_RDONLY)) as descriptor:
                os.fsync(descriptor)

    def release(self) -> None:
        self._fs.capacity.open -= 1
        self._fs.changes.handles.add(self._number)
        self._fs.capacity.swap_names(self._names, [])

    def _find_names(self, path: str) -> list[str]:
        if self.folder.kind is Kind.NOTICE:
            return list(NOTICES)
        new_files = [name for name, child in self.folder.children.items() if child.new_file]
        names, hidden = self._fs.tree.names(path).union(new_files), self._fs.hidden
        if hidden.paths:
            opener = self._fs.callers.process(self._opener)
            names = {name for name in names if not hidden.is_hidden(paths.join(path, name), opener)}
        return sorted(names)

    def _lookup(self, path: str, name: str, raw: bytes) -> Attributes | None:
        """Look a name up. Most are known free files, which need no walk from the vault's top."""
        node = self.folder.children.get(name)
        if node and node.backing and not node.stale:
            try:
                if self._inside is None:
                    self._inside = self._fs.file_calls.open_folder(path, os.O_PATH)
                found = os.lstat(raw, dir_fd=self._inside)
            except OSError:
                pass
            else:
                if node.backing == backing_of(found):
                    node.lookups += 1
                    return Attributes(node.id, found)
        return self._fs.lookup(self.folder, name, None)
