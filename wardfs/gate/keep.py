"""The `keep` rule: memory may grow and be edited, but not be wiped or worn away."""

from collections.abc import Callable
from typing import NamedTuple

from wardfs.gate import words
from wardfs.store.contents import Bytes

_SMALL_EDIT = 80  # characters


class Baseline(NamedTuple):
    weight: int
    read: Callable[[], Bytes]


class Kept(NamedTuple):
    """The change may land. If it loses words, `peak` is the weight that the file had."""

    peak: int | None = None


class TooMuch(NamedTuple):
    cause: str
    advice: str


def measure(
    current: Bytes, new: Bytes, keep: float, seen: bool, baseline: Callable[[], Baseline | None]
) -> Kept | TooMuch:
    loss = words.loss(current, new)
    if not loss.weight:
        return Kept()
    weight = words.weight(current)
    if not seen:
        return TooMuch(
            f"{_drop(loss, current)}, and the writer has not read the current version",
            "To add to the file, append to it. To edit it, read it again first.",
        )
    if not _survives(loss.weight, weight, keep):
        return TooMuch(
            f"{_drop(loss, current)}, and {keep:.0%} of the text must stay",
            "To add to the file, append to it.",
        )
    peak = baseline()
    if peak and peak.weight >= weight:
        gone = words.loss(peak.read(), new).weight
        if not _survives(gone, peak.weight, keep):
            return TooMuch(
                f"with the edits of the last 24 hours, {gone / peak.weight:.0%} of its text "
                f"would be gone, and {keep:.0%} must stay",
                "Adding to the file still works.",
            )
    return Kept(weight)


def _drop(loss: words.Amount, current: Bytes) -> str:
    return f"this save would drop {loss.words:,} of its {words.amount(current).words:,} words"


def _survives(gone: int, weight: int, keep: float) -> bool:
    return gone < _SMALL_EDIT or (weight - gone) / weight >= keep
