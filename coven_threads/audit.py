"""The reference's audit record, and its standard rows."""

import json
import re
from dataclasses import dataclass, fields
from typing import Any, assert_never
from uuid import UUID

from .audit_rules import EventType, check_detail
from .channels import Channel
from .times import Time
from .validator import Request
from .verdicts import DegradeToProposal, Permit, Reject, Verdict
from .wire import Reader, array, member, octets, record, text, time, uuid


@dataclass(frozen=True, slots=True, kw_only=True)
class AuditRecord:
    """Raises `Malformed` if it breaks the rule of its event type. `detail` is JSON text."""

    event_type: EventType
    proposal_id: UUID | None = None
    familiar_id: UUID
    ward_version: str | None = None
    ward_hash: bytes
    tier: str | None = None
    decision: str
    approver: str | None = None
    diff_hash: bytes | None = None
    detail: str | None = None
    files_touched: tuple[str, ...] = ()
    channel: Channel | None = None
    thread_id: UUID | None = None
    submitted_at: Time
    decided_at: Time

    def __post_init__(self) -> None:
        check_detail(self.event_type, self.proposal_id, self.approver, self.detail)


_KEYS: dict[str, Reader[Any]] = {
    "event_type": member(EventType),
    "proposal_id": uuid,
    "familiar_id": uuid,
    "ward_version": text,
    "ward_hash": octets,
    "tier": text,
    "decision": text,
    "approver": text,
    "diff_hash": octets,
    "detail": text,
    "files_touched": array(text),
    "channel": member(Channel),
    "thread_id": uuid,
    "submitted_at": time,
    "decided_at": time,
}
audit_from_json = record(
    lambda *values: AuditRecord(**dict(zip(_KEYS, values, strict=True))),
    _KEYS,
    nullable={field.name for field in fields(AuditRecord) if field.default is None},
)


def decision(verdict: Verdict) -> str:
    match verdict:
        case Permit():
            return "permit"
        case DegradeToProposal():
            return "degrade_to_proposal"
        case Reject(reason):
            return "reject:" + re.sub("(?<=.)(?=[A-Z])", "_", type(reason).__name__).lower()
        case _:
            assert_never(verdict)


@dataclass(frozen=True, slots=True)
class Rows:
    """Makes the standard rows about one weave."""

    familiar_id: UUID
    ward_hash: bytes

    def verdict(
        self, request: Request, verdict: Verdict, submitted: Time, decided: Time
    ) -> AuditRecord:
        return self._row(
            EventType.VALIDATION_VERDICT,
            decision(verdict),
            submitted,
            decided,
            files_touched=(request.surface,),
            channel=request.channel,
            thread_id=None if isinstance(verdict, Reject) else verdict.thread,
        )

    def applied_write(
        self,
        surface: str,
        tier: str,
        channel: Channel | None,
        size: int,
        old_sha256: bytes | None,
        new_sha256: bytes,
        submitted: Time,
        decided: Time,
    ) -> AuditRecord:
        return self._row(
            EventType.APPLY_AUDIT,
            "applied",
            submitted,
            decided,
            tier=tier,
            diff_hash=new_sha256,
            detail=_compact(bytes_written=size, prev_sha256=old_sha256 and old_sha256.hex()),
            files_touched=(surface,),
            channel=channel,
        )

    def admission(self, entry_hash: bytes, attestation: str, at: Time) -> AuditRecord:
        detail = _compact(entry_hash=list(entry_hash), source_attestation=attestation)
        return self._row(EventType.MEMORY_ENTRY_ADMITTED, "admitted", at, at, detail=detail)

    def principal_write(
        self, approver: str, files: tuple[str, ...], authorization: str, at: Time
    ) -> AuditRecord:
        return self._row(
            EventType.PRINCIPAL_AUTHORIZED_WRITE,
            "authorized",
            at,
            at,
            approver=approver,
            detail=_compact(principal_authorization=authorization),
            files_touched=files,
            channel=Channel.MUTATION,
        )

    def _row(
        self, event: EventType, outcome: str, submitted: Time, decided: Time, **rest: Any
    ) -> AuditRecord:
        return AuditRecord(
            event_type=event,
            familiar_id=self.familiar_id,
            ward_hash=self.ward_hash,
            decision=outcome,
            submitted_at=submitted,
            decided_at=decided,
            **rest,
        )


def _compact(**detail: object) -> str:
    return json.dumps(detail, separators=(",", ":"), ensure_ascii=False)
