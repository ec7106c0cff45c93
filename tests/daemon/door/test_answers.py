"""`.ward/door` takes requests from the familiar, so it trusts none."""

import errno
import json
import os
import re
from contextlib import ExitStack

import pytest

from tests.wards import SAMPLE
from wardfs.harness import door


@pytest.fixture(scope="module")
def ward(make_shared_ward):
    return make_shared_ward()


def knock(ward):
    return open(ward.dir / ".ward/door", "r+b", buffering=0)


@pytest.mark.parametrize(
    "said",
    [
        b"{",
        b"\xff",
        b"[" * 100_000,
        b'{"op": "approve", "id": 1}',
        b'{"op": "explain", "path": "../outside"}',
        b'{"op": "open", "harness": 1, "session": "s", "trigger": "t"}',
    ],
    ids=lambda said: repr(said[:20]),
)
def test_a_malformed_request_gets_an_error(ward, said):
    with knock(ward) as opened:
        opened.write(said)
        assert re.search("cannot read that|cannot name a file", json.loads(opened.read())["error"])


def test_its_size_and_its_handles_are_bounded(ward):
    with knock(ward) as opened, pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
        [opened.write(b" " * 65536) for _ in range(17)]
    with ExitStack() as stack, pytest.raises(OSError, match=os.strerror(errno.ENFILE)):
        [stack.enter_context(knock(ward)) for _ in range(33)]


@pytest.mark.parametrize("path", ["SOUL.md", "soul.MD", "ward.toml"])
def test_nothing_can_be_proposed_for_a_protected_file(ward, path):
    with pytest.raises(door.Failed, match="protected"):
        door.ask(str(ward.dir), "propose", path=path, text="x", append=False, reason="please")
    assert (ward.proposals(), ward.read("SOUL.md")) == ([], SAMPLE["SOUL.md"])


def test_a_plain_folder_cannot_pose_as_a_ward(tmp_path):
    (tmp_path / ".ward").mkdir()
    (tmp_path / ".ward/door").write_text("")
    assert door.ward_of(str(tmp_path)) is None
    with pytest.raises(door.Failed, match="not mounted"):
        door.ask(str(tmp_path), "identity")
