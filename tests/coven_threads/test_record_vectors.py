"""Agreement with the reference on staged proposals, approval paths and audit records."""

import json
from uuid import UUID

import pytest

from coven_threads import Channel, Malformed, Permit, Reject, Request, WriterNotBound, to_json, wire
from coven_threads.approval import (
    ClientEnvelope,
    classification_from_json,
    path_from_json,
    strictest,
)
from coven_threads.audit import Rows, audit_from_json
from coven_threads.regions import DEFAULT_REGIONS
from coven_threads.staging import Contents, contents_from_json, proposal_from_json
from tests.shared import reference

RECORDS = json.loads(reference("coven-threads", "vectors", "records.json").read_bytes())


def same(ours, theirs):
    """Key order counts."""
    assert json.dumps(to_json(ours)) == json.dumps(theirs)


def test_every_case_is_there_to_be_run():
    assert {group: len(cases) for group, cases in RECORDS.items() if group != "source"} == {
        "decode": 56,
        "transitions": 6,
        "staged_encode": 7,
        "staged_decode": 10,
        "proposals": 1,
        "approval_highest": 25,
        "approval_envelopes": 7,
        "audit_rows": 5,
        "audit_detail": 29,
        "region_descriptors": 3,
    }


@pytest.mark.parametrize("case", RECORDS["staged_encode"])
def test_staged_contents_are_encoded(case):
    content = bytes.fromhex(case["bytes_hex"])
    same(Contents.of(content), case["expected"])
    assert Contents.of(content).decode() == content


@pytest.mark.parametrize("case", RECORDS["staged_decode"])
def test_staged_contents_are_decoded(case):
    contents = contents_from_json(case["contents"])
    if "hex" in case:
        assert contents.decode().hex() == case["hex"]
    else:
        with pytest.raises(Malformed, match="base64"):
            contents.decode()


@pytest.mark.parametrize("case", RECORDS["proposals"])
def test_staged_proposal(case):
    proposal = proposal_from_json(case["json"])
    assert proposal.file_name == case["file_name"]
    same(proposal, case["json"])


@pytest.mark.parametrize("case", RECORDS["approval_highest"])
def test_combined_paths(case):
    same(strictest(path_from_json(case["a"]), path_from_json(case["b"])), case["expected"])


@pytest.mark.parametrize("case", RECORDS["approval_envelopes"])
def test_client_envelope(case):
    classified = classification_from_json(case["classification"])
    same(classified, case["classification"])
    if "ok" in case:
        same(ClientEnvelope.of(classified, wire.time(case["staged_at"])), case["ok"])
    else:
        with pytest.raises(ValueError, match="was staged"):
            ClientEnvelope.of(classified, case["staged_at"])


@pytest.mark.parametrize("row", RECORDS["audit_rows"], ids=lambda row: row["decision"])
def test_standard_row(row):
    rows = Rows(UUID(row["familiar_id"]), bytes(row["ward_hash"]))
    at, request = wire.time(row["submitted_at"]), Request("a", "w", Channel.MUTATION)
    match row["decision"]:
        case "permit":
            ours = rows.verdict(request, Permit(UUID(row["thread_id"])), at, at)
        case "applied":
            hashes = b"\xab" * 32, bytes(row["diff_hash"])
            ours = rows.applied_write("notes.md", "tier_2", Channel.MUTATION, 12, *hashes, at, at)
        case "admitted":
            ours = rows.admission(bytes(json.loads(row["detail"])["entry_hash"]), "ward:1", at)
        case "authorized":
            ours = rows.principal_write("principal:ada", ("MEMORY.md",), "sig:1", at)
        case _:
            ours = rows.verdict(request, Reject(WriterNotBound("a", "w")), at, at)
    same(ours, row)
    assert audit_from_json(row) == ours


@pytest.mark.parametrize("case", RECORDS["audit_detail"])
def test_audit_rule(case):
    row = RECORDS["audit_rows"][0] | case
    if case["valid"]:
        assert audit_from_json(row).detail == case["detail"]
    else:
        with pytest.raises(Malformed):
            audit_from_json(row)


def test_default_regions():
    assert [[r.region_id, r.label, list(r.surfaces), r.tier] for r in DEFAULT_REGIONS] == [
        list(described.values())[:4] for described in RECORDS["region_descriptors"]
    ]
