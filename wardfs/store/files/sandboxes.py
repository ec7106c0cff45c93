"""The sandboxes that are running: a file for each, named after the pid of its process 1.

The files outlast a daemon. They lie in the data folder, which no sandbox can see, and count for
every ward in it, so a writer has its name in any ward that it can reach.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Sandbox:
    pid: int
    uid: int
    ward: str  # the id of the one that it was started for
    writer: str | None
    gaps: list[str]  # what it leaves open
    started: int


class Sandboxes:
    def __init__(self, state: Path) -> None:
        self.folder = state.parent.parent / "sandboxes"

    @contextmanager
    def holding(self, entry: Sandbox) -> Iterator[None]:
        """List a sandbox for as long as the caller stays inside: until its last process is dead."""
        self.folder.mkdir(exist_ok=True)
        self.folder.chmod(0o755)  # the daemon may be another user
        file, draft = self.folder / str(entry.pid), self.folder / f".{entry.pid}"
        draft.write_text(json.dumps(asdict(entry)))
        draft.chmod(0o644)
        draft.replace(file)
        try:
            yield
        finally:
            file.unlink(missing_ok=True)

    def pids(self) -> list[int]:
        try:
            return [int(name) for name in os.listdir(self.folder) if name.isdecimal()]
        except FileNotFoundError:
            return []

    def get(self, pid: int) -> Sandbox | None:
        """Read a sandbox's file. Only a power cut damages one, and the sandbox is then gone."""
        with suppress(FileNotFoundError, ValueError, TypeError):
            return Sandbox(**json.loads((self.folder / str(pid)).read_bytes()))
        return None

    def forget(self, pid: int) -> None:
        with suppress(OSError):
            (self.folder / str(pid)).unlink()
