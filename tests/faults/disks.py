"""A real filesystem on a loop device, under a ward's state folder."""

import fcntl
import os
import struct
import subprocess
from contextlib import contextmanager

from tests.faults.daemons import kill
from tests.shared import unavailable
from tests.wards import MountedWard, User, eventually
from wardfs.disk import opened_folder

_SHUTDOWN, _NO_LOG_FLUSH = 0x8004587D, 2  # FS_IOC_SHUTDOWN


def _succeeds(*command):
    return subprocess.run(command, capture_output=True, timeout=60).returncode == 0


class Disk:
    def __init__(self, image, place, kind):
        self._image, self.place = image, place
        self._options = "loop,nouuid" if kind == "xfs" else "loop"
        self._is_cut = False

    def mount(self):
        if self._is_cut:
            # Any mount namespace that was made meanwhile keeps the dead filesystem, and a mount
            # of the same file would join that one.
            copy = self._image.with_suffix(".copy")
            assert _succeeds("cp", "--sparse=always", self._image, copy)
            copy.replace(self._image)
            self._is_cut = False
        if not _succeeds("mount", "-o", self._options, self._image, self.place):
            unavailable("a loop device cannot be mounted here")

    def unmount(self):
        eventually(lambda: _succeeds("umount", self.place))

    def remount(self, options):
        eventually(lambda: _succeeds("mount", "-o", f"remount,{options}", self.place))

    def cut(self):
        """From now on nothing reaches the device: neither dirty pages nor the journal's tail."""
        with opened_folder(self.place) as top:
            fcntl.ioctl(top, _SHUTDOWN, struct.pack("I", _NO_LOG_FLUSH))
        self._is_cut = True

    def fill(self):
        with open(self.place / "filler", "ab", buffering=0) as out:
            for size in (1 << 20, 1 << 10):
                try:
                    while True:
                        out.write(bytes(size))
                except OSError:
                    os.fsync(out.fileno())

    def make_room(self):
        (self.place / "filler").unlink()


@contextmanager
def ward_on_a_disk(base, files, kind="ext4", size=320 << 20):
    image, user = base / "disk.img", User(base)
    image.touch()
    os.truncate(image, size)
    assert _succeeds(f"mkfs.{kind}", image)
    user.home.mkdir()
    disk = Disk(image, user.home, kind)
    disk.mount()
    ward = None
    try:
        ward = MountedWard(base, files)
        yield ward, disk
        ward.check_health()
    finally:
        if ward and ward.pid:
            kill(ward)
        _succeeds("umount", "-l", user.home)
        disk.mount()
        user.clean_up()
        _succeeds("umount", "-l", user.home)
        image.unlink()
