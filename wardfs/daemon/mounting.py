"""How a daemon comes by its lock, its socket and its mount: from its keeper, or by making them."""

import os
import pwd
import socket
import subprocess
from contextlib import ExitStack

import pyfuse3
import trio

from wardfs import exposure, libc, mountpoint
from wardfs.daemon import confinement
from wardfs.daemon.keeper_link import NoKeeper
from wardfs.daemon.socket import server
from wardfs.disk import closed_after, opened_folder
from wardfs.errors import WardError
from wardfs.fs import pump
from wardfs.fs.adapter import WardOperations
from wardfs.home import ACCOUNT, Record
from wardfs.keeper.link import DEVICE, LISTENER
from wardfs.text import visible

LOCK = "lock"  # its name among what the keeper holds

_NOSUID, _NODEV = 2, 4


class Plain:
    """Mounts last, and stays the user who started it."""

    def __init__(self, record: Record, keeper: NoKeeper, stack: ExitStack) -> None:
        self._record, self._stack = record, stack
        self.lock = stack.enter_context(record.locked())
        Record.read(record.state).must_be_whole()

    def listen(self) -> socket.socket:
        return self._stack.enter_context(server.listen(self._record))

    def mount(self) -> tuple[int, list[str]]:
        """Mount the folder. Returns the device, and the stray files that the mount now hides."""
        strays = _make_way(self._record)
        return (_mount_as_user if os.geteuid() else _mount_as_root)(self._record), strays


class System:
    """Mounts first, and gives up root before it opens the store. Calls wait meanwhile.

    It cannot unmount. The unit does that once the keeper has ended, or else the next command.
    """

    def __init__(self, record: Record, keeper: NoKeeper, stack: ExitStack) -> None:
        with mountpoint.bare(record.state) as view:  # this descriptor stays, and must lead nowhere
            self.lock = stack.enter_context(record.locked(by_way_of=view))
        Record.read(record.state).must_be_whole()
        prepare(record)
        user = account(record)
        record.publish()
        self._listener = stack.enter_context(server.listen(record))
        with record.socket_address() as address:
            os.chown(address, 0, user.pw_gid)
            os.chmod(address, 0o660)
        self._strays = _make_way(record)
        self._device = _mount_as_root(record)
        confinement.enter(record, user)

    def listen(self) -> socket.socket:
        return self._listener

    def mount(self) -> tuple[int, list[str]]:
        return self._device, self._strays


class Inherited:
    """Takes all three from the keeper. For a system ward it gives up root as the first did."""

    def __init__(self, record: Record, keeper: NoKeeper, stack: ExitStack) -> None:
        self.lock = stack.enter_context(closed_after(keeper.kept.pop(LOCK)))
        self._listener = stack.enter_context(socket.socket(fileno=keeper.kept.pop(LISTENER)))
        self._device = keeper.kept.pop(DEVICE)
        if record.is_system:
            prepare(record)
            is_in_place = mountpoint.is_mounted(record.directory)
            confinement.enter(record, account(record), with_mount=is_in_place)

    def listen(self) -> socket.socket:
        self._listener.listen(128)  # so that the kernel names this process to those who connect
        return self._listener

    def mount(self) -> tuple[int, list[str]]:
        return self._device, []


def site(record: Record, keeper: NoKeeper, stack: ExitStack) -> Plain | System | Inherited:
    kind = Inherited if keeper.is_successor else System if record.is_system else Plain
    return kind(record, keeper, stack)


def prepare(record: Record) -> None:
    """Refuse code that a system ward's familiar could change. It is slow only the first time."""
    if record.is_system:
        exposure.refuse(record.directory, exposure.of_installation(record.familiar, record.state))


def account(record: Record) -> pwd.struct_passwd:
    try:
        return pwd.getpwnam(ACCOUNT)
    except KeyError:
        raise WardError(
            f"There is no user {ACCOUNT}. {record.command('protect .')} makes it again."
        ) from None


def attach(operations: WardOperations, device: int, greeting: bytes, stack: ExitStack) -> bytes:
    """Give libfuse the device, and return its answer to the kernel's greeting.

    libfuse serves nothing before it has seen FUSE_INIT, which the kernel sends once for a mount.
    So it is given that over a socket, in whose place the device is then put.
    """
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)

    async def greet() -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(pump.serve)
            await trio.lowlevel.wait_readable(ours)
            nursery.cancel_scope.cancel()

    with ours:
        pyfuse3.init(operations, f"/dev/fd/{(number := theirs.detach())}", set())
        stack.callback(pyfuse3.close, unmount=False)
        ours.send(greeting)
        trio.run(greet)
        os.dup2(device, number, inheritable=False)
        return ours.recv(1 << 12)


def _make_way(record: Record) -> list[str]:
    mountpoint.clear(record)
    mountpoint.close_up(record)
    return mountpoint.strays(record.directory)


def _mount_as_user(record: Record) -> int:
    """Have fusermount3 mount the folder. It sends the device back over a socket."""
    options = f"nosuid,nodev,default_permissions,subtype=wardfs,fsname={record.id}"
    command = ["fusermount3", "-o", options, "--", str(record.directory)]
    ours, theirs = socket.socketpair()
    with ours, opened_folder(record.directory) as below:
        mountpoint.unseal(below)  # fusermount3 takes only a folder that its user may write
        try:
            with theirs:
                told = {**os.environ, "_FUSE_COMMFD": str(theirs.fileno())}
                done = subprocess.run(
                    command, env=told, pass_fds=[theirs.fileno()], capture_output=True, check=False
                )
        except OSError as error:
            raise _not_mounted(record, f"fusermount3: {error.strerror}") from error
        finally:
            mountpoint.seal(below)
        if not (devices := socket.recv_fds(ours, 1, 1)[1]):
            said = done.stderr.decode(errors="replace").strip()
            raise _not_mounted(record, visible(said) or "fusermount3 failed")
    os.set_inheritable(devices[0], False)
    return devices[0]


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
