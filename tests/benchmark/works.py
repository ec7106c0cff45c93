"""What an agent's tools do to a file."""

import itertools
import os

from tests.benchmark.places import LINE, MIB, text

_ENTRY = text(200)
_SERIAL = itertools.count()


def read(path, block=1 << 16):
    descriptor = os.open(path, os.O_RDONLY)
    while os.read(descriptor, block):
        pass
    os.close(descriptor)


def write(path, data, flags=os.O_TRUNC, *, sync=False):
    descriptor, view = os.open(path, os.O_WRONLY | os.O_CREAT | flags, 0o644), memoryview(data)
    while view:
        view = view[os.write(descriptor, view[:MIB]) :]
    if sync:
        os.fsync(descriptor)
    os.close(descriptor)


def append(path, data=_ENTRY):
    write(path, data, os.O_APPEND, sync=True)


def create(folder):
    write(f"{folder}/{os.getpid()}-{next(_SERIAL)}.md", _ENTRY, os.O_EXCL, sync=True)


def edited(data, line=None):
    """With a new word in place of an old one, by default in the middle line."""
    at = (len(data) // LINE // 2 if line is None else line) * LINE
    return data[:at] + b"%07d " % (next(_SERIAL) % 10**7) + data[at + 8 :]


def replace(path, data):
    """The careful way to save. On a `keep` surface, this process must have read the file."""
    write(f"{path}.tmp", data, sync=True)
    os.rename(f"{path}.tmp", path)
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)
