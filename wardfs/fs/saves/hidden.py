"""Names that a tool has deleted only to write them anew, as git and Syncthing do.

Such an `unlink` succeeds and changes nothing. The name is hidden from that process alone, and what
it puts there is judged as a save. If nothing comes, the deletion is judged after all. So a wrong
guess about the caller loses nothing, and a forged one gains nothing.

The kernel's cache of names is shared by all processes. The `unlink` has emptied it of this name,
and while the name is hidden from anyone, no answer may be kept there.
"""

import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import trio

from wardfs import paths
from wardfs.errors import Refused, WardError
from wardfs.fs.callers import status_of
from wardfs.fs.nodes import Nodes
from wardfs.gate.change import Change, Conflicted, Process, Remove, SaveRef, Saving, Writer
from wardfs.gate.file_calls import FileCalls
from wardfs.gate.gate import Gate
from wardfs.gate.landed import Landed
from wardfs.gate.tree import Surface

_PATIENCE = 5.0  # seconds, for the new file to come
_JUST_NOW = 60.0  # seconds, since a scratch file was written
_REMEMBERED = 64  # new files
_REPLACERS = ("git", "syncthing")
# These delete what they have read when they move it away, and must hear of a refusal.
_COPIERS = ("cp", "install", "mv", "tar")
_CHANGED = "another writer changed it after this one had deleted it"


@dataclass(frozen=True, slots=True)
class _Deletion:
    writer: Writer
    version: int
    due: float
    is_void: bool = False  # its save has come, and was refused

    @property
    def is_due(self) -> bool:
        """Has the time run out, or the process ended, so that nothing more can come?"""
        has_ended = status_of(self.writer.process.pid).get("State", "Z")[0] in "ZX"
        return has_ended or self.due <= time.monotonic()


class HiddenNames:
    def __init__(self, gate: Gate, file_calls: FileCalls, nodes: Nodes) -> None:
        self._gate, self._file_calls, self._nodes = gate, file_calls, nodes
        self.paths: dict[str, dict[Process, _Deletion]] = {}  # empty, nearly always
        self._written: deque[tuple[Process, str, float]] = deque(maxlen=_REMEMBERED)
        self._returned: list[str] = []  # to a process that took them for gone
        self._woken = trio.Event()
        self.on_change: Callable[[], None] = lambda: None  # of `paths`

    def note_written(self, process: Process, path: str) -> None:
        """Remember a file that may be the draft of another."""
        self._written.append((process, path, time.monotonic()))

    def hide(self, writer: Writer, path: str) -> bool:
        """Put off a deletion, if its writer is evidently replacing the file."""
        surface = self._gate.tree.surface(path)
        if not (surface and writer.process.pid and self._is_replacing(writer, path)):
            return False
        # Leave to delete a file may end in a moment, as a lease does, unless it needs none.
        is_leased = self._gate.leases.acting(writer, [path]) is not writer
        is_plain = self._file_calls.is_only_logged(path) and not is_leased
        if not is_plain and self._gate.would_land(Change((Remove(path),), writer)):
            return False
        deletion = _Deletion(writer, surface.version, time.monotonic() + _PATIENCE)
        self.paths.setdefault(path, {})[writer.process] = deletion
        self.on_change()
        self._woken.set()
        return True

    def is_hidden(self, path: str, process: Process) -> bool:
        return process in self.paths.get(path, ())

    def reveal(self, path: str, process: Process) -> Surface | None:
        """Forget a deletion, as the save has come. Returns the surface, if one was hidden."""
        waiting = self.paths.get(path, {})
        if waiting.pop(process, None) is None:
            return None
        if not waiting:
            del self.paths[path]
        self.on_change()
        return self._gate.tree.surface(path)

    def note_refused(self, path: str, process: Process) -> None:
        """Drop a deletion, but keep its name hidden: git tries twice, and reports the second."""
        self.paths[path][process] = replace(self.paths[path][process], is_void=True)
        self.on_change()

    def judge(self, path: str, process: Process) -> None:
        """Judge a deletion now, as its process needs the name for something other than a save."""
        if not self.is_hidden(path, process):
            return
        deletion = self.paths[path][process]
        if (surface := self.reveal(path, process)) is None or deletion.is_void:
            return
        is_outdated = surface.version != deletion.version
        making = Saving(SaveRef(), Conflicted(_CHANGED, surface.version)) if is_outdated else None
        self._gate.submit(Change((Remove(path),), deletion.writer, making))
        folder, name = paths.split(path)
        if (parent := self._nodes.at(folder)) and (node := self._nodes.detach(parent, name)):
            node.last = surface  # for whoever has it open

    def judge_within(self, top: str, process: Process) -> None:
        """Judge what a process has deleted in a folder that it now removes or moves."""
        for path in [each for each in self.paths if each.startswith(f"{top}/")]:
            self._judge_unheard(path, process)

    def judge_due(self, path: str) -> None:
        for process, deletion in list(self.paths.get(path, {}).items()):
            if deletion.is_due:
                self._judge_unheard(path, process)

    def judge_all(self) -> None:
        for path, waiting in list(self.paths.items()):
            for process in list(waiting):
                self._judge_unheard(path, process)

    async def run(self, announce: Callable[[Landed], Awaitable[None]]) -> None:
        """Judge each deletion when it is due, and tell file watchers of each file that stays."""
        while True:
            self._woken = trio.Event()
            for path in list(self.paths):
                self.judge_due(path)
                await trio.lowlevel.checkpoint()
            returned, self._returned = self._returned, []
            if still_there := [path for path in returned if self._gate.tree.surface(path)]:
                await announce(Landed(created=still_there))
            if dues := [each.due for waiting in self.paths.values() for each in waiting.values()]:
                await trio.sleep(max(0, min(dues) - time.monotonic()))
            else:
                await self._woken.wait()

    def _judge_unheard(self, path: str, process: Process) -> None:
        with suppress(WardError):  # no call is left to fail, and .ward/last has the reason
            try:
                self.judge(path, process)
            except Refused:
                self._returned.append(path)
                self._woken.set()

    def _is_replacing(self, writer: Writer, path: str) -> bool:
        program = writer.chain[0].rpartition("[")[0]
        if program in _REPLACERS or (program in _COPIERS and path not in writer.process.seen):
            return True
        since = time.monotonic() - _JUST_NOW
        mine = (each for by, each, at in self._written if by is writer.process and at > since)
        return any(self._is_draft(each, paths.split(path)[1]) for each in mine)

    def _is_draft(self, path: str, of: str) -> bool:
        """Is it still there, and named after the file? data.md is no draft of a.md."""
        name = paths.split(path)[1]
        is_named = of in name and (not name.endswith(of) or self._file_calls.is_scratch(path))
        return is_named and self._gate.tree.find(path) is not None
