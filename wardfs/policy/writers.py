"""What a writer may be called."""

import re

UNKNOWN = "unknown"  # a process that could not be traced to its sandbox
BY_UID = "uid-"  # and a number: a user that [wardfs.writer_uids] leaves out

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_TAKEN = re.compile(rf"principal|wardfs|{UNKNOWN}|{BY_UID}[0-9]+", re.IGNORECASE)


def fault(name: str) -> str | None:
    if not _NAME.fullmatch(name):
        return "must be up to 64 ASCII letters, digits, dots, dashes and underscores"
    return "is a name that wardfs keeps for itself" if _TAKEN.fullmatch(name) else None
