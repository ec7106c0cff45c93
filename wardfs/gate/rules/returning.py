"""The `allow_approved_texts` rule: which of a file's earlier texts may return unreviewed."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

Event = Mapping[str, Any]
State = tuple[str, bool] | None  # a hash and whether it is a symlink's, or there being no file

_GIT = re.compile(r"(\S*/)?git[ \[]")  # a command, or a process such as git[4711]


def approved(events: Sequence[Event], *, is_whole: bool) -> set[State]:
    """The states that the owner's commits, newest first, have left since the last on purpose.

    Each file began by not existing, which counts if `events` go back so far.
    """
    found: set[State] = set()
    for event in events:
        found.add(_state_after(event))
        if is_on_purpose(event):
            return found
    return found | {None} if is_whole else found


def is_on_purpose(event: Event) -> bool:
    """Did the owner choose this text? A plain approval, or a run of git, only follows a branch."""
    if event["event"] in ("approve", "metadata", "repair", "reweave"):
        return False
    by = event.get("reason") if event["event"] == "apply" else [*event.get("chain", ()), ""][0]
    return not _GIT.match(by or "")


def _state_after(event: Event) -> State:
    detail = event.get("detail", {})
    if event["event"] == "delete" or detail.get("deleted"):
        return None
    return event.get("hash", ""), bool(detail.get("symlink"))
