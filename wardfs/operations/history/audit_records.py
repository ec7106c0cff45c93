"""Ledger events as the audit records of the Familiar Contract, whose types are a closed set."""

import hashlib
import json
from typing import Any

from wardfs.errors import BadInput, StoreBroken
from wardfs.gate.change import PRINCIPAL
from wardfs.messages import history, timestamp
from wardfs.operations.call import Call, Done, Steps
from wardfs.store.store import Store
from wardfs.store.texts.bodies import thread_surface
from wardfs.store.texts.contents import Pruned

_VERDICTS = ("approved", "rejected", "vetoed")
_PROOF = ("by", "key", "statement", "signature", "assertion")
_COPIED = ("ward_version", "ward_hash", "entry_hash", "source_attestation")


def record_of(store: Store, seq: int) -> dict[str, Any] | None:
    """The audit record of an event, or None if no type fits it."""
    if (event := store.ledger.vouched(seq)) is None:
        raise StoreBroken(f"Event {seq} is damaged, and was not exported. Run `wardfs verify`.")
    if event["writer"] == PRINCIPAL and (lease := event.get("detail", {}).get("lease")):
        opening = store.ledger.vouched(lease) or {}  # its signature is the write's authority
        event["detail"]["authorization"] = opening.get("detail", {}).get("authorization", {})
    if (kind := _type(event)) is None:
        return None
    detail, proposal = event.get("detail", {}), event.get("proposal")
    proof = {name: part for name, part in detail.get("authorization", {}).items() if name in _PROOF}
    files = [event["path"]] if event.get("path") else []
    if event["event"] == "proposal":
        files = [edit.path for edit in store.proposals.edits(event["proposal"])]
    record = {
        "event_id": f"{store.id}:{seq}",
        "event_type": kind,
        "familiar_id": store.id,
        "recorded_at": timestamp(event["time"]),
        "proposal_id": proposal and str(proposal),
        "tier": detail.get("approval_path"),
        "decision": "applied" if _is_write(event) else event.get("decision"),
        "approver": proof.get("key") if proof and proposal else None,
        "principal_authorization": json.dumps(proof, separators=(",", ":")) if proof else None,
        "diff_hash": _sha256(store, event) if _is_write(event) else None,
        "files_touched": [thread_surface(path) for path in files],
        **{name: str(detail[name]) for name in _COPIED if name in detail},
        **{name: event.get(name) for name in ("writer", "channel", "reason")},
        "window_close": detail.get("close"),
    }
    return {name: value for name, value in record.items() if value is not None}


def _type(event: dict[str, Any]) -> str | None:
    name, decision = event["event"], event.get("decision")
    if decision == "held":
        return "proposal_submitted"
    if name == "proposal":
        return f"proposal_{decision}" if decision in _VERDICTS else None
    if name in ("policy", "admit") and decision != "refused":
        return "ward_updated" if name == "policy" else "memory_entry_admitted"
    if _is_write(event) and "authorization" in event.get("detail", {}):
        return "principal_authorized_write"
    return "proposal_approved" if _is_write(event) and name == "approve" else None


def _is_write(event: dict[str, Any]) -> bool:
    if event.get("decision") != "permitted" or event["event"] in ("policy", "admit"):
        return False
    deletes = event["event"] in ("delete", "approve") or "deleted" in event.get("detail", {})
    return deletes or "hash" in event


def _sha256(store: Store, event: dict[str, Any]) -> str | None:
    """The SHA-256 of an event's text, which those of format 1 and changes of mode lack."""
    if known := event.get("detail", {}).get("sha256"):
        return str(known)
    version = store.history.version(event["path"], event.get("version", 0))
    try:
        return version and hashlib.sha256(store.history.read(event["path"], version)).hexdigest()
    except Pruned:
        return None


def records(call: Call, query: history.AuditRecords) -> Steps:
    found = []
    for done, seq in enumerate(query.events):
        if not 0 < seq <= call.store.ledger.head():
            raise BadInput(f"There is no event {seq}. `wardfs log` lists them.")
        if record := record_of(call.store, seq):
            found.append(record)
        yield done, len(query.events)
    return Done(found)
