"""The pyfuse3 handlers, which translate between its types and those of the model below them.

None of them waits once it has begun, so each call is whole before the next begins. Only harmless
calls are answered in the middle of long work, as `wardfs.meanwhile` explains.

What is not here cannot change a name or a byte: the kernel turns `fallocate` and `O_TMPFILE` into
EOPNOTSUPP, `ioctl` into ENOTTY, and `copy_file_range` into writes; it keeps locks by itself.
"""

import errno
import functools
import logging
import stat
from collections.abc import Callable, Coroutine, Sequence, Set
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar, cast

import pyfuse3
from pyfuse3 import EntryAttributes, FileInfo, FUSEError
from pyfuse3 import RequestContext as Context

from wardfs import meanwhile, paths
from wardfs.errors import Refused, WardError
from wardfs.fs import pump
from wardfs.fs.calls import metadata, opening, renaming
from wardfs.fs.calls.harmless import Harmless
from wardfs.fs.calls.leased import Meddling
from wardfs.fs.calls.listing import Listing
from wardfs.fs.door import Answer
from wardfs.fs.file_events import HelperCalls
from wardfs.fs.filesystem import Filesystem
from wardfs.fs.handover.recording import Recorder, recorded
from wardfs.fs.nodes import Node
from wardfs.fs.replies import Attributes
from wardfs.gate.change import Meta
from wardfs.gate.file_calls import FileCalls
from wardfs.gate.gate import Gate

log = logging.getLogger(__name__)
P = ParamSpec("P")
R = TypeVar("R")

_QUICK = ("lookup", "getattr", "read", "release")  # so seldom long that they never give way
_SPACE = ("bsize", "frsize", "blocks", "bfree", "bavail", "files", "ffree", "favail", "namemax")


