"""The state of a thread: it holds, it is frayed (writes become proposals) or it is snapped."""

from dataclasses import dataclass
from enum import Enum
from typing import TypeAlias
from uuid import UUID

from .channels import Channel
from .strands import StrandKind
from .times import Time


class FrayReason(Enum):
    CONTENT_HASH_MISMATCH = "ContentHashMismatch"
    SIGNATURE_INVALID = "SignatureInvalid"
    MANIFEST_ENTRY_MISMATCH = "ManifestEntryMismatch"
    AUDIT_TRAIL_UNVERIFIABLE = "AuditTrailUnverifiable"
    SERIALIZATION_MARKER_MISMATCH = "SerializationMarkerMismatch"


class SnapReason(Enum):
    REVOKED = "Revoked"
    MULTIPLE_STRAND_FRAY = "MultipleStrandFray"
    PATTERN_BROKEN = "PatternBroken"


@dataclass(frozen=True, slots=True)
class RequiredStrandMissing:
    """A reason to fray: the channel demands a kind of strand that the thread lacks."""

    kind: StrandKind


@dataclass(frozen=True, slots=True)
class Other:
    """A reason to fray or to snap, in the caller's words."""

    text: str


FrayCause: TypeAlias = FrayReason | RequiredStrandMissing | Other
SnapCause: TypeAlias = SnapReason | Other


@dataclass(frozen=True, slots=True)
class Holds:
    """Nothing is known against the thread."""


@dataclass(frozen=True, slots=True)
class Frayed:
    """Some evidence failed. `strand` is the one to blame, if one is."""

    strand: UUID | None
    channel: Channel
    reason: FrayCause
    detected_at: Time


@dataclass(frozen=True, slots=True)
class Snapped:
    """The thread authorises nothing any more."""

    channel: Channel
    reason: SnapCause
    at: Time


Tension: TypeAlias = Holds | Frayed | Snapped
