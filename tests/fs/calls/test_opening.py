"""Creating a file, with a failure part of the way through. No mount is needed for that."""

import errno
import os
from types import SimpleNamespace

import pytest

from tests.store import stores
from wardfs.fs.calls import opening
from wardfs.fs.filesystem import Filesystem
from wardfs.gate.file_calls import FileCalls, failure


@pytest.mark.parametrize("step", [(FileCalls, "_hand_over"), (Filesystem, "lookup")])
def test_a_create_that_fails_late_leaves_no_descriptor_open(tmp_path, monkeypatch, step):
    def fail(*_):
        raise failure(errno.EIO)

    caller = SimpleNamespace(pid=os.getpid(), uid=os.getuid(), gid=os.getgid())
    with stores.opened(stores.make(tmp_path)) as gate:
        fs = Filesystem(gate, FileCalls(gate.store, gate), None, lambda node: None)
        monkeypatch.setattr(*step, fail)
        with pytest.raises(OSError, match="Input/output"):
            opening.create(fs, fs.nodes.root.id, b"free.txt", 0o644, os.O_WRONLY, caller)
        still_open = [os.path.realpath(each) for each in os.scandir("/proc/self/fd")]
    assert str(tmp_path / "vault/free.txt") not in still_open
