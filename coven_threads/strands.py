"""The five kinds of evidence that a thread can carry.

The gate asks only which kinds are present. Checking a hash or a signature is the caller's job.
"""

from dataclasses import dataclass
from enum import Enum
from typing import ClassVar, TypeAlias
from uuid import UUID

from .times import Time


class StrandKind(Enum):
    CONTENT_HASH = "ContentHash"
    SIGNATURE = "Signature"
    MANIFEST_ENTRY = "ManifestEntry"
    AUDIT_TRAIL = "AuditTrail"
    SERIALIZATION_MARKER = "SerializationMarker"


class HashAlgorithm(Enum):
    BLAKE3 = "Blake3"
    SHA256 = "Sha256"


class SignatureKind(Enum):
    ED25519 = "Ed25519"
    PRINCIPAL_ATTESTATION = "PrincipalAttestation"


@dataclass(frozen=True, slots=True)
class ContentHash:
    """The digest of the surface's bytes."""

    strand_kind: ClassVar[StrandKind] = StrandKind.CONTENT_HASH
    id: UUID
    algorithm: HashAlgorithm
    value: bytes


@dataclass(frozen=True, slots=True)
class Signature:
    """A key's word for the surface."""

    strand_kind: ClassVar[StrandKind] = StrandKind.SIGNATURE
    id: UUID
    key_id: str
    kind: SignatureKind
    value: bytes


@dataclass(frozen=True, slots=True)
class ManifestEntry:
    """The surface's entry in a manifest, which binds the content to the name."""

    strand_kind: ClassVar[StrandKind] = StrandKind.MANIFEST_ENTRY
    id: UUID
    manifest_id: UUID
    entry_hash: bytes


@dataclass(frozen=True, slots=True)
class AuditTrail:
    """Where the surface's history is logged, and since when."""

    strand_kind: ClassVar[StrandKind] = StrandKind.AUDIT_TRAIL
    id: UUID
    first_seen: Time
    event_log_ref: str


@dataclass(frozen=True, slots=True)
class SerializationMarker:
    """The export format that the thread was made for."""

    strand_kind: ClassVar[StrandKind] = StrandKind.SERIALIZATION_MARKER
    id: UUID
    format_version: str
    contract_hash: bytes


Strand: TypeAlias = ContentHash | Signature | ManifestEntry | AuditTrail | SerializationMarker
