"""Writers versions on the command line: PATH@N, and PATH@N..M as `log` prints them."""

import re
from typing import NamedTuple

from wardfs.cli.session import Session
from wardfs.errors import BadInput
from wardfs.text import argument, visible


class Named(NamedTuple):
    path: str | None  # None is the whole ward
    span: tuple[int, int] | None = None

    @property
    def number(self) -> int | None:
        if self.span and self.span[0] != self.span[1]:
            one = argument(f"{self.path}@{self.span[0]}")
            raise BadInput(f"This takes one version, not a range. Give one like {one}.")
        return self.span[0] if self.span else None


def named(ward: Session, given: str | None) -> Named:
    """Read PATH, PATH@N or PATH@N..M. A guarded file that really has such a name comes first."""
    if given is None or ward.is_top(given):
        return Named(None)
    numbered = re.fullmatch(r"(.+)@([0-9]{1,18})(?:\.\.([0-9]{1,18}))?", given, re.DOTALL)
    if not numbered or ward.explain(ward.path(given)).exists:
        return Named(ward.path(given))
    first, last = int(numbered[2]), int(numbered[3] or numbered[2])
    if first > last:
        raise BadInput(f"{visible(given)} counts backwards. Write {last}..{first}.")
    return Named(ward.path(numbered[1]), (first, last))


def spelled(path: str, span: tuple[int, int]) -> str:
    return f"{path}@{span[0]}" + (f"..{span[1]}" if span[1] != span[0] else "")
