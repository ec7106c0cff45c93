"""When a ward that sleeps needs a daemon again, though no descriptor says so."""

import time

_LOOK_EVERY = 10  # seconds, at the mount's place: a rename raises no event
_LONGEST_WAIT = 60  # seconds: the time of a `poll` stands still while the machine sleeps


def _uptime() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class Nap:
    def __init__(self, terms: str) -> None:
        """Read the text of an `asleep` message."""
        head, seconds, *mount = terms.split()
        self.head, self._until = int(head), _uptime() + float(seconds)
        self._mount = (mount[0].encode(), bytes.fromhex(mount[1])) if mount[1:] else None

    def seconds_to_next_look(self) -> float:
        return min(self._until - _uptime(), _LOOK_EVERY if self._mount else _LONGEST_WAIT)

    def is_over(self) -> bool:
        return _uptime() >= self._until or not self._is_in_place()

    def _is_in_place(self) -> bool:
        if not self._mount:
            return True
        with open("/proc/self/mountinfo", "rb") as table:
            return any((fields[0], fields[4]) == self._mount for fields in map(bytes.split, table))
