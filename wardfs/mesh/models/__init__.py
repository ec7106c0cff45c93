"""ThreadMesh's objects. Each model takes what its published schema takes."""

from wardfs.mesh.models.base import ActorRef, Freshness, Model, TaskRef
from wardfs.mesh.models.capabilities import Capabilities
from wardfs.mesh.models.envelope import Envelope, Requested, Sender
from wardfs.mesh.models.identity import (
    AuthContext,
    ControlPrincipal,
    Runtime,
    TaskInput,
    TaskPrincipal,
)
from wardfs.mesh.models.outcomes import (
    Attestation,
    AuditEvent,
    Disposition,
    InterruptionResult,
    Receipt,
    Submission,
    TrustAnchor,
)
from wardfs.mesh.models.relationships import Grant, GrantDraft, Proposal, Summary

__all__ = [
    "ActorRef",
    "Attestation",
    "AuditEvent",
    "AuthContext",
    "Capabilities",
    "ControlPrincipal",
    "Disposition",
    "Envelope",
    "Freshness",
    "Grant",
    "GrantDraft",
    "InterruptionResult",
    "Model",
    "Proposal",
    "Receipt",
    "Requested",
    "Runtime",
    "Sender",
    "Submission",
    "Summary",
    "TaskInput",
    "TaskPrincipal",
    "TaskRef",
    "TrustAnchor",
]
