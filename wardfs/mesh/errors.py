"""The protocol's errors. A name decides the JSON-RPC code, and what a person is told."""

from wardfs.errors import WardError
from wardfs.text import visible

PREFIX = "threadmesh_"

_RETRYABLE = ("revision_conflict", "mailbox_claim_expired", "relationship_proposal_not_pending")
_CODES = (
    (-32001, ("authentication_required",)),
    (-32003, ("policy_denied", "not_authorized", "authority_required")),
    (-32004, ("not_found", "not_registered")),
    (-32009, ("conflict", "in_flight")),
    (-32010, ("expired", "retired")),
)
_ADVICE = {
    "authentication_required": "The token is missing, unknown or revoked. "
    "The owner issues one with `wardfs mesh token`.",
    "policy_denied": "No grant in force allows that, or the run that it is meant for has ended. "
    "`wardfs mesh status` lists the grants.",
    "message_expired": "The message has expired. Its sender can send it anew.",
    "revision_conflict": "It has changed since it was read. Read it again, and retry.",
    "revision_or_state_conflict": "The message is past that step. `wardfs mesh inspect` shows it.",
    "grant_scope_not_authorized": "Both tasks must be yours, and one was registered by another.",
    "internal_error": "The coordinator failed, and changed nothing. Its standard error has why.",
}


class MeshError(WardError):
    """A refusal in the protocol's terms. `name` is its `threadmeshCode` without the prefix."""

    def __init__(self, name: str, detail: str | None = None) -> None:
        said = detail or _ADVICE.get(name) or f"Refused: {name.replace('_', ' ')}."
        super().__init__(visible(f"{said} ({PREFIX}{name})"))
        self.name, self.detail = name, detail
        self.retryable = name in _RETRYABLE
        fits = (code for code, parts in _CODES if any(part in name for part in parts))
        self.code = next(fits, -32602 if name.endswith("_invalid") else -32000)
        self.exit_code = 2 if self.code == -32602 else 1


def require(condition: object, name: str) -> None:
    if not condition:
        raise MeshError(name)
