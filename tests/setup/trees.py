"""Folders that are awkward to move, and all that must be true of them afterwards."""

import os
import stat
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.shared import unavailable
from tests.wards import SAMPLE, populate


def awkward(folder, files=SAMPLE):
    populate(folder, files | {"src/locked/\udcff\n.bin": b"\0\xff"})
    os.link(folder / "src/locked/\udcff\n.bin", folder / "twin")
    (folder / "dangling").symlink_to("nowhere")
    (folder / "empty").mkdir()
    os.mkfifo(folder / "pipe")
    for name, mode in {"SOUL.md": 0o400, "twin": 0o4750, "src/locked": 0o500, ".": 0o750}.items():
        (folder / name).chmod(mode)
    for number, file in enumerate([folder, *folder.rglob("*")]):
        os.utime(file, ns=(10**18, 10**18 + number * 1001), follow_symlinks=False)
    return folder


def picture(top):
    """All but ward.toml, which `protect` may add."""
    found = {}
    for file in (top, *top.rglob("*")):
        it = file.lstat()
        is_folder = stat.S_ISDIR(it.st_mode)
        inside = file.readlink() if file.is_symlink() else file.is_file() and file.read_bytes()
        facts = (it.st_mode, it.st_uid, it.st_gid, it.st_mtime_ns, is_folder or it.st_nlink, inside)
        found[os.fspath(file.relative_to(top))] = facts
    found.pop("ward.toml", None)
    return found


def texts(top):
    files = (file for file in top.rglob("*") if file.is_file())
    return {os.fspath(file.relative_to(top)): file.read_bytes() for file in files}


@contextmanager
def on_another_filesystem(than):
    if not os.access("/dev/shm", os.W_OK) or os.stat("/dev/shm").st_dev == than.stat().st_dev:
        unavailable("/dev/shm is not a second filesystem that this user may write")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as place:
        yield Path(place)


@contextmanager
def small_disk(place, size):
    if os.geteuid():
        pytest.skip("only root can mount the small disk that this test needs")
    place.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "small", place], check=True)
    try:
        yield place
    finally:
        subprocess.run(["umount", "-l", place], check=True)
