"""The four ways in which a proposal can be approved, and the windows in which it can be vetoed."""

from dataclasses import dataclass
from enum import Enum
from typing import Self
from uuid import UUID

from . import rfc3339
from .channels import Channel
from .times import SECOND, Time
from .wire import Reader, array, member, octets32, optional, record, text, time, unsigned, uuid


class PathKind(Enum):
    """From the most lenient to the strictest."""

    AUTO = "auto_regression"
    FAMILIAR_REVIEW = "familiar_coherence"
    HUMAN_REVIEW = "human_approval"
    HUMAN_REQUIRED = "human_approval_with_rationale"

    @property
    def label(self) -> str:
        return self.name.lower()

    @property
    def is_human(self) -> bool:
        return self in (PathKind.HUMAN_REVIEW, PathKind.HUMAN_REQUIRED)

    def check_window(self, has_one: bool) -> None:
        if has_one and self.is_human:
            raise ValueError(f"{self.label} cannot have a veto window")
        if not has_one and self is PathKind.FAMILIAR_REVIEW:
            raise ValueError(f"{self.label} needs a veto window")


LABELS = {kind.label: kind for kind in PathKind}


@dataclass(frozen=True, slots=True, order=True)
class Duration:
    secs: int
    nanos: int = 0

    def __post_init__(self) -> None:
        carried, nanos = divmod(self.nanos, SECOND)
        object.__setattr__(self, "secs", self.secs + carried)
        object.__setattr__(self, "nanos", nanos)
        if not 0 <= self.secs < 2**63:
            raise ValueError("a duration must be at least 0 and under 2^63 seconds")

    def after(self, start: Time) -> Time:
        """At the same offset. Raises ValueError past the year 9999."""
        return Time(start.ns + self.secs * SECOND + self.nanos, start.offset)


@dataclass(frozen=True, slots=True)
class Window:
    """The deadline is `duration` after staging, and the earliest close `min_visible` after it."""

    duration: Duration
    min_visible: Duration

    def __post_init__(self) -> None:
        if self.min_visible > self.duration:
            raise ValueError("min_visible is longer than the window's duration")


@dataclass(frozen=True, slots=True)
class ApprovalPath:
    kind: PathKind
    veto: Window | None = None

    def __post_init__(self) -> None:
        self.kind.check_window(self.veto is not None)


def strictest(*paths: ApprovalPath) -> ApprovalPath:
    """The path for a change that falls under all of `paths`. No window gets shorter."""
    kind = max((path.kind for path in paths), key=list(PathKind).index)
    windows = [path.veto for path in paths if path.veto]
    if kind.is_human or not windows:
        return ApprovalPath(kind)
    longest = Window(max(w.duration for w in windows), max(w.min_visible for w in windows))
    return ApprovalPath(kind, longest)


@dataclass(frozen=True, slots=True)
class Classification:
    proposal_id: UUID
    familiar_id: UUID
    channel: Channel
    affected_surfaces: tuple[str, ...]
    affected_regions: tuple[str, ...]
    path_tier_floor: int
    approval_path: ApprovalPath
    evidence_replay_hash: bytes
    classified_at: Time


@dataclass(frozen=True, slots=True)
class ClientEnvelope:
    """What a client is told about a proposal. The deadline is RFC 3339 text."""

    variant: PathKind
    label: str
    veto_deadline: str | None
    affected_surfaces: tuple[str, ...]

    def __post_init__(self) -> None:
        if self.label != self.variant.label:
            raise ValueError(f"the label of {self.variant.value} is {self.variant.label}")
        self.variant.check_window(self.veto_deadline is not None)

    @classmethod
    def of(cls, classified: Classification, staged_at: Time | None) -> Self:
        path, deadline = classified.approval_path, None
        if path.veto:
            if staged_at is None:
                raise ValueError("a veto window needs the time at which the proposal was staged")
            deadline = rfc3339.write(path.veto.duration.after(staged_at))
        return cls(path.kind, path.kind.label, deadline, classified.affected_surfaces)


_duration = record(Duration, {"secs": unsigned(64), "nanos": unsigned(32)}, closed=True)
_window = record(Window, {"duration": _duration, "min_visible": _duration})
_kind: Reader[PathKind] = record(lambda kind: kind, {"kind": member(PathKind)})
_timed_path = record(ApprovalPath, {"kind": member(PathKind), "veto": optional(_window)})


def path_from_json(obj: object) -> ApprovalPath:
    """To a human path `veto` is an unknown key. The others must have it, even if it is null."""
    kind = _kind(obj[:1] if isinstance(obj, list) else obj)
    return ApprovalPath(kind) if kind.is_human else _timed_path(obj)


classification_from_json = record(
    Classification,
    {
        "proposal_id": uuid,
        "familiar_id": uuid,
        "channel": member(Channel),
        "affected_surfaces": array(text),
        "affected_regions": array(text),
        "path_tier_floor": unsigned(8),
        "approval_path": path_from_json,
        "evidence_replay_hash": octets32,
        "classified_at": time,
    },
)
client_envelope_from_json = record(
    ClientEnvelope,
    {
        "variant": member(PathKind),
        "label": text,
        "veto_deadline": optional(lambda obj: rfc3339.write(rfc3339.read(obj))),
        "affected_surfaces": array(text),
    },
    closed=True,
)
