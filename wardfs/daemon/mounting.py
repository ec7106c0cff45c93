"""The two ways in which a daemon comes by its lock, its socket and its mount."""

import os
import pwd
import socket
from contextlib import ExitStack

import pyfuse3

from wardfs import exposure, libc, mountpoint
from wardfs.daemon import confinement
from wardfs.daemon.socket import server
from wardfs.disk import opened_folder
from wardfs.errors import WardError
from wardfs.fs.adapter import WardOperations
from wardfs.home import ACCOUNT, Record
from wardfs.text import visible

_NOSUID, _NODEV = 2, 4


class Plain:
    """Mounts last, and stays the user who started it."""

    def __init__(self, record: Record, stack: ExitStack) -> None:
        self._record, self._stack = record, stack
        stack.enter_context(record.locked())
        Record.read(record.state).must_be_whole()

    def listen(self) -> socket.socket:
        return self._stack.enter_context(server.listen(self._record))

    def mount(self, operations: WardOperations) -> list[str]:
        """Mount the folder, and return the stray files that the mount now hides."""
        record = self._record
        strays = _make_way(record)
        if os.geteuid():
            _mount_as_user(record, operations)
        else:
            pyfuse3.init(operations, f"/dev/fd/{_mount_as_root(record)}", set())
        self._stack.callback(mountpoint.clear, record)
        self._stack.callback(pyfuse3.close, unmount=False)  # it knows only the mount's first path
        return strays


class System:
    """Mounts first, and gives up root before it opens the store. Calls wait meanwhile.

    It cannot unmount. The unit does that once the daemon has ended, or else the next command.
    """

    def __init__(self, record: Record, stack: ExitStack) -> None:
        self._stack = stack
        with mountpoint.bare(record.state) as view:  # this descriptor stays, and must lead nowhere
            stack.enter_context(record.locked(by_way_of=view))
        Record.read(record.state).must_be_whole()
        exposure.refuse(record.directory, exposure.of_installation(record.familiar, record.state))
        account = _account(record)
        record.publish()
        self._listener = stack.enter_context(server.listen(record))
        with record.socket_address() as address:
            os.chown(address, 0, account.pw_gid)
            os.chmod(address, 0o660)
        self._strays = _make_way(record)
        self._device = _mount_as_root(record)
        confinement.enter(record, account)

    def listen(self) -> socket.socket:
        return self._listener

    def mount(self, operations: WardOperations) -> list[str]:
        pyfuse3.init(operations, f"/dev/fd/{self._device}", set())
        self._stack.callback(pyfuse3.close, unmount=False)
        return self._strays


def _account(record: Record) -> pwd.struct_passwd:
    try:
        return pwd.getpwnam(ACCOUNT)
    except KeyError:
        raise WardError(
            f"There is no user {ACCOUNT}. {record.command('protect .')} makes it again."
        ) from None


def _make_way(record: Record) -> list[str]:
    mountpoint.clear(record)
    mountpoint.close_up(record)
    return mountpoint.strays(record.directory)


def _mount_as_user(record: Record, operations: WardOperations) -> None:
    options = {"nosuid", "nodev", "default_permissions", "subtype=wardfs", f"fsname={record.id}"}
    with opened_folder(record.directory) as below:
        mountpoint.unseal(below)  # fusermount3 takes only a folder that its user may write
        try:
            pyfuse3.init(operations, str(record.directory), options)
        except RuntimeError as error:
            raise _not_mounted(record, "fusermount3 failed") from error
        finally:
            mountpoint.seal(below)


def _mount_as_root(record: Record) -> int:
    """Mount over the sealed folder, and return the descriptor on which the kernel will call."""
    with mountpoint.pinned(record.directory) as place:
        try:
            device = os.open("/dev/fuse", os.O_RDWR)
            how = f"fd={device},rootmode=40000,user_id=0,group_id=0,default_permissions,allow_other"
            what = record.id.encode(), bytes(place), mountpoint.FILESYSTEM.encode()
            libc.call("mount", *what, _NOSUID | _NODEV, how.encode())
        except OSError as error:
            raise _not_mounted(record, str(error.strerror)) from error
    return device


def _not_mounted(record: Record, why: str) -> WardError:
    return WardError(
        f"FUSE would not mount {visible(str(record.directory))} ({why}). In a container, it needs "
        "`--device /dev/fuse --cap-add SYS_ADMIN --security-opt apparmor=unconfined`. "
        "Elsewhere, `wardfs doctor` names the cause."
    )
