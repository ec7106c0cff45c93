"""What open files and folders may cost the daemon between them, in descriptors and in memory."""

import errno
import resource

from wardfs.errors import Refused
from wardfs.gate.change import Writer
from wardfs.gate.gate import Gate
from wardfs.gate.tree import Body
from wardfs.text import size

_MOST_OPEN = 16_384
_OWN_DESCRIPTORS = 600  # the store, the callers that are remembered, and the control socket
_NAME = 64  # bytes that a name costs, besides its length
_COPIES = 3  # of a name: the listing's, the journal's, and another while that is written anew
_SURFACES = 8  # of the largest size, which may always be open


class NoCapacity(Refused):
    errno = errno.ENFILE


class Capacity:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self.staged = 0  # bytes that are written, and not judged yet
        self.open = 0
        # Each handle may need a descriptor, and its file another once it is deleted.
        spare = resource.getrlimit(resource.RLIMIT_NOFILE)[0] - _OWN_DESCRIPTORS
        self.most_open = max(64, min(_MOST_OPEN, spare // 2))
        self._kept = 0  # bytes of snapshots and listings
        self._snapshots: dict[Body, tuple[int, int]] = {}  # how many handles have it, and its size

    def has_memory(self) -> bool:
        return not self._kept or self._kept <= self._most_kept()

    def refuse(self, writer: Writer) -> NoCapacity:
        if self.has_memory():
            cause = f"{self.most_open:,} files and folders are open in this ward"
        else:
            cause = f"open files and folders hold over {size(self._most_kept())} of memory"
        message = f"No more can be opened or written: {cause}.\nClose some."
        self._gate.note_refusal(writer, "open", "", cause, message)
        return NoCapacity(message)

    def swap_snapshot(self, old: Body | None, new: Body | None) -> None:
        """Count a handle's version in place of its last, once however many handles share it.

        A version grows only through one of them, which then swaps again.
        """
        if old is new and (new is None or self._snapshots[new][1] == len(new.data)):
            return
        for body, step in ((old, -1), (new, 1)):
            if body:
                handles, counted = self._snapshots.pop(body, (0, 0))
                self._kept -= counted
                if handles + step:
                    self._snapshots[body] = handles + step, len(body.data)
                    self._kept += len(body.data)

    def swap_names(self, old: list[str], new: list[str]) -> None:
        letters = len("".join(new)) - len("".join(old))
        self._kept += letters * _COPIES + (len(new) - len(old)) * _NAME

    def _most_kept(self) -> int:
        limits = self._gate.policy.limits
        return max(limits.staged_bytes, _SURFACES * limits.surface_bytes)
