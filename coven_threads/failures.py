"""The three ways in which a thread fails to hold on a channel."""

from dataclasses import dataclass
from typing import TypeAlias, assert_never
from uuid import UUID

from .channels import Channel
from .tension import FrayCause, Other, RequiredStrandMissing, SnapCause


@dataclass(frozen=True, slots=True)
class IsSnapped:
    channel: Channel
    reason: SnapCause


@dataclass(frozen=True, slots=True)
class NotCovered:
    channel: Channel


@dataclass(frozen=True, slots=True)
class IsFrayed:
    strand: UUID | None
    channel: Channel
    reason: FrayCause


Failure: TypeAlias = IsSnapped | NotCovered | IsFrayed


def explain(failure: Failure) -> str:
    """A clause about a surface's thread, to go in a pattern's reason."""
    match failure:
        case IsSnapped(_, snap):
            return f"its thread is snapped ({_words(snap)})"
        case NotCovered(channel):
            return f"its thread gives no authority for {channel.value}"
        case IsFrayed(_, _, fray):
            return f"its thread is frayed ({_words(fray)})"
        case _:
            assert_never(failure)


def _words(cause: FrayCause | SnapCause) -> str:
    match cause:
        case RequiredStrandMissing(kind):
            return f"no {kind.value} strand"
        case Other(text):
            return repr(text)
        case _:
            return cause.name.lower().replace("_", " ")
