"""The `allow_approved_texts` rule: which of a file's earlier texts may return unreviewed."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

Event = Mapping[str, Any]

_GIT = re.compile(r"(\S*/)?git[ \[]")  # a command, or a process such as git[4711]


def approved(events: Sequence[Event], *, is_whole: bool) -> set[str | None]:
    """The hashes that the owner's commits, newest first, have left since the last on purpose.

    None stands for there being no file. That is how each file began, if `events` go back so far.
    """
    found: set[str | None] = set()
    for event in events:
        found.add(None if _removes(event) else event.get("hash", ""))
        if is_on_purpose(event):
            return found
    return found | {None} if is_whole else found


def is_on_purpose(event: Event) -> bool:
    """Did the owner choose this text? An approval, or a run of git, only follows a branch."""
    if event["event"] in ("approve", "metadata", "repair", "reweave"):
        return False
    by = event.get("reason") if event["event"] == "apply" else [*event.get("chain", ()), ""][0]
    return not _GIT.match(by or "")


def _removes(event: Event) -> bool:
    return event["event"] == "delete" or bool(event.get("detail", {}).get("deleted"))
