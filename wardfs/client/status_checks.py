"""The part of a ward's status that its daemon cannot see for itself."""

from collections.abc import Callable
from typing import Any

from wardfs import mountpoint
from wardfs.home import Record
from wardfs.messages import Message, keys
from wardfs.messages.replies import Status
from wardfs.text import argument, visible


def seen_from_outside(record: Record, found: Status, ask: Callable[[Message], Any]) -> Status:
    """Add to a status what only a client sees. The level is worked out anew, so is never old."""
    warnings, changes = list(found.warnings), dict[str, object]()
    if found.mounted and (told := displacement(record)):
        warnings.append(told)
        changes |= {"mounted": False, "displaced": told}
    if record.is_system:
        from wardfs import exposure

        openings = exposure.of_ward(record, trusted(ask))
        warnings += map(str, openings)
        changes["level"] = "mount" if openings else "system"
    return found.model_copy(update={**changes, "warnings": warnings})


def trusted(ask: Callable[[Message], Any]) -> list[str]:
    return [each["fingerprint"] for each in ask(keys.Keys()) if not each["removed"]]


def displacement(record: Record) -> str | None:
    if not (places := mountpoint.moved(record)):
        return None
    return (
        f"A folder above {visible(str(record.directory))} was renamed, and the mount went with it "
        f"to {visible(str(places[0]))}. Rename it back, or run `{record.program} move "
        f"{argument(str(record.directory))} {argument(str(places[0]))}` to keep it there."
    )
