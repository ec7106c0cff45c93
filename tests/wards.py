"""A real ward for a test: a kernel mount, with its own daemon, state and key."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

from wardfs import home, mountpoint
from wardfs.client import Ward, keyfile
from wardfs.messages import requests
from wardfs.setup import launch, protect, survey

BIN = Path(sys.executable).parent
PATIENCE = 60  # seconds for one program
HUNG = 170  # seconds after which a daemon is killed: only that frees a caller that it blocks


def note(topic, lines=20):
    """A text of distinct words, long enough that losing it is no small edit."""
    return "".join(f"- {topic}{n}a {topic}{n}b {topic}{n}c {topic}{n}d\n" for n in range(lines))


SAMPLE = {
    "SOUL.md": "# Soul\n\nI am Wren. I keep Ida's notes, and I tell the truth.\n",
    "IDENTITY.md": "name: Wren\n",
    "AGENTS.md": note("agents"),
    "skills/search/SKILL.md": note("skill"),
    "MEMORY.md": note("memory"),
    "memory/today.md": note("today"),
    "BOOTSTRAP.md": note("boot"),
    "src/main.py": "print('free')\n",
}


def populate(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def eventually(check, seconds=10):
    """The first true result of `check`. `release` and the watchers come after a call returns."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it did not come to pass"
        time.sleep(0.02)
    return result


class User:
    """Someone with wardfs installed, and a WARDFS_HOME of their own under `base`."""

    def __init__(self, base):
        self.base = base
        self.home = base / "state"
        self.cwd = base
        unwanted = (
            "WARDFS_",
            "GIT_",
            "EDITOR",
            "VISUAL",
            "FORCE_COLOR",
            "NO_COLOR",
            "PWD",
            "COLUMNS",
        )
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(unwanted)}
        self.env |= {
            "WARDFS_HOME": str(self.home),
            "HOME": str(base / "home"),
            "PATH": f"{BIN}:{os.environ['PATH']}",
        }
        (base / "home").mkdir(parents=True, exist_ok=True)

    def run(self, *command, input=None, env=None, cwd=None, text=True):
        return subprocess.run(
            [os.fspath(part) for part in command],
            cwd=cwd or self.cwd,
            env=self.env | (env or {}),
            capture_output=True,
            timeout=PATIENCE,
            **({"stdin": subprocess.DEVNULL} if input is None else {"input": input}),
            **({"encoding": "utf-8", "errors": "surrogateescape"} if text else {}),
        )

    def shell(self, script, **options):
        return self.run("bash", "-c", script, **options)

    def python(self, script, *arguments, **options):
        """In a new process, which has read nothing yet."""
        return self.run(sys.executable, "-I", "-S", "-c", script, *arguments, **options)

    def wardfs(self, *arguments, expect=0, **options):
        done = self.run("wardfs", *arguments, **options)
        assert "Traceback" not in str(done.stderr), done.stderr
        assert expect in (None, done.returncode), (done.returncode, done.stdout, done.stderr)
        return done

    def json(self, *arguments, **options):
        return json.loads(self.wardfs(*arguments, "--json", **options).stdout)

    @contextmanager
    def acting(self):
        """For calls into wardfs from the test's own process."""
        with mock.patch.dict(os.environ, self.env, clear=True):
            yield

    def clean_up(self):
        """Stop the daemons of this home, and leave `base` so that it can be deleted."""
        with self.acting():
            for record in home.survey()[0]:
                with suppress(OSError):
                    os.kill(daemon_pid(record), signal.SIGKILL)
                with record.locked():
                    mountpoint.detach_dead(record.directory)
                with suppress(OSError):
                    mountpoint.open_up(record.directory)


def daemon_pid(record):
    """From the kernel's side of the socket, so a daemon that hangs is found too."""
    with socket.socket(socket.AF_UNIX) as link, record.socket_address() as address:
        link.connect(address)
        return link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)


class MountedWard(User):
    """Programs run in the mounted folder, as the familiar. `client` is the principal."""

    def __init__(self, base, files, preset=None):
        super().__init__(base)
        self.dir = self.cwd = base / "familiar"
        self.is_damaged = False  # set by a test that leaves it so: `verify` then must fail
        self.expected_errors = ()  # parts of lines that the daemon may log as errors or warnings
        populate(self.dir, files)
        with self.acting(), protect.one_at_a_time():
            key = keyfile.create(home.key_file()).public_key()
            record = protect.copy_in(
                survey.plan(self.dir, preset), [key], lambda *_: lambda _: None
            )
            self.record, _ = protect.clear_out(record)
            self.client = Ward(self.dir)
        self.vault = self.record.vault
        self._watchdog = None
        self.mount()

    def mount(self):
        with self.acting():
            launch.start(self.record)
        self.pid = daemon_pid(self.record)
        self.rewind_watchdog()

    def rewind_watchdog(self):
        self._stop_watchdog()
        self._watchdog = threading.Timer(HUNG, os.kill, (self.pid, signal.SIGKILL))
        self._watchdog.daemon = True
        self._watchdog.start()

    def unmount(self):
        self._stop_watchdog()
        self.client._order(requests.Unmount())
        with self.record.locked():
            self.pid = None

    def kill(self):
        self._stop_watchdog()
        os.kill(self.pid, signal.SIGKILL)
        with self.record.locked():
            self.pid = None

    def read(self, path):
        """Through the mount, by this process, which has then read the current version."""
        return (self.dir / path).read_bytes().decode("utf-8", "surrogateescape")

    def proposals(self, path=None):
        waiting = (each for each in self.client.proposals() if path in (None, each.path))
        return [self.client.proposal(each.id) for each in waiting]

    def proposed(self, path):
        """The texts that wait for one file, oldest first. None stands for its removal."""
        edits = (e for each in self.proposals() for e in each.edits if e.path == path)
        return [None if edit.after is None else edit.after.decode() for edit in edits]

    def surface(self, path):
        return next((each for each in self.client.status().surfaces if each.path == path), None)

    def check_health(self):
        if self.pid:
            found = self.client.verify()
            assert found.ok != self.is_damaged, found.problems
            if os.geteuid() == 0:  # nobody else may look into the daemon
                eventually(lambda: not self._open_in_vault())
        logged = self.record.log.read_text()
        assert "Traceback" not in logged, logged
        expected = (" INFO ", "ALERT", "thread frayed", "thread snapped", *self.expected_errors)
        assert not [x for x in logged.splitlines() if not any(part in x for part in expected)]

    def clean_up(self):
        self._stop_watchdog()
        super().clean_up()

    def _open_in_vault(self):
        found = []
        for link in Path(f"/proc/{self.pid}/fd").iterdir():
            with suppress(OSError):
                found.append(os.readlink(link))
        return [name for name in found if name.startswith(f"{self.vault}/")]

    def _stop_watchdog(self):
        if self._watchdog:
            self._watchdog.cancel()
