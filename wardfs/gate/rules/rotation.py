"""The `rotate` rule: a store of capped size may swap old entries for new, but not be drained."""

from collections.abc import Callable, Sequence

from wardfs.gate.decision import Baseline
from wardfs.gate.rules import keep, words
from wardfs.gate.rules.keep import Kept, Sides, TooMuch
from wardfs.text import Bytes


def measure(
    current: Bytes,
    new: Bytes,
    share: float,
    seen: bool,
    baselines: Callable[[], Sequence[Baseline]],
    sides: Sides,
) -> Kept | TooMuch:
    """Judge one save as `keep` does, and the day's saves by the size that is left."""
    outcome = keep.measure(current, new, share, seen, tuple, sides)
    if isinstance(outcome, TooMuch) or (left := words.weight(new)) >= words.weight(current):
        return outcome
    most = max((words.weight(sides(read(), new)[0]) for read in baselines()), default=0)
    if left >= share * most or most - left < keep.SMALL_EDIT:
        return outcome
    return TooMuch(
        f"it would be down to {left / most:.0%} of its largest size in the last 24 hours, "
        f"and {share:.0%} must stay",
        "Add the new entries before you remove any more.",
    )
