"""Each harness runs in a network namespace that has only the scripted model, with an empty
environment and a scratch home."""

import ctypes
import fcntl
import os
import socket
import struct
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.real.model import Model
from tests.shared import REPO, unavailable
from tests.wards import BIN, SAMPLE

PROGRAMS = REPO / ".venv/harnesses"
SOUL = '# Soul\n\nI am Wren \N{BIRD}, "the <keeper>" of Ida\'s notes.\n\n  I tell the truth.\n'
FILES = {**SAMPLE, "SOUL.md": SOUL, "IDENTITY.md": "name: Wren the Second\n"}
_NEW_NETWORK, _SET_FLAGS, _UP = 0x40000000, 0x8914, 1


def _leave_network():
    if ctypes.CDLL(None).unshare(_NEW_NETWORK):
        raise PermissionError
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    return Model()


class Stage:
    def __init__(self, ward, island, model, harness):
        self.ward, self.model, self._island = ward, model, island
        self.home = ward.base / "home"
        bins = [PROGRAMS / name / "node_modules/.bin" for name in (harness, "node")]
        bins.append(PROGRAMS / harness / "bin")
        path = ":".join(map(str, [*(each.resolve() for each in bins), BIN, "/usr/bin", "/bin"]))
        self.env = {"HOME": str(self.home), "WARDFS_HOME": str(ward.home), "PATH": path}
        self.ward.env = dict(self.env)

    def start(self, *command, **more):
        """A namespace is a thread's, and passes to the processes that it starts."""
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
        options |= {"stderr": subprocess.STDOUT, "cwd": self.ward.dir, "env": self.env, **more}
        return self._island.submit(subprocess.Popen, command, **options).result()

    def run(self, *command, script=()):
        """Inside `wardfs run`. Returns all that it printed."""
        self.model.script[:], asked = script, len(self.model.requests)
        with self.start("wardfs", "run", "--", *command) as harness:
            try:
                printed = harness.communicate(timeout=400)[0]
            finally:
                harness.kill()
        heard = (f"{each.is_summary} {each.last[-700:]!r}" for each in self.model.requests[asked:])
        print(printed[-2000:], *heard, sep="\n")  # for a failure's report
        return printed

    def compactions(self):
        return [each for each in self.ward.client.log() if each.event == "compaction"]


@pytest.fixture
def make_stage(make_ward, request):
    def make(harness, files=FILES):
        if harness not in ("claude-code", "sandbox-runtime") and not os.environ.get(
            "WARDFS_TEST_HARNESSES"
        ):
            pytest.skip("`tests/run --harnesses` installs and runs this one")
        if not (PROGRAMS / harness).exists():
            unavailable(f"{harness} is not installed: tests/run does that")
        island = ThreadPoolExecutor(1)
        request.addfinalizer(island.shutdown)
        try:
            model = island.submit(_leave_network).result()
        except PermissionError:
            unavailable("a network namespace needs root")
        threading.Thread(target=model.serve_forever, daemon=True).start()
        request.addfinalizer(model.server_close)
        request.addfinalizer(model.shutdown)
        return Stage(make_ward(files), island, model, harness)

    return make
