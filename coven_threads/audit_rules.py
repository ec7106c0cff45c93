"""What each type of audit record must say in order to be valid."""

import re
from enum import Enum
from typing import Any
from uuid import UUID

from . import rfc3339
from .approval import LABELS, PathKind
from .identity import WHITE_SPACE
from .times import Time
from .wire import (
    Malformed,
    Reader,
    array,
    boolean,
    octets32,
    optional,
    parse,
    record,
    text,
    unsigned,
    variants,
)


class EventType(Enum):
    PROPOSAL_SUBMITTED = "proposal_submitted"
    PROPOSAL_WINDOW_OPENED = "proposal_window_opened"
    PROPOSAL_APPROVED = "proposal_approved"
    PROPOSAL_REJECTED = "proposal_rejected"
    PROPOSAL_VETOED = "proposal_vetoed"
    VALIDATION_VERDICT = "validation_verdict"
    COMPACTION_LEDGER = "compaction_ledger"
    WARD_UPDATED = "ward_updated"
    PRINCIPAL_AUTHORIZED_WRITE = "principal_authorized_write"
    MEMORY_ENTRY_ADMITTED = "memory_entry_admitted"
    APPLY_AUDIT = "apply_audit"


# Why a veto window closed, the event that says so, and whether the replay hash matched.
_CLOSES = {
    "applied": (EventType.PROPOSAL_APPROVED, True),
    "vetoed": (EventType.PROPOSAL_VETOED, None),
    "evidence_diverged": (EventType.PROPOSAL_REJECTED, False),
    "revalidation_failed": (EventType.PROPOSAL_REJECTED, False),
    "superseded": (EventType.PROPOSAL_REJECTED, None),
}


def check_detail(
    event: EventType, proposal: UUID | None, approver: str | None, detail: str | None
) -> None:
    """Raises `Malformed`."""
    if event not in _DETAILS:
        return
    if proposal is None and event.value.startswith("proposal_"):
        raise Malformed(f"{event.value} needs a proposal_id")
    if detail is None:
        if event in (EventType.PROPOSAL_REJECTED, EventType.PROPOSAL_VETOED):
            return
        raise Malformed(f"{event.value} needs a detail")
    try:
        found = _DETAILS[event](parse(detail.encode()))
    except Malformed as error:
        raise Malformed(f"detail: {error}") from None
    if event is EventType.PROPOSAL_APPROVED and found.is_human and _is_blank(approver):
        raise Malformed(f"{found.label} needs an approver")


def _is_blank(words: str | None) -> bool:
    return not (words or "").strip(WHITE_SPACE)


def _words(obj: object) -> None:
    if _is_blank(text(obj)):
        raise Malformed("it is blank")


def _hex(digits: str) -> Reader[None]:
    def reader(obj: object) -> None:
        if not re.fullmatch(f"[{digits}]{{64}}", text(obj)):
            raise Malformed(f"expected 64 digits of {digits}")

    return reader


def _close(event: EventType) -> Reader[str]:
    def check(reason: str, matched: bool | None, _: object) -> str:
        if _CLOSES.get(reason) != (event, matched):
            raise ValueError(f"{event.value} cannot close as {reason!r} with a match of {matched}")
        return reason

    keys: dict[str, Reader[Any]] = {
        "reason": text,
        "replay_hash_matched": boolean,
        "rationale": text,
    }
    return record(check, keys, nullable={"replay_hash_matched", "rationale"})


def _opened(_: object, deadline: Time, earliest_close: Time, *rest: object) -> None:
    if earliest_close.ns > deadline.ns:
        raise ValueError("earliest_close is after the deadline")


def _approved(path: PathKind, rationale: str | None, close: str | None) -> PathKind:
    path.check_window(close is not None)
    if path is PathKind.HUMAN_REQUIRED and _is_blank(rationale):
        raise ValueError(f"{path.label} needs a rationale")
    return path


_authorized = record(lambda *values: values, {"principal_authorization": _words})
_DETAILS: dict[EventType, Reader[Any]] = {
    EventType.PROPOSAL_WINDOW_OPENED: record(
        _opened,
        {
            "approval_path_label": _words,
            "deadline": rfc3339.read,
            "earliest_close": rfc3339.read,
            "evidence_replay_hash_hex": _hex("0-9a-fA-F"),
            "affected_regions": array(text),
        },
    ),
    EventType.PROPOSAL_APPROVED: record(
        _approved,
        {
            "approval_path_label": variants(LABELS, {}),
            "rationale": text,
            "window_close": _close(EventType.PROPOSAL_APPROVED),
        },
        nullable={"rationale", "window_close"},
    ),
    EventType.PROPOSAL_REJECTED: _close(EventType.PROPOSAL_REJECTED),
    EventType.PROPOSAL_VETOED: _close(EventType.PROPOSAL_VETOED),
    EventType.WARD_UPDATED: _authorized,
    EventType.PRINCIPAL_AUTHORIZED_WRITE: _authorized,
    EventType.MEMORY_ENTRY_ADMITTED: record(
        lambda *values: values, {"entry_hash": octets32, "source_attestation": _words}
    ),
    EventType.APPLY_AUDIT: record(
        lambda *values: values,
        {"bytes_written": unsigned(64), "prev_sha256": optional(_hex("0-9a-f"))},
        closed=True,
    ),
}
