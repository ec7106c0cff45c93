"""What a probe is given, and what it finds."""

import time
from dataclasses import dataclass, field
from typing import Literal

from wardfs.text import Bytes

_PATIENCE = 0.5  # seconds of work for all the probes of one file; no one step takes much more


@dataclass(frozen=True, slots=True)
class Finding:
    probe: str
    path: str
    status: Literal["passed", "failed", "unscored"]
    detail: str
    could_fail: bool = True  # if not, its passing vouches for nothing


class TooCostly(Exception):
    """A probe ran out of time or room. That is a failure, or bulk would get past any probe."""


@dataclass(frozen=True, slots=True)
class Trial:
    """One file's change. None stands for no file."""

    path: str
    before: Bytes | None
    after: Bytes | None
    began: float = field(default_factory=time.thread_time)

    def check_time(self) -> None:
        if time.thread_time() - self.began > _PATIENCE:
            raise TooCostly("checking this much text takes too long")
