"""Whether a ward is healthy, and if not, why. Every page, command and metric gives this answer."""

from typing import Literal

from wardfs.messages import Message
from wardfs.text import counted

# The worst comes first. Only a client can see the first three.
Kind = Literal["offline", "down", "moved", "store", "ledger", "snapped", "frayed"]


class Cause(Message):
    """One reason why a ward is not healthy."""

    kind: Kind
    words: str  # a few, for a list
    detail: str = ""  # whole sentences, with the next step


class Summary(Message):
    """One line of a list of wards."""

    id: str
    directory: str
    host: str | None = None  # None for this machine
    causes: list[Cause] = []  # the worst first
    pending: int = 0  # proposals
    landing: int = 0  # those of them that will land by themselves
    is_known: bool = True  # False until the first answer of a ward that is slow to give one
    events: int = 0  # in its ledger
    mark: str = ""  # differs after anything that a page could show has changed

    @property
    def healthy(self) -> bool:
        return not self.causes

    @property
    def health(self) -> str:
        return ", ".join(cause.words for cause in self.causes) or "healthy"

    @property
    def to_decide(self) -> int:
        return self.pending - self.landing

    @property
    def name(self) -> str:
        return self.directory.rpartition("/")[2]


def causes(
    store_failure: str | None, ledger_broken_at: int | None, snapped: int, frayed: int
) -> list[Cause]:
    """Put in words what a daemon knows to be wrong."""
    found = []
    if store_failure:
        found.append(store_failed(store_failure))
    if ledger_broken_at:
        found.append(ledger_broken(ledger_broken_at))
    if snapped:
        words = f"{counted(snapped, 'file')} read-only (snapped)"
        found.append(Cause(kind="snapped", words=words))
    if frayed:
        words = f"{counted(frayed, 'file')} changed behind your back (frayed)"
        found.append(Cause(kind="frayed", words=words))
    return found


def down(detail: str) -> Cause:
    return Cause(kind="down", words="its guard is down", detail=detail)


def moved(detail: str) -> Cause:
    return Cause(kind="moved", words="a folder above it was renamed", detail=detail)


def store_failed(detail: str) -> Cause:
    return Cause(kind="store", words="its store has failed", detail=detail)


def ledger_broken(seq: int) -> Cause:
    detail = (
        f"Ledger event {seq:,} was edited, removed or not signed by this ward, so the record "
        "cannot be trusted from there on. `wardfs verify` lists all that is wrong."
    )
    return Cause(kind="ledger", words=f"its ledger was altered at event {seq:,}", detail=detail)
