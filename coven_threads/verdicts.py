"""The validator's three answers, and the seven reasons to reject. `thread` is always an id."""

from dataclasses import dataclass
from typing import TypeAlias
from uuid import UUID

from .channels import Channel
from .failures import IsFrayed
from .tension import SnapCause


@dataclass(frozen=True, slots=True)
class UnknownSurface:
    surface: str


@dataclass(frozen=True, slots=True)
class WriterNotBound:
    surface: str
    writer: str


@dataclass(frozen=True, slots=True)
class ThreadSnapped:
    thread: UUID
    reason: SnapCause


@dataclass(frozen=True, slots=True)
class ChannelNotCovered:
    thread: UUID
    channel: Channel


@dataclass(frozen=True, slots=True)
class WeaveBroken:
    reason: str


@dataclass(frozen=True, slots=True)
class SurfaceDegraded:
    surface: str
    reason: str


@dataclass(frozen=True, slots=True)
class ValidatorPanic:
    diagnostic: str


RejectReason: TypeAlias = (
    UnknownSurface
    | WriterNotBound
    | ThreadSnapped
    | ChannelNotCovered
    | WeaveBroken
    | SurfaceDegraded
    | ValidatorPanic
)


@dataclass(frozen=True, slots=True)
class Permit:
    """The change may land."""

    thread: UUID


@dataclass(frozen=True, slots=True)
class DegradeToProposal:
    """The change may not land, but may be kept for review."""

    thread: UUID
    fray: IsFrayed


@dataclass(frozen=True, slots=True)
class Reject:
    """The change may neither land nor be proposed."""

    reason: RejectReason


Verdict: TypeAlias = Permit | DegradeToProposal | Reject
