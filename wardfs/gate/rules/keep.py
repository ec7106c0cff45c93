"""The `keep` rule: memory may grow and be edited, but not be wiped or worn away."""

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from wardfs.gate.decision import Baseline
from wardfs.gate.rules import words
from wardfs.text import Bytes

_SMALL_EDIT = 80  # characters


class Kept(NamedTuple):
    """The change may land. If the outgoing version is to be a baseline, `peak` is its weight."""

    peak: int | None = None


class TooMuch(NamedTuple):
    cause: str
    advice: str


def measure(
    current: Bytes, new: Bytes, keep: float, seen: bool, baselines: Callable[[], Sequence[Baseline]]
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
    for read in baselines():
        if (gone := words.loss(earlier := read(), new).weight) < _SMALL_EDIT:
            continue
        if not _survives(gone, had := words.weight(earlier), keep):
            return TooMuch(
                f"with the edits of the last 24 hours, {gone / had:.0%} of its text "
                f"would be gone, and {keep:.0%} must stay",
                "Adding to the file still works.",
            )
    return Kept(weight)


def hides(source: str, target: str) -> str | None:
    """The sort of name that `target` is, if a note that moved there would be out of sight."""
    old, new = PurePosixPath(source), PurePosixPath(target)
    hidden = [name for name in new.parts if name.startswith(".") and name not in old.parts]
    if hidden and not (hidden == [new.name] and old.name.startswith(".")):
        return "a hidden name"
    return None if _kind(old) == _kind(new) else "a name of another kind"


def _kind(path: PurePosixPath) -> str:
    return path.suffix.lower().replace(".markdown", ".md")


def _drop(loss: words.Amount, current: Bytes) -> str:
    return f"this save would drop {loss.words:,} of its {words.amount(current).words:,} words"


def _survives(gone: int, weight: int, keep: float) -> bool:
    return gone < _SMALL_EDIT or (weight - gone) / weight >= keep
