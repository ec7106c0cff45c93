"""The `keep` rule: memory may grow and be edited, but not be wiped or worn away."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePosixPath
from types import MappingProxyType
from typing import NamedTuple

from wardfs.gate.decision import Baseline, Flag
from wardfs.gate.rules import words
from wardfs.text import Bytes

SMALL_EDIT = 80  # characters

Sides = Callable[[Bytes, Bytes], tuple[Bytes, Bytes]]


class Kept(NamedTuple):
    """The change may land. If the outgoing version is to be a baseline, `peak` is its weight."""

    peak: int | None = None
    detail: Mapping[str, object] = MappingProxyType({})  # for the ledger: why it was not held
    flags: tuple[Flag, ...] = ()


class TooMuch(NamedTuple):
    cause: str
    advice: str
    is_a_shrink: bool = True  # its writer has read what it drops


def as_they_are(old: Bytes, new: Bytes) -> tuple[Bytes, Bytes]:
    return old, new


def measure(
    current: Bytes,
    new: Bytes,
    keep: float,
    seen: bool,
    baselines: Callable[[], Sequence[Baseline]],
    sides: Sides = as_they_are,
) -> Kept | TooMuch:
    """Judge a save. `sides` gives the two texts to compare, for an old one and the new one."""
    old, kept = sides(current, new)
    loss = words.loss(old, kept)
    if not loss.weight:
        return Kept()
    weight = words.weight(old)
    if not seen:
        return TooMuch(
            f"{_drop(loss, current)}, and the writer has not read the current version",
            "To add to the file, append to it. To edit it, read it again first.",
            is_a_shrink=False,
        )
    if not _survives(loss.weight, weight, keep):
        return TooMuch(
            f"{_drop(loss, current)}, and {keep:.0%} of the text must stay",
            "To add to the file, append to it.",
        )
    for read in baselines():
        earlier, kept = sides(read(), new)
        if (gone := words.loss(earlier, kept).weight) < SMALL_EDIT:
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
    return gone < SMALL_EDIT or (weight - gone) / weight >= keep
