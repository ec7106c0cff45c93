"""`mesh validate`: a file against its kind's schema and rules."""

from pathlib import Path
from typing import Any

from wardfs.errors import BadInput
from wardfs.mesh import models, rpc, rules
from wardfs.mesh.models import Model, TrustAnchor
from wardfs.mesh.models.base import problem
from wardfs.text import visible

MODELS: dict[str, type[Model]] = {
    "adapter-submission": models.Submission,
    "audit-event": models.AuditEvent,
    "auth-context": models.AuthContext,
    "capabilities": models.Capabilities,
    "disposition": models.Disposition,
    "envelope": models.Envelope,
    "interruption-result": models.InterruptionResult,
    "relationship-grant": models.Grant,
    "relationship-proposal": models.Proposal,
    "task-summary": models.Summary,
    "verification-attestation": models.Attestation,
}
KINDS = sorted([*MODELS, "jsonrpc"])


def load(file: Path) -> Any:
    """Parse a file. Raises ValueError if it can be read, but not as JSON."""
    try:
        with file.open("rb") as source:
            return rpc.parse(source.read(rpc.LARGEST + 1))
    except OSError as error:
        raise BadInput(f"{visible(str(file))}: {error.strerror}. Name a JSON file.") from error


def trust_anchor(file: Path) -> TrustAnchor:
    try:
        return TrustAnchor.read(load(file))
    except ValueError as error:
        raise BadInput(visible(f"{file} is not a trust anchor: {problem(error)}.")) from error


def read(kind: str, value: Any) -> Model:
    """Read a value as its kind, by the schema alone. Raises ValueError."""
    if kind != "jsonrpc":
        return MODELS[kind].read(value)
    if isinstance(value, dict) and value.keys() & {"result", "error"}:
        return (rpc.Success if "result" in value else rpc.Failure).read(value)
    return rpc.request(value).request


def fault(kind: str, file: Path, anchor: TrustAnchor | None) -> str | None:
    try:
        return rules.breach(read(kind, load(file)), anchor)
    except ValueError as error:
        return problem(error)
