"""The pytest plugin's ward, with what only wardfs's own tests need."""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from tests.cli import forks
from tests.shared import IS_LONG
from wardfs import home, testing
from wardfs.testing import daemons, user
from wardfs.testing.daemons import pid_of as daemon_pid
from wardfs.testing.user import PATIENCE
from wardfs.testing.ward import populate  # noqa: F401

BIN = Path(sys.executable).parent
# Put before a command, it gives that mounts and processes of its own, which end with it.
APART = ("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
_AS_THEMSELVES = frozenset({"hook", "mcp"})  # which load no library, or only their own
_UNWANTED = ("GIT_", "EDITOR", "VISUAL", "FORCE_COLOR", "NO_COLOR", "COLUMNS")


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


def eventually(check, seconds=10, every=0.02):
    """The first true result of `check`. `release` and the watchers come after a call returns."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it did not come to pass"
        time.sleep(every)
    return result


class User(user.User):
    """With a home directory of their own, and none of the developer's settings."""

    def __init__(self, base):
        super().__init__(base)
        self.base = base
        self.home = base / daemons.HOME
        self.env = {k: v for k, v in self.env.items() if not k.startswith(_UNWANTED)}
        self.env["HOME"] = str(base / "home")
        (base / "home").mkdir(parents=True, exist_ok=True)

    acting = user.User._acting

    @property
    def cwd(self):
        return self._cwd

    @cwd.setter
    def cwd(self, folder):
        self._cwd = folder

    def python(self, script, *arguments, **options):
        """In a new process, which has read nothing yet."""
        return self.run(sys.executable, "-I", "-S", "-c", script, *arguments, **options)

    def wardfs(self, *arguments, expect=0, env=None, cwd=None, timeout=PATIENCE, **options):
        options |= {"env": {**self.env, **(env or {})}, "cwd": cwd or self.cwd, "timeout": timeout}
        is_plain = not IS_LONG and _AS_THEMSELVES.isdisjoint(arguments)
        forked = is_plain and forks.run(arguments, **options)
        done = forked or self.run("wardfs", *arguments, **options)
        assert "Traceback" not in str(done.stderr), done.stderr
        assert expect in (None, done.returncode), (done.returncode, done.stdout, done.stderr)
        return done

    def json(self, *arguments, **options):
        return json.loads(self.wardfs(*arguments, "--json", **options).stdout)

    def clean_up(self):
        with self.acting():
            daemons.sweep(home.data_folder())


class MountedWard(testing.MountedWard, User):
    def __init__(self, base, files, preset=None):
        self.is_damaged = False  # set by a test that leaves it so: `verify` then must fail
        self.expected_errors = ()  # parts of lines that the daemon may log as errors or warnings
        super().__init__(base, files, preset)
        self.record, self.vault = self._record, self._record.vault

    rewind_watchdog = testing.MountedWard._rewind_watchdog

    def mount(self):
        super().mount()
        self.pid = daemon_pid(self._record)

    def _wait_for_the_end(self):
        super()._wait_for_the_end()
        self.pid = None

    def _finish(self):
        try:
            self.check_health()
        finally:
            super()._finish()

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
        assert not [x for x in self.logged() if not any(part in x for part in expected)]

    def logged(self):
        """The level and the message of each line of daemon.log. What is no JSON stays as it is."""
        lines = self.record.log.read_text().splitlines()
        return [" {level} {message}".format(**json.loads(x)) if x[:1] == "{" else x for x in lines]

    def clean_up(self):
        self._stop_watchdog()
        super().clean_up()

    def _open_in_vault(self):
        found = []
        for link in Path(f"/proc/{self.pid}/fd").iterdir():
            with suppress(OSError):
                found.append(os.readlink(link))
        return [name for name in found if name.startswith(f"{self.vault}/")]
