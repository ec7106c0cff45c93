"""Someone with wardfs installed, whose state and key are under a test's own folder."""

import os
import subprocess
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from wardfs.testing import daemons

PATIENCE = 60  # seconds for one program


class User:
    env: dict[str, str]

    def __init__(self, base: Path) -> None:
        self._cwd = base
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("WARDFS_", "PWD"))}
        self.env["WARDFS_HOME"] = str(base / daemons.HOME)
        self.env["WARDFS_SLEEP_AFTER"] = "0"  # so that the daemon's pid stays the same
        self.env["PATH"] = f"{sysconfig.get_path('scripts')}:{os.environ.get('PATH', os.defpath)}"

    def run(
        self,
        *command: str | os.PathLike[str],
        input: str | bytes | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        text: bool = True,
        timeout: float = PATIENCE,
    ) -> subprocess.CompletedProcess[Any]:
        """Run a program, and capture its output. `env` adds to `self.env`."""
        return subprocess.run(
            [os.fspath(part) for part in command],
            cwd=cwd or self._cwd,
            env={**self.env, **(env or {})},
            capture_output=True,
            timeout=timeout,
            input=input,
            stdin=subprocess.DEVNULL if input is None else None,
            encoding="utf-8" if text else None,
            errors="surrogateescape" if text else None,
        )

    def shell(self, script: str, **options: Any) -> subprocess.CompletedProcess[Any]:
        return self.run("bash", "-c", script, **options)

    @contextmanager
    def _acting(self) -> Iterator[None]:
        """Take on the user's environment, for calls into wardfs from the test's own process."""
        with mock.patch.dict(os.environ, self.env, clear=True):
            yield
