"""The public Python API: `Ward`, what its methods return, and the errors that they raise."""

from wardfs.client.ward import Ward
from wardfs.errors import BadInput, NoDaemon, Refused, WardError
from wardfs.messages.history import Event, Verification
from wardfs.messages.replies import (
    Outcome,
    Proposal,
    ProposalDetail,
    ProposedFile,
    Status,
    SurfaceStatus,
)

__all__ = [
    "BadInput",
    "Event",
    "NoDaemon",
    "Outcome",
    "Proposal",
    "ProposalDetail",
    "ProposedFile",
    "Refused",
    "Status",
    "SurfaceStatus",
    "Verification",
    "Ward",
    "WardError",
]
