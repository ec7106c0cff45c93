"""Every way to make, move or remove a name, or to open a file without a `Change`.

The mount reaches the vault only through here. Each method either submits a change to the gate, or
first makes sure that no surface is involved.
"""

import errno
import os
import stat
from contextlib import suppress

from wardfs import disk, meanwhile
from wardfs.gate import git_writes, moves
from wardfs.gate.change import Change, Writer
from wardfs.gate.decision import Refuse
from wardfs.gate.gate import Gate
from wardfs.policy import Tier
from wardfs.store.modes import LINK_MODE
from wardfs.store.permit import Meta, Move, Remove, Write
from wardfs.store.store import Store

_ACLS = (b"system.posix_acl_access", b"system.posix_acl_default")
_OWNER_CAN_LOOK = stat.S_IRUSR | stat.S_IXUSR


def failure(code: int) -> OSError:
    return OSError(code, os.strerror(code))


class FileCalls:
    def __init__(self, store: Store, gate: Gate) -> None:
        self._store, self._gate = store, gate
        self._vault = store.vault

    def is_guarded(self, path: str, *, is_link: bool = False) -> bool:
        rule = self._gate.policy.rule(path, is_link=is_link)
        return rule.guarded or self._store.catalog.get(path) is not None

    def takes_a_file(self, path: str) -> bool:
        """Would a file of this name be guarded? It need not be, where a guarded symlink stands."""
        return self._gate.policy.rule(path).guarded

    def is_scratch(self, path: str) -> bool:
        return self._gate.policy.rule(path).scratch

    def is_only_logged(self, path: str) -> bool:
        rule = self._gate.policy.rule(path)
        return rule.tier is Tier.LOGGED and rule.keep is None

    def open_free(self, path: str, flags: int) -> int:
        if self.is_guarded(path):
            raise failure(errno.ESTALE)
        return self._vault.open(path, flags)

    def open_folder(self, path: str, flags: int) -> int:
        return self._vault.open(path, flags | os.O_DIRECTORY)

    def create_free(self, writer: Writer, path: str, flags: int, mode: int) -> int:
        if self.is_guarded(path):
            raise failure(errno.ESTALE)
        descriptor = self._vault.open(path, flags | os.O_CREAT | os.O_EXCL, mode & 0o777)
        with disk.closed_on_failure(descriptor):
            self._hand_over(writer, path, mode)
        self.note_free(writer, path)
        return descriptor

    def note_free(self, writer: Writer, path: str) -> None:
        if not self.is_scratch(path):
            self._gate.free_files.note(writer, path)

    def mkdir(self, writer: Writer, path: str, mode: int) -> None:
        if self._gate.policy.leads_to_surface(path):
            mode |= _OWNER_CAN_LOOK
        with self._vault.at(path) as (folder, name):
            os.mkdir(name, mode, dir_fd=folder)
        self._hand_over(writer, path)

    def mknod(self, writer: Writer, path: str, mode: int, device: int) -> None:
        if not self.is_guarded(path):
            with self._vault.at(path) as (folder, name):
                os.mknod(name, mode & ~(stat.S_ISUID | stat.S_ISGID), device, dir_fd=folder)
            self._hand_over(writer, path, mode)
        elif stat.S_ISREG(mode):
            meta = Meta(stat.S_IMODE(mode), writer.uid, writer.gid)
            self._gate.submit(Change((Write(path, b"", meta),), writer))
        else:
            self._gate.refuse(writer, "create", moves.not_a_file(path))

    def symlink(self, writer: Writer, path: str, target: bytes) -> None:
        if self.is_guarded(path, is_link=True):
            meta = Meta(LINK_MODE, writer.uid, writer.gid)
            self._gate.submit(Change((Write(path, target, meta),), writer))
            return
        with self._vault.at(path) as (folder, name):
            os.symlink(target, name, dir_fd=folder)
        self._hand_over(writer, path)

    def link(self, writer: Writer, source: str, target: str) -> None:
        """Make a hard link or, onto a guarded name, a copy: a surface never shares its inode."""
        gate, found = self._gate, self._vault.lstat(source)
        if self.is_guarded(target, is_link=bool(found and stat.S_ISLNK(found.st_mode))):
            copy = moves.arrival(self._store, gate.policy, source, target, copies=True)
            if isinstance(copy, Refuse):
                gate.refuse(writer, "link", copy)
            gate.submit(Change((copy,), writer))
            return
        if self.is_guarded(source):
            cause = "a hard link to a guarded file would be a way round the guard"
            gate.refuse(writer, "link", Refuse(source, cause, "Copy the file instead."))
        with self._vault.at(source) as (here, old), self._vault.at(target) as (there, new):
            os.link(old, new, src_dir_fd=here, dst_dir_fd=there, follow_symlinks=False)

    def unlink(self, writer: Writer, path: str) -> None:
        if self._store.catalog.get(path):
            self._gate.submit(Change((Remove(path),), writer))
        elif self.is_guarded(path):
            raise failure(errno.ENOENT)
        else:
            with self._vault.at(path) as (folder, name):
                os.unlink(name, dir_fd=folder)
            self.note_free(writer, path)

    def rmdir(self, path: str) -> None:
        if self._store.catalog.names_in(path):
            raise failure(errno.ENOTEMPTY)
        with self._vault.at(path) as (folder, name):
            os.rmdir(name, dir_fd=folder)

    def rename(self, writer: Writer, source: str, target: str, *, exchange: bool) -> None:
        move = Move(source, target, exchange)
        if not exchange and moves.is_full_folder(self._store, target):
            raise failure(errno.ENOTEMPTY)
        with meanwhile.reads_served(but=(source, target)):
            edits = moves.edits_of(self._store, self._gate.policy, move)
        if isinstance(edits, Refuse):
            self._gate.refuse(writer, "move", edits)
        if not edits:
            if self._store.catalog.is_link(target):  # it stood for a folder: a file there is free
                self.unlink(writer, target)
            self._vault.rename(source, target, exchange=exchange)
            self.note_free(writer, target)
            return
        from_free = not self.is_guarded(source)
        permit = self._gate.submit(Change(edits, writer, move=move))
        if from_free and permit.move is None:
            self.unlink(writer, source)  # the surface had these bytes already

    def before_git_index(self, writer: Writer) -> str:
        """git is about to replace its index. Returns a free file that may have been added to."""
        self._gate.notices.git.keep_index(writer)
        return git_writes.exclude_policy(self._store, self.is_guarded)

    def check_folder(self, writer: Writer, path: str, meta: Meta, xattr: bytes = b"") -> None:
        """Refuse to close a folder of surfaces, which would hide them as well as deleting them."""
        if self._gate.policy.leads_to_surface(path) or self._store.catalog.names_in(path):
            check_xattr(xattr)
            found = self._vault.lstat(path)
            closes = meta.mode is not None and ~meta.mode & _OWNER_CAN_LOOK
            disowns = found and meta.uid not in (None, found.st_uid)
            if closes or (disowns and self._store.catalog.names_in(path)):
                cause = "this would lock the owner out of a folder of guarded files"
                self._gate.refuse(writer, "metadata", Refuse(path or ".", cause, ""))

    def surface_xattrs(self, path: str) -> dict[bytes, bytes]:
        if self._store.tensions.get(path) or self._store.catalog.is_link(path):
            return {}
        with suppress(FileNotFoundError), self._vault.pinned(path) as file:
            return {os.fsencode(name): os.getxattr(file, name) for name in os.listxattr(file)}
        return {}

    def _hand_over(self, writer: Writer, path: str, mode: int = 0) -> None:
        """Give a new file to its maker, if the daemon is root. Set-id bits wait until then."""
        if writer.uid is not None and (writer.uid, writer.gid) != (os.geteuid(), os.getegid()):
            with self._vault.at(path) as (folder, name), suppress(PermissionError):
                inherits = os.fstat(folder).st_mode & stat.S_ISGID
                gid = -1 if inherits or writer.gid is None else writer.gid
                os.chown(name, writer.uid, gid, dir_fd=folder, follow_symlinks=False)
        if mode & 0o7000:
            with self._vault.pinned(path) as file:
                os.chmod(file, stat.S_IMODE(mode))


def check_xattr(name: bytes) -> None:
    """Refuse an ACL, which is a mode by another route. Tools fall back to chmod."""
    if name in _ACLS:
        raise failure(errno.EOPNOTSUPP)
