"""What a model or a heuristic thought of a change. It never reaches a verdict."""

from dataclasses import dataclass

from .wire import Malformed, boolean, record, text


@dataclass(frozen=True, slots=True)
class Advice:
    kind: str
    label: str
    confidence: float | None
    signal: str | None
    flagged: bool
    is_authoritative: bool = False

    def __post_init__(self) -> None:
        if self.confidence is not None and not 0 <= self.confidence <= 1:
            raise ValueError("confidence must be from 0 to 1")
        if self.is_authoritative:
            raise ValueError("an advisory probe cannot be authoritative")


def _number(obj: object) -> float:
    if isinstance(obj, bool) or not isinstance(obj, int | float):
        raise Malformed("expected a number")
    return obj


advice_from_json = record(
    Advice,
    {
        "kind": text,
        "label": text,
        "confidence": _number,
        "signal": text,
        "flagged": boolean,
        "is_authoritative": boolean,
    },
    nullable={"confidence", "signal"},
    defaults={"is_authoritative": False},
)