def _handler(call: Callable[P, R]) -> Callable[P, Coroutine[Any, Any, R]]:
    """Turn any failure into an errno, and so a refusal. Only a FUSEError may reach pyfuse3."""
    call, may_be_long = recorded(call), call.__name__ not in _QUICK

    @functools.wraps(call)
    async def handle(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            if (changing := meanwhile.changing()) is None:
                if may_be_long:
                    await pump.stand(pump.Stop.BEGUN)
            elif not cast(WardOperations, args[0]).is_harmless(changing, call.__name__, args[1:]):
                await pump.stand(pump.Stop.PUT_OFF)
            return call(*args, **kwargs)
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


def _entry(attributes: Attributes) -> EntryAttributes:
    entry, found = EntryAttributes(), attributes.stat
    entry.st_ino = attributes.inode
    entry.entry_timeout = attributes.name_timeout
    entry.attr_timeout = attributes.stat_timeout
    entry.st_mode = found.st_mode
    entry.st_nlink = found.st_nlink
    entry.st_uid = found.st_uid
    entry.st_gid = found.st_gid
    entry.st_rdev = found.st_rdev
    entry.st_size = found.st_size
    entry.st_blocks = found.st_blocks
    entry.st_atime_ns = found.st_atime_ns
    entry.st_mtime_ns = found.st_mtime_ns
    entry.st_ctime_ns = found.st_ctime_ns
    return entry


def _drop_attributes(node: Node) -> None:
    """Drop what the kernel has cached, but no pages: that deadlocks a handler, beyond `kill -9`."""
    try:
        pyfuse3.invalidate_inode(node.id, attr_only=True)
    except OSError as error:
        # The kernel has forgotten the node, or has not yet greeted us and so has cached nothing.
        if error.errno not in (errno.ENOENT, errno.ENOSYS):
            raise


class WardOperations(pyfuse3.Operations):
    supports_dot_lookup = False
    enable_writeback_cache = False

    def __init__(self, gate: Gate, file_calls: FileCalls, answer: Answer) -> None:
        super().__init__()
        self.fs = Filesystem(gate, file_calls, answer, _drop_attributes)
        self.helper_calls = HelperCalls(self.fs)
        self._meddling = Meddling(self.fs)
        self._nodes = self.fs.nodes
        self._handles = self.fs.handles
        self._listings: dict[int, Listing] = {}
        self.recorder = Recorder(self.fs, self._listings)

    def release_all(self) -> None:
        """Judge what is still open as if its writer had died, since the daemon is stopping."""
        for handle in self._handles.values():
            with suppress(OSError):
                handle.abandon()
        self._handles.clear()
        self.fs.hidden.judge_all()

    def is_harmless(self, changing: Set[str], handler: str, arguments: Sequence[Any]) -> bool:
        """May this call be answered while work on these paths is under way?"""
        harmless, nodes = Harmless(self.fs, changing), self._nodes
        if getattr(arguments[-1], "pid", None) == self.helper_calls.pid:
            return False
        match handler, arguments:
            case "lookup", (folder, name, _):
                return harmless.lookup(nodes[folder], paths.decode(name))
            case "getattr" | "readlink" | "getxattr" | "listxattr", (inode, *_):
                return harmless.look(nodes[inode])
            case "open", (inode, flags, _):
                return harmless.open(nodes[inode], flags)
            case "read" | "flush" | "release", (number, *_):
                return harmless.use(number)
            case "opendir", (inode, _):
                return harmless.listing(nodes[inode])
            case "readdir", (number, *_):
                return harmless.listing(self._listings[number].folder)
        return handler in ("releasedir", "statfs")

    @_handler
    def lookup(self, parent_inode: int, name: bytes, ctx: Context) -> EntryAttributes:
        if ctx.pid == self.helper_calls.pid:
            return _entry(self.helper_calls.lookup(parent_inode, name, ctx))
        return _entry(self.fs.entry(self._nodes[parent_inode], paths.decode(name), ctx))

    async def forget(self, inode_list: Sequence[tuple[int, int]]) -> None:
        for inode, lookups in inode_list:
            if node := self._nodes.get(inode):
                self._nodes.forget(node, lookups)

    @_handler
    def getattr(self, inode: int, ctx: Context) -> EntryAttributes:
        look = self.helper_calls.attributes if ctx.pid == self.helper_calls.pid else self.fs.stat
        return _entry(look(self._nodes[inode], ctx))

    @_handler
    def setattr(
        self,
        inode: int,
        attr: EntryAttributes,
        fields: pyfuse3.SetattrFields,
        fh: int | None,
        ctx: Context,
    ) -> EntryAttributes:
        if ctx.pid == self.helper_calls.pid:
            return _entry(self.helper_calls.attributes(self._nodes[inode], ctx))
        meta = Meta(
            stat.S_IMODE(attr.st_mode) if fields.update_mode else None,
            attr.st_uid if fields.update_uid else None,
            attr.st_gid if fields.update_gid else None,
            attr.st_atime_ns if fields.update_atime else None,
            attr.st_mtime_ns if fields.update_mtime else None,
        )
        size = attr.st_size if fields.update_size else None
        if size is not None:
            self._meddling.before_truncation(self._nodes[inode], ctx)
        return _entry(metadata.set_attributes(self.fs, self._nodes[inode], meta, size, fh, ctx))

    @_handler
    def readlink(self, inode: int, ctx: Context) -> bytes:
        return metadata.read_link(self.fs, self._nodes[inode])

    @_handler
    def mknod(
        self, parent_inode: int, name: bytes, mode: int, rdev: int, ctx: Context
    ) -> EntryAttributes:
        parent, child, path = self.fs.place(parent_inode, name)
        writer = self.fs.callers.writer(ctx)
        self.fs.make_way(writer, path, for_a_file=stat.S_ISREG(mode))
        self.fs.hidden.reveal(path, writer.process)
        self.fs.changes.intend_to_make(path)
        self.fs.file_calls.mknod(writer, path, mode, rdev)
        return _entry(self.fs.entry(parent, child, ctx))

    @_handler
    def mkdir(self, parent_inode: int, name: bytes, mode: int, ctx: Context) -> EntryAttributes:
        if ctx.pid == self.helper_calls.pid:
            return _entry(self.helper_calls.make(parent_inode, name, ctx))
        parent, child, path = self.fs.place(parent_inode, name)
        writer = self.fs.callers.writer(ctx)
        self.fs.make_way(writer, path)
        self.fs.changes.intend_to_make(path)
        self.fs.file_calls.mkdir(writer, path, mode & 0o7777)
        self._meddling.after_making((parent_inode, name), ctx, is_folder=True)
        return _entry(self.fs.entry(parent, child, ctx))

    @_handler
    def symlink(
        self, parent_inode: int, name: bytes, target: bytes, ctx: Context
    ) -> EntryAttributes:
        parent, child, path = self.fs.place(parent_inode, name)
        writer = self.fs.callers.writer(ctx)
        self.fs.hidden.reveal(path, writer.process)
        self.fs.changes.intend_to_make(path)
        self.fs.file_calls.symlink(writer, path, target)
        self._meddling.after_making((parent_inode, name), ctx)
        return _entry(self.fs.entry(parent, child, ctx))

    @_handler
    def link(
        self, inode: int, new_parent_inode: int, new_name: bytes, ctx: Context
    ) -> EntryAttributes:
        self._meddling.before_link(self._nodes[inode], (new_parent_inode, new_name), ctx)
        return _entry(renaming.link(self.fs, self._nodes[inode], new_parent_inode, new_name, ctx))

    @_handler
    def unlink(self, parent_inode: int, name: bytes, ctx: Context) -> None:
        if ctx.pid != self.helper_calls.pid:
            self._meddling.before_unlink((parent_inode, name), ctx)
            renaming.unlink(self.fs, parent_inode, name, ctx)

    @_handler
    def rmdir(self, parent_inode: int, name: bytes, ctx: Context) -> None:
        if ctx.pid != self.helper_calls.pid:
            renaming.rmdir(self.fs, parent_inode, name, ctx)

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
        self._meddling.before_rename(old, new, flags, ctx)
        renaming.rename(self.fs, old, new, flags, ctx)
        self._meddling.after_rename(old, new, ctx)

    @_handler
    def open(self, inode: int, flags: int, ctx: Context) -> FileInfo:
        if ctx.pid == self.helper_calls.pid:
            return self._file_info(self.helper_calls.open(self._nodes[inode]))
        self._meddling.before_open(self._nodes[inode], flags, ctx)
        return self._file_info(opening.open_file(self.fs, self._nodes[inode], flags, ctx))

    @_handler
    def create(
        self, parent_inode: int, name: bytes, mode: int, flags: int, ctx: Context
    ) -> tuple[FileInfo, EntryAttributes]:
        if ctx.pid == self.helper_calls.pid:
            entry = self.helper_calls.make(parent_inode, name, ctx)
            number = self.helper_calls.open(self._nodes[entry.inode])
        else:
            number, entry = opening.create(self.fs, parent_inode, name, mode, flags, ctx)
            self._meddling.after_making((parent_inode, name), ctx)
        return self._file_info(number), _entry(entry)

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
        opening.release(self.fs, fh)

    @_handler
    def opendir(self, inode: int, ctx: Context) -> int:
        number = next(self.fs.numbers)
        self._listings[number] = Listing(self.fs, self._nodes[inode], ctx, number)
        return number

    @_handler
    def readdir(self, fh: int, start_id: int, token: pyfuse3.ReaddirToken) -> None:
        def reply(name: bytes, attributes: Attributes, next_id: int) -> bool:
            return pyfuse3.readdir_reply(token, name, _entry(attributes), next_id)

        self._listings[fh].read(start_id, reply)

    @_handler
    def fsyncdir(self, fh: int, datasync: bool) -> None:
        self._listings[fh].sync()

    @_handler
    def releasedir(self, fh: int) -> None:
        if listing := self._listings.pop(fh, None):  # a daemon that died may have done it
            listing.release()

    @_handler
    def statfs(self, ctx: Context) -> pyfuse3.StatvfsData:
        found, space = metadata.space(self.fs, ctx), pyfuse3.StatvfsData()
        for name in _SPACE:
            setattr(space, f"f_{name}", getattr(found, f"f_{name}"))
        return space

    @_handler
    def setxattr(self, inode: int, name: bytes, value: bytes, ctx: Context) -> None:
        metadata.set_xattr(self.fs, self._nodes[inode], name, value, ctx)

    @_handler
    def removexattr(self, inode: int, name: bytes, ctx: Context) -> None:
        metadata.set_xattr(self.fs, self._nodes[inode], name, None, ctx)

    @_handler
    def getxattr(self, inode: int, name: bytes, ctx: Context) -> bytes:
        return metadata.get_xattr(self.fs, self._nodes[inode], name)

    @_handler
    def listxattr(self, inode: int, ctx: Context) -> Sequence[bytes]:
        return metadata.list_xattrs(self.fs, self._nodes[inode])

    def _file_info(self, number: int) -> FileInfo:
        is_direct = self._handles[number].is_direct
        return FileInfo(number, direct_io=is_direct, keep_cache=not is_direct)
