"""JSON data to strands, tension, failures and threads. Each table lists its keys in wire order."""

from .channels import Channel
from .failures import Failure, IsFrayed, IsSnapped, NotCovered
from .strands import (
    AuditTrail,
    ContentHash,
    HashAlgorithm,
    ManifestEntry,
    SerializationMarker,
    Signature,
    SignatureKind,
    Strand,
    StrandKind,
)
from .tension import (
    FrayCause,
    Frayed,
    FrayReason,
    Holds,
    Other,
    RequiredStrandMissing,
    SnapCause,
    Snapped,
    SnapReason,
    Tension,
)
from .thread import Thread
from .wire import Reader, array, member, octets, record, text, time, uuid, variants


def _other(obj: object) -> Other:
    return Other(text(obj))


_channel = member(Channel)

_strand: Reader[Strand] = variants(
    {},
    {
        "ContentHash": record(
            ContentHash, {"id": uuid, "algorithm": member(HashAlgorithm), "value": octets}
        ),
        "Signature": record(
            Signature, {"id": uuid, "key_id": text, "kind": member(SignatureKind), "value": octets}
        ),
        "ManifestEntry": record(
            ManifestEntry, {"id": uuid, "manifest_id": uuid, "entry_hash": octets}
        ),
        "AuditTrail": record(AuditTrail, {"id": uuid, "first_seen": time, "event_log_ref": text}),
        "SerializationMarker": record(
            SerializationMarker, {"id": uuid, "format_version": text, "contract_hash": octets}
        ),
    },
)

_fray_cause: Reader[FrayCause] = variants(
    {reason.value: reason for reason in FrayReason},
    {
        "RequiredStrandMissing": record(RequiredStrandMissing, {"kind": member(StrandKind)}),
        "Other": _other,
    },
)

_snap_cause: Reader[SnapCause] = variants(
    {reason.value: reason for reason in SnapReason}, {"Other": _other}
)

_tension: Reader[Tension] = variants(
    {"Holds": Holds()},
    {
        "Frayed": record(
            Frayed,
            {"strand": uuid, "channel": _channel, "reason": _fray_cause, "detected_at": time},
            nullable={"strand"},
        ),
        "Snapped": record(Snapped, {"channel": _channel, "reason": _snap_cause, "at": time}),
    },
)

failure_from_json: Reader[Failure] = variants(
    {},
    {
        "Snapped": record(IsSnapped, {"channel": _channel, "reason": _snap_cause}),
        "NotCovered": record(NotCovered, {"channel": _channel}),
        "Frayed": record(
            IsFrayed,
            {"strand": uuid, "channel": _channel, "reason": _fray_cause},
            nullable={"strand"},
        ),
    },
)

_thread = record(
    Thread,
    {
        "id": uuid,
        "surface": text,
        "writer": text,
        "strands": array(_strand),
        "holds_under": array(_channel),
        "created_at": time,
        "tension": _tension,
    },
)


def tension_from_json(obj: object) -> Tension:
    """The inverse of `to_json` for a tension. Raises `Malformed`."""
    return _tension(obj)


def thread_from_json(obj: object) -> Thread:
    """The inverse of `to_json` for a thread. Raises `Malformed`."""
    return _thread(obj)
