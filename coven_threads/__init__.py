"""The gate core: may this writer change this surface through this channel?

Pure functions over immutable values. The caller does the I/O and supplies every id and time.
Only the names in `__all__` are supported; the submodules may change.
"""

from .channels import Channel
from .decode import tension_from_json, thread_from_json
from .encode import to_json
from .hashing import CONTRACT_HASH, FORMAT_VERSION
from .manifest import manifest_entry_hasher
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
from .structural import SurfaceBySurface
from .tension import (
    Frayed,
    FrayReason,
    Holds,
    Other,
    RequiredStrandMissing,
    Snapped,
    SnapReason,
    Tension,
)
from .thread import Thread
from .times import Time
from .validator import Request, validate
from .verdicts import (
    ChannelNotCovered,
    DegradeToProposal,
    Permit,
    Reject,
    SurfaceDegraded,
    ThreadSnapped,
    UnknownSurface,
    ValidatorPanic,
    Verdict,
    WeaveBroken,
    WriterNotBound,
)
from .weave import Weave
from .wire import Malformed

__all__ = [
    "CONTRACT_HASH",
    "FORMAT_VERSION",
    "AuditTrail",
    "Channel",
    "ChannelNotCovered",
    "ContentHash",
    "DegradeToProposal",
    "FrayReason",
    "Frayed",
    "HashAlgorithm",
    "Holds",
    "Malformed",
    "ManifestEntry",
    "Other",
    "Permit",
    "Reject",
    "Request",
    "RequiredStrandMissing",
    "SerializationMarker",
    "Signature",
    "SignatureKind",
    "SnapReason",
    "Snapped",
    "Strand",
    "StrandKind",
    "SurfaceBySurface",
    "SurfaceDegraded",
    "Tension",
    "Thread",
    "ThreadSnapped",
    "Time",
    "UnknownSurface",
    "ValidatorPanic",
    "Verdict",
    "Weave",
    "WeaveBroken",
    "WriterNotBound",
    "manifest_entry_hasher",
    "tension_from_json",
    "thread_from_json",
    "to_json",
    "validate",
]
