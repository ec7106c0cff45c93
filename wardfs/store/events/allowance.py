"""A bound on how fast something that the familiar can repeat at will may use the disk."""

from wardfs.store.events.ledger import Clock

_DAY = 24 * 3600 * 10**9


class Allowance:
    """An amount that may be used at once, and that comes back evenly over a day."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._used = 0.0
        self._then = clock()

    def take(self, amount: int, most: int, share: float = 1) -> bool:
        """Use some, unless more than that share of `most` would then be in use."""
        now = self._clock()
        self._used = max(0, self._used - most * max(0, now - self._then) / _DAY)
        self._then = now
        if self._used + amount > most * share:
            return False
        self._used += amount
        return True

    def renew(self) -> None:
        self._used = 0
