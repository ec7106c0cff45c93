"""The bytes by which a thread enters the weave hash.

They commit to the authority and to the evidence. Thread and strand ids, `created_at` and the order
of strands and channels are left out, so that two hosts that grant the same thing agree.
"""

from enum import Enum
from typing import assert_never

from .hashing import frame
from .strands import AuditTrail, ContentHash, ManifestEntry, SerializationMarker, Signature, Strand
from .tension import (
    FrayCause,
    Frayed,
    Holds,
    Other,
    RequiredStrandMissing,
    SnapCause,
    Snapped,
    Tension,
)
from .thread import Thread
from .times import Time


def leaf(thread: Thread) -> bytes:
    channels = sorted({_tag(channel) for channel in thread.holds_under})
    strands = sorted(_strand(strand) for strand in thread.strands)
    return frame(
        "thread:v2",
        thread.surface,
        thread.writer,
        len(channels).to_bytes(8, "big"),
        *channels,
        _tension(thread.tension),
        len(strands).to_bytes(8, "big"),
        *strands,
    )


def _strand(strand: Strand) -> bytes:
    tag = _tag(strand.strand_kind)
    match strand:
        case ContentHash(_, algorithm, value):
            return frame(tag, _tag(algorithm), value)
        case Signature(_, key_id, kind, value):
            return frame(tag, key_id, _tag(kind), value)
        case ManifestEntry(_, manifest_id, entry_hash):
            return frame(tag, manifest_id.bytes, entry_hash)
        case AuditTrail(_, first_seen, event_log_ref):
            return frame(tag, _time(first_seen), event_log_ref)
        case SerializationMarker(_, format_version, contract_hash):
            return frame(tag, format_version, contract_hash)
        case _:
            assert_never(strand)


def _tension(tension: Tension) -> bytes:
    match tension:
        case Holds():
            return frame("holds")
        case Frayed(strand, channel, fray, at):
            blamed = b"" if strand is None else strand.bytes
            return frame("frayed", blamed, _tag(channel), _reason(fray), _time(at))
        case Snapped(channel, snap, at):
            return frame("snapped", _tag(channel), _reason(snap), _time(at))
        case _:
            assert_never(tension)


def _reason(reason: FrayCause | SnapCause) -> bytes:
    match reason:
        case RequiredStrandMissing(kind):
            return frame("required-strand-missing", kind.value)
        case Other(text):
            return frame("other", text)
        case _:
            return frame(_tag(reason))


def _tag(member: Enum) -> str:
    """Every hashed tag is a member's name in kebab case, so renaming a member changes hashes."""
    return member.name.lower().replace("_", "-")


def _time(time: Time) -> bytes:
    return time.ns.to_bytes(16, "big", signed=True)
