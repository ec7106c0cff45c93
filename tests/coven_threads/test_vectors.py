"""Agreement with the reference implementation, in everything but the wording of reasons."""

import json
from dataclasses import replace
from uuid import UUID

import pytest

from coven_threads import (
    CONTRACT_HASH,
    Channel,
    Malformed,
    manifest_entry_hasher,
    tension_from_json,
    thread_from_json,
    to_json,
    validate,
    wire,
)
from coven_threads.advisory import advice_from_json
from coven_threads.approval import client_envelope_from_json, path_from_json
from coven_threads.audit import decision
from coven_threads.combinators import Composite, IdentityAware
from coven_threads.declarations import BadDeclarations, compile_invariants
from coven_threads.hashing import merkle_root
from coven_threads.identity import IdentityContext
from coven_threads.leaf import leaf
from coven_threads.manifest import Manifest
from coven_threads.pins import ManifestPin, NamePin
from coven_threads.records import facts_from_json, request_from_json, weave_from_json
from coven_threads.regions import (
    Evidence,
    diffs_from_json,
    region_evidence,
    replay_hash,
    tier_floor,
)
from coven_threads.structural import AllSurfacesHold
from tests.coven_threads.samples import thread, unworded, weave
from tests.shared import reference

VERDICTS, HASHES, IDENTITY, RECORDS = (
    json.loads(reference("coven-threads", "vectors", f"{name}.json").read_bytes())
    for name in ("verdicts", "hashes", "identity", "records")
)
READERS = {
    "timestamp": wire.time,
    "uuid": wire.uuid,
    "tension": tension_from_json,
    "request": request_from_json,
    "identity_facts": facts_from_json,
    "approval_path": path_from_json,
    "approval_envelope": client_envelope_from_json,
    "diff": diffs_from_json,
    "probe": advice_from_json,
}
DECODE = RECORDS["decode"]


class Raises:
    def __init__(self, message):
        self.message = message

    def coherence(self, weave, context=None, about=None):
        raise RuntimeError(self.message)


def pattern(spec):
    match spec["type"]:
        case "all_surfaces_hold":
            channels = tuple(map(Channel, spec["channels"]))
            return AllSurfacesHold(spec["name"], tuple(spec["surfaces"]), channels)
        case "identity_aware":
            invariants = compile_invariants(spec["invariants"])
            return IdentityAware(pattern(spec["structural"]), invariants)
        case "familiar_name":
            return NamePin(spec["surface"], bytes(spec["expected_hash"]), spec["description"])
        case "manifest_anchored":
            pinned = bytes(spec["expected_entry_hash"])
            return ManifestPin(spec["surface"], pinned, spec["description"])
        case "composite":
            return Composite(spec["name"], tuple(map(pattern, spec["components"])))
        case _:
            return Raises(spec["message"])


def test_every_case_is_there_to_be_run():
    assert len(VERDICTS["cases"]) == 150
    assert [len(HASHES[group]) for group in ("merkle", "weaves", "manifests")] == [7, 17, 7]
    assert len(HASHES["evidence_replay"]) == 9
    assert [len(IDENTITY[group]) for group in ("compile", "evaluate")] == [32, 10]
    assert (len(DECODE), len(RECORDS["transitions"])) == (56, 6)


@pytest.mark.parametrize("case", VERDICTS["cases"], ids=lambda case: case["name"])
def test_verdict(case):
    rule = pattern(VERDICTS["patterns"][case["pattern"]])
    woven = weave_from_json(VERDICTS["weaves"][case["weave"]], rule)
    verdict = validate(woven, request_from_json(case["request"]))
    assert unworded(to_json(verdict)) == unworded(case["expected"])
    assert decision(verdict) == case["audit_decision"]


@pytest.mark.parametrize("name", VERDICTS["descriptors"])
def test_descriptor(name):
    described = pattern(VERDICTS["patterns"][name]).describe(weave())
    assert to_json(described) == VERDICTS["descriptors"][name]


@pytest.mark.parametrize("name", VERDICTS["weaves"])
def test_a_weave_record_is_written_back_key_for_key(name):
    record = VERDICTS["weaves"][name]
    own = next(k for k, d in VERDICTS["descriptors"].items() if d == record["pattern_descriptor"])
    woven = weave_from_json(record, pattern(VERDICTS["patterns"][own]))
    assert json.dumps(to_json(woven)) == json.dumps(record)


