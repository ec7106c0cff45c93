"""How many verdicts the gate has given, and how long its commits took, for `wardfs metrics`."""

from bisect import bisect_left
from dataclasses import dataclass, field

# The upper bounds of the commit times' buckets, in seconds. One more bucket takes the rest.
BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)


@dataclass(slots=True)
class Counters:
    held: int = 0
    refused: int = 0
    failed: int = 0  # changes that the store could not take
    commits: list[int] = field(default_factory=lambda: [0] * (len(BOUNDS) + 1))  # by bucket
    commit_seconds: float = 0

    def note_commit(self, seconds: float) -> None:
        self.commits[bisect_left(BOUNDS, seconds)] += 1
        self.commit_seconds += seconds
