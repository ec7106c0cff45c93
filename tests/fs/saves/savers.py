"""The saves of harnesses that are not installed, call for call: savers.py WAY SOURCE TARGET."""

import os
import runpy
import sys
from contextlib import contextmanager, suppress
from pathlib import Path


def in_place(data, target):
    """OpenClaw: the tail first, so that a full disk is met before any old byte is gone."""
    descriptor = os.open(target, os.O_RDWR | os.O_CREAT, 0o644)
    size = os.fstat(descriptor).st_size
    if len(data) > size:
        os.pwrite(descriptor, data[size:], size)
    os.pwrite(descriptor, data[:size], 0)
    if len(data) < size:
        os.ftruncate(descriptor, len(data))
    os.close(descriptor)
    assert target.read_bytes() == data


def replace(data, target):
    with _temp(f"{target}.tmp.{os.getpid()}.1a2b", data) as temp:
        temp.chmod(0o644)
        os.replace(temp, target)


def replace_from_unknown_name(data, target):
    with _temp(f"{target}.new", data) as temp:
        os.replace(temp, target)


def replace_or_write(data, target):
    """Claude Code: after a failed rename, the same change arrives again by another route."""
    try:
        replace(data, target)
    except OSError:
        target.write_bytes(data)


def rename_while_open(data, target):
    with _temp(f"{target}.tmp", b"") as temp, temp.open("wb", buffering=0) as out:
        out.write(data)
        number = os.fstat(out.fileno()).st_ino
        os.rename(temp, target)
        os.fchmod(out.fileno(), 0o640)
        assert (target.stat().st_ino, target.stat().st_nlink) == (number, 1)
    assert target.stat().st_mode & 0o777 == 0o640


def link(data, target):
    with _temp(f"{target}.tmp", data) as temp:
        os.link(temp, target)
        assert target.samefile(temp)  # as the coven daemon checks
    assert target.stat().st_nlink == 1


def exchange(data, target):
    """The coven daemon: it swaps the new text in, and checks what came out."""
    calls = runpy.run_path(str(Path(__file__).parents[1] / "syscalls.py"))
    token = "0" * 32
    with _temp(f".{target}.ward-staged-{token}", data) as temp:
        if not target.exists():
            calls["rename"](temp, target, calls["NOREPLACE"])
            return
        before, spent = target.read_bytes(), Path(f".ward-cleanup-{token}")
        calls["rename"](temp, target, calls["EXCHANGE"])
        calls["rename"](temp, spent, calls["NOREPLACE"])
        assert spent.read_bytes() == before
        spent.unlink()


@contextmanager
def _temp(name, data):
    temp = Path(name)
    try:
        temp.write_bytes(data)
        yield temp
    finally:
        with suppress(FileNotFoundError):
            temp.unlink()


if __name__ == "__main__":
    way, source, target = sys.argv[1:]
    globals()[way](Path(source).read_bytes(), Path(target))
