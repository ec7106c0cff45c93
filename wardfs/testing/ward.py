"""A real ward for a test: a kernel mount, with its own daemon, state and key."""

import os
import shutil
import threading
from collections.abc import Mapping
from pathlib import Path

from wardfs import home, paths, policy, signing
from wardfs.client import NoDaemon, ProposalDetail, Ward, connection, keyfile
from wardfs.messages import requests
from wardfs.setup import protect, survey
from wardfs.setup.service import launch
from wardfs.testing import daemons, starter
from wardfs.testing.user import User

Files = Mapping[str, str | bytes] | os.PathLike[str]

_LOOK_EVERY = 160  # seconds


def populate(folder: Path, files: Files) -> None:
    if not isinstance(files, Mapping):
        shutil.copytree(files, folder, symlinks=True)
        return
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        file = folder / paths.checked(os.fspath(name))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)


class MountedWard(User):
    """A mounted ward. All that is done in `dir` is the familiar's. `client` is the principal."""

    dir: Path
    client: Ward

    def __init__(self, base: Path, files: Files, preset: str | None = None) -> None:
        super().__init__(base)
        self.dir = self._cwd = base / "familiar"
        self._watchdog: threading.Timer | None = None
        populate(self.dir, files)
        with self._acting(), protect.one_at_a_time():
            key = keyfile.create(home.key_file()).public_key()
            plan = survey.plan(self.dir, preset)
            if plan.preset:  # a test's one process may play both the harness and the principal
                rules = policy.preset(plan.preset, signing.fingerprint(key))
                rules = rules.replace(b"\nharness_may_sign", b"\n# harness_may_sign")
                (self.dir / policy.POLICY_FILE).write_bytes(rules)
                plan = survey.plan(self.dir, None)
            self._record, _ = protect.clear_out(
                protect.copy_in(plan, [key], lambda *_: lambda _: None)
            )
            self.client = Ward(self.dir)
        self.mount()

    def read(self, path: str) -> str:
        """Read a file through the mount. This process has then read the current version."""
        return (self.dir / path).read_bytes().decode("utf-8", "surrogateescape")

    def proposals(self, path: str | None = None) -> list[ProposalDetail]:
        """The proposals that wait, oldest first."""
        waiting = (each for each in self.client.proposals() if path in (None, each.path))
        return [self.client.proposal(each.id) for each in waiting]

    def mount(self) -> None:
        with self._acting():
            launch.start(self._record, spawn=starter.spawn)
        self._rewind_watchdog()

    def unmount(self) -> None:
        self.client._order(requests.Unmount())
        self._wait_for_the_end()

    def kill(self) -> None:
        """End the daemon and its keeper as a crash would: the mount stays, and is dead."""
        daemons.kill(self._record)
        self._wait_for_the_end()

    def _wait_for_the_end(self) -> None:
        with self._record.locked():
            self._stop_watchdog()

    def _finish(self) -> None:
        self._stop_watchdog()

    def _rewind_watchdog(self) -> None:
        self._stop_watchdog()
        self._watchdog = threading.Timer(_LOOK_EVERY, self._look)
        self._watchdog.daemon = True
        self._watchdog.start()

    def _stop_watchdog(self) -> None:
        watchdog, self._watchdog = self._watchdog, None
        if watchdog:
            watchdog.cancel()

    def _look(self) -> None:
        """Kill a daemon that does not answer, since only that frees a caller that it blocks."""
        try:
            connection.greeting_of(self._record)
        except NoDaemon:
            daemons.kill(self._record)
        else:
            if self._watchdog is threading.current_thread():
                self._rewind_watchdog()
