"""Our reading of modes and ACLs, against the kernel's."""

import itertools
import os
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.shared import unavailable
from wardfs.exposure.rights import Account

AGENT = Account(4201, "agent", frozenset({4201, 4300}), None)
AS_AGENT = {"user": 4201, "group": 4201, "extra_groups": [4300], "capture_output": True}


@pytest.fixture
def top():
    """Not under tmp_path, which only its owner may enter."""
    if os.geteuid():
        unavailable("this needs root, to act as another user")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def acl(tag, who, mask):
    entries = sorted([(1, 6, 0), (4, 0, 0), (16, mask, 0), (32, 0, 0), (tag, 6, who)])
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *each) for each in entries)


def test_who_may_write_a_file(top):
    cases = itertools.product((0, 4300), (0o644, 0o664, 0o666))
    acls = itertools.product((2, 8), (4201, 4300, 7), (4, 6))
    for gid, mode in cases:
        (file := top / f"{gid}-{mode:o}").touch()
        os.chown(file, 0, gid)
        file.chmod(mode)
    for entry in acls:
        (file := top / str(entry)).touch()
        os.setxattr(file, "system.posix_acl_access", acl(*entry))
    said = subprocess.run(["find", top, "-writable"], text=True, **AS_AGENT).stdout
    ours = {str(each) for each in top.iterdir() if AGENT.may(each, os.W_OK)}
    assert (ours, len(ours)) == (set(said.splitlines()), 6)


@pytest.mark.parametrize("mode", [0o755, 0o777, 0o1777])
@pytest.mark.parametrize("owner", [0, 4201])
@pytest.mark.parametrize("entrys_owner", [0, 4201])
def test_who_may_rename_a_folder_on_the_way(top, mode, owner, entrys_owner):
    (entry := top / "folder/entry").mkdir(parents=True)
    (top / "link").symlink_to("folder/../folder/entry")
    os.chown(entry, entrys_owner, 0)
    os.chown(entry.parent, owner, 0)
    entry.parent.chmod(mode)
    ours = AGENT.replaces(top / "link")
    has_moved = not subprocess.run(["mv", entry, f"{entry}2"], **AS_AGENT).returncode
    assert ours == (entry.parent if has_moved else None)
