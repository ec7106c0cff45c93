"""The pyfuse3 handlers. None of them waits, so each call is whole before the next begins.

What is not here cannot change a name or a byte: the kernel turns `fallocate` and `O_TMPFILE` into
EOPNOTSUPP, `ioctl` into ENOTTY, and `copy_file_range` into writes; it keeps locks by itself.
"""

import errno
import functools
import logging
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar

import pyfuse3
from pyfuse3 import EntryAttributes, FileInfo, FUSEError
from pyfuse3 import RequestContext as Context

from wardfs import paths
from wardfs.errors import Refused, WardError
from wardfs.fs import covering, files, listing, metadata, names
from wardfs.fs.door import Answer
from wardfs.fs.echo import Echo
from wardfs.fs.view import View
from wardfs.gate.file_calls import Routes
from wardfs.gate.gate import Gate

log = logging.getLogger(__name__)
P = ParamSpec("P")
R = TypeVar("R")

_SPACE = ("bsize", "frsize", "blocks", "bfree", "bavail", "files", "ffree", "favail", "namemax")


def _handler(call: Callable[P, R]) -> Callable[P, Coroutine[Any, Any, R]]:
    """Any failure is an errno, and so a refusal. Only a FUSEError may reach pyfuse3."""

    @functools.wraps(call)
    async def handle(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return call(*args, **kwargs)
        except FUSEError:
            raise
        except WardError as error:
            if not isinstance(error, Refused):
                log.error("%s failed: %s", call.__name__, error)
            raise FUSEError(error.errno) from None
        except OSError as error:
            # ENOSYS would make the kernel stop sending this call, for the whole mount.
            known = error.errno and error.errno != errno.ENOSYS
            raise FUSEError(error.errno if known and error.errno else errno.EIO) from None
        except Exception:
            log.exception("%s failed", call.__name__)
            raise FUSEError(errno.EIO) from None

    return handle


class WardOperations(pyfuse3.Operations):
    supports_dot_lookup = False
    enable_writeback_cache = False

    def __init__(self, gate: Gate, routes: Routes, answer: Answer) -> None:
        super().__init__()
        self.view = View(gate, routes, answer)
        self.echo = Echo(self.view)
        self._nodes = self.view.nodes
        self._handles = self.view.handles
        self._listings: dict[int, listing.Listing] = {}

    def release_all(self) -> None:
        """When the daemon stops, what is still open is judged as if its writer had died."""
        for handle in self._handles.values():
            with suppress(OSError):
                handle.abandon()
        self._handles.clear()

    @_handler
    def lookup(self, parent_inode: int, name: bytes, ctx: Context) -> EntryAttributes:
        if ctx.pid == self.echo.pid:
            return self.echo.lookup(parent_inode, name, ctx)
        return self.view.entry(self._nodes[parent_inode], paths.decode(name), ctx)

    async def forget(self, inode_list: Sequence[tuple[int, int]]) -> None:
        for inode, lookups in inode_list:
            self._nodes.forget(self._nodes[inode], lookups)

    @_handler
    def getattr(self, inode: int, ctx: Context) -> EntryAttributes:
        look = self.echo.attributes if ctx.pid == self.echo.pid else self.view.stat
        return look(self._nodes[inode], ctx)

    @_handler
    def setattr(
        self,
        inode: int,
        attr: EntryAttributes,
        fields: pyfuse3.SetattrFields,
        fh: int | None,
        ctx: Context,
    ) -> EntryAttributes:
        if ctx.pid == self.echo.pid:
            return self.echo.attributes(self._nodes[inode], ctx)
        return metadata.set_attributes(self.view, self._nodes[inode], attr, fields, fh, ctx)

    @_handler
    def readlink(self, inode: int, ctx: Context) -> bytes:
        return metadata.read_link(self.view, self._nodes[inode])

    @_handler
    def mknod(
        self, parent_inode: int, name: bytes, mode: int, rdev: int, ctx: Context
    ) -> EntryAttributes:
        parent, child, path = self.view.place(parent_inode, name)
        self.view.routes.mknod(self.view.callers.writer(ctx), path, mode, rdev)
        return self.view.entry(parent, child, ctx)

    @_handler
    def mkdir(self, parent_inode: int, name: bytes, mode: int, ctx: Context) -> EntryAttributes:
        if ctx.pid == self.echo.pid:
            return self.echo.make(parent_inode, name, ctx)
        parent, child, path = self.view.place(parent_inode, name)
        self.view.routes.mkdir(self.view.callers.writer(ctx), path, mode & 0o7777)
        return self.view.entry(parent, child, ctx)

    @_handler
    def symlink(
        self, parent_inode: int, name: bytes, target: bytes, ctx: Context
    ) -> EntryAttributes:
        parent, child, path = self.view.place(parent_inode, name)
        self.view.routes.symlink(self.view.callers.writer(ctx), path, target)
        return self.view.entry(parent, child, ctx)

    @_handler
    def link(
        self, inode: int, new_parent_inode: int, new_name: bytes, ctx: Context
    ) -> EntryAttributes:
        return names.link(self.view, self._nodes[inode], new_parent_inode, new_name, ctx)

    @_handler
    def unlink(self, parent_inode: int, name: bytes, ctx: Context) -> None:
        if ctx.pid != self.echo.pid:
            names.unlink(self.view, parent_inode, name, ctx)

    @_handler
    def rmdir(self, parent_inode: int, name: bytes, ctx: Context) -> None:
        if ctx.pid != self.echo.pid:
            names.rmdir(self.view, parent_inode, name)

    @_handler
    def rename(
        self,
        parent_inode_old: int,
        name_old: bytes,
        parent_inode_new: int,
        name_new: bytes,
        flags: int,
        ctx: Context,
    ) -> None:
        old, new = (parent_inode_old, name_old), (parent_inode_new, name_new)
        names.rename(self.view, old, new, flags, ctx)

    @_handler
    def open(self, inode: int, flags: int, ctx: Context) -> FileInfo:
        if ctx.pid == self.echo.pid:
            return self.echo.open(self._nodes[inode])
        return files.open_file(self.view, self._nodes[inode], flags, ctx)

    @_handler
    def create(
        self, parent_inode: int, name: bytes, mode: int, flags: int, ctx: Context
    ) -> tuple[FileInfo, EntryAttributes]:
        if ctx.pid == self.echo.pid:
            entry = self.echo.make(parent_inode, name, ctx)
            return self.echo.open(self._nodes[entry.st_ino]), entry
        return files.create(self.view, parent_inode, name, mode, flags, ctx)

    @_handler
    def read(self, fh: int, off: int, size: int) -> bytes:
        return self._handles[fh].read(off, size)

    @_handler
    def write(self, fh: int, off: int, buf: bytes) -> int:
        return self._handles[fh].write(off, buf)

    @_handler
    def flush(self, fh: int) -> None:
        self._handles[fh].flush()

    @_handler
    def fsync(self, fh: int, datasync: bool) -> None:
        self._handles[fh].fsync(datasync)

    @_handler
    def release(self, fh: int) -> None:
        files.release(self.view, fh)

    @_handler
    def opendir(self, inode: int, ctx: Context) -> int:
        if self._nodes[inode].stale:
            raise FUSEError(errno.ESTALE)
        self.view.must_have_room(ctx, memory=True)
        self.view.room.open += 1
        number = next(self.view.numbers)
        self._listings[number] = listing.Listing(self._nodes[inode])
        return number

    @_handler
    def readdir(self, fh: int, start_id: int, token: pyfuse3.ReaddirToken) -> None:
        listing.read(self.view, self._listings[fh], start_id, token)

    @_handler
    def fsyncdir(self, fh: int, datasync: bool) -> None:
        listing.sync(self.view, self._listings[fh])

    @_handler
    def releasedir(self, fh: int) -> None:
        self.view.room.open -= 1
        self.view.room.swap_names(self._listings.pop(fh).names, [])

    @_handler
    def statfs(self, ctx: Context) -> pyfuse3.StatvfsData:
        covering.refuse_fusermount(ctx)
        found, space = self.view.tree.space(), pyfuse3.StatvfsData()
        for name in _SPACE:
            setattr(space, f"f_{name}", getattr(found, f"f_{name}"))
        return space

    @_handler
    def setxattr(self, inode: int, name: bytes, value: bytes, ctx: Context) -> None:
        metadata.set_xattr(self.view, self._nodes[inode], name, value, ctx)

    @_handler
    def removexattr(self, inode: int, name: bytes, ctx: Context) -> None:
        metadata.set_xattr(self.view, self._nodes[inode], name, None, ctx)

    @_handler
    def getxattr(self, inode: int, name: bytes, ctx: Context) -> bytes:
        return metadata.get_xattr(self.view, self._nodes[inode], name)

    @_handler
    def listxattr(self, inode: int, ctx: Context) -> Sequence[bytes]:
        return metadata.list_xattrs(self.view, self._nodes[inode])