def test_contract_hash():
    assert CONTRACT_HASH.hex() == HASHES["contract_hash_hex"]


@pytest.mark.parametrize("case", HASHES["merkle"])
def test_merkle_root(case):
    assert merkle_root(map(bytes.fromhex, case["leaves_hex"])).hex() == case["root_hex"]


@pytest.mark.parametrize("case", HASHES["weaves"], ids=lambda case: case["name"])
def test_weave_hash(case):
    woven = weave(*map(thread_from_json, case["threads"]))
    assert [[t.surface, t.writer] for t in woven.threads] == case["sorted_pairs"]
    assert [leaf(t).hex() for t in woven.threads] == case["leaves_hex"]
    assert woven.hash.hex() == case["weave_hash_hex"]


@pytest.mark.parametrize("case", HASHES["manifests"])
def test_manifest(case):
    manifest = Manifest(UUID(case["manifest"]["id"]))
    for entry in case["entries"]:
        content = bytes.fromhex(entry["content_hex"])
        digest = manifest_entry_hasher(entry["surface"]).update(content).digest()
        assert digest.hex() == entry["entry_hash_hex"]
        manifest = manifest.record(entry["surface"], content)
    assert json.dumps(to_json(manifest)) == json.dumps(case["manifest"])
    assert manifest.root.hex() == case["root_hex"]


@pytest.mark.parametrize("case", [case for case in IDENTITY["compile"] if "ok" in case])
def test_good_declarations(case):
    assert to_json(compile_invariants(case["declarations"]).members) == case["ok"]


@pytest.mark.parametrize("case", [case for case in IDENTITY["compile"] if "errors" in case])
def test_bad_declarations_blame_the_same_line_or_fact(case):
    with pytest.raises(BadDeclarations) as caught:
        compile_invariants(case["declarations"])
    for ours, theirs in zip(caught.value.errors, case["errors"], strict=True):
        if theirs.startswith("invariant["):
            assert ours.split(":")[0] == theirs.split(":")[0]
        else:
            assert facts_named(ours) == facts_named(theirs) != []


@pytest.mark.parametrize("case", IDENTITY["evaluate"])
def test_identity_evaluation(case):
    facts = case["facts"] and facts_from_json(case["facts"])
    context = facts and IdentityContext(bytes(case["commitment"]), facts)
    result = to_json(compile_invariants(case["declarations"]).evaluate(context))
    assert unworded(result) == unworded(case["expected"])
    assert facts_named(str(result)) == facts_named(str(case["expected"]))


def facts_named(message):
    return [fact for fact in ("name", "person", "purpose") if fact in message.lower()]


@pytest.mark.parametrize("case", [case for case in DECODE if case["accepted"]])
def test_accepted_input(case):
    ours = to_json(READERS[case["type"]](case["input"]))
    whole = {"surfaces": ours} if case["type"] == "diff" else ours
    assert json.dumps(whole) == json.dumps(case["reencoded"])


@pytest.mark.parametrize("case", [case for case in DECODE if not case["accepted"]])
def test_refused_input(case):
    with pytest.raises(Malformed):
        READERS[case["type"]](case["input"])


@pytest.mark.parametrize("case", RECORDS["transitions"])
def test_transition(case):
    before, step = thread(tension=tension_from_json(case["before"])), case["step"]
    if step["op"] == "fray":
        fray = tension_from_json({"Frayed": step | {"detected_at": step["at"]}})
        after = before.fray(fray.strand, fray.channel, fray.reason, fray.detected_at)
    else:
        snap = tension_from_json({"Snapped": step})
        after = before.snap(snap.channel, snap.reason, snap.at)
    assert after == replace(before, tension=tension_from_json(case["after"]))


@pytest.mark.parametrize("case", HASHES["evidence_replay"], ids=lambda case: case["name"])
def test_evidence_replay(case):
    diffs = diffs_from_json(case["diff"])
    evidence = [
        Evidence(r, tuple(s), t, bytes(b), w)
        for r, s, t, b, w in map(dict.values, case["evidence"])
    ]
    if case["from_default_regions"]:
        ours = region_evidence(diffs)
        assert [replace(e, rationale="") for e in ours] == [
            replace(e, rationale="") for e in evidence
        ]
    assert tier_floor(evidence) == case["path_tier_floor"]
    assert replay_hash(diffs, evidence).hex() == case["hash_hex"]
