"""Which calls may be answered in the middle of another's long work.

Those are the calls that only read, that cannot set off a verdict, and whose answer does not depend
on that work or on a call that is waiting for it.
"""

from collections.abc import Set

from wardfs import paths
from wardfs.fs.filesystem import Filesystem
from wardfs.fs.handles import FreeHandle, is_writing
from wardfs.fs.nodes import Kind, Node
from wardfs.fs.saves.handle import SurfaceHandle


class Harmless:
    def __init__(self, fs: Filesystem, changing: Set[str]) -> None:
        self._fs, self._changing = fs, changing

    def lookup(self, parent: Node, name: str) -> bool:
        folder, known = parent.path(), parent.children.get(name)
        is_apart = folder is not None and self._is_apart(paths.join(folder, name))
        return is_apart and (known is None or self._is_at_rest(known))

    def look(self, node: Node) -> bool:
        return self._is_apart(node.path()) and self._is_at_rest(node)

    def open(self, node: Node, flags: int) -> bool:
        return not is_writing(flags) and self._has_room() and self.look(node)

    def use(self, number: int) -> bool:
        """May this open file be read or closed?"""
        handle = self._fs.handles.get(number)
        if not isinstance(handle, FreeHandle | SurfaceHandle):
            return False
        return not is_writing(handle.flags) and self.look(handle.node)

    def listing(self, folder: Node) -> bool:
        if not (self._has_room() and self.look(folder)) or self._fs.hidden.paths:
            return False
        path = folder.path()
        is_changing = any(paths.split(each)[0] == path for each in self._changing)
        return not is_changing and all(map(self._is_at_rest, folder.children.values()))

    def _has_room(self) -> bool:
        """Without it the call is refused, and that goes on the record."""
        capacity = self._fs.capacity
        return capacity.open < capacity.most_open and capacity.has_memory()

    def _is_apart(self, path: str | None) -> bool:
        if path is None or path in self._fs.hidden.paths or not self._fs.is_checked:
            return False
        if paths.is_within(path, paths.NOTICE_FOLDER):
            return False
        return self._changing.isdisjoint((path, "", *paths.folders_of(path)))

    def _is_at_rest(self, node: Node) -> bool:
        if node.kind is not Kind.SURFACE:
            return True
        is_staged = any(handle.save.is_pending for handle in self._fs.surface_handles(node))
        return not (is_staged or node.new_file)
