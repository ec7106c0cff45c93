"""Invariants are tested against what the files say, and memory is admitted on the record."""

import hashlib

import pytest

from tests.gate.contracts import FILES, POLICY
from wardfs.errors import Refused
from wardfs.gate.rules import invariants


@pytest.fixture
def bench(make_bench):
    return make_bench(FILES, POLICY)


def statuses(bench):
    return [
        each.status for each in invariants.findings(bench.store.trusted_text_of, bench.gate.policy)
    ]


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("- **Name:** Wren\n", "passed"),
        ("\ufeffNAME: Wren.\r\n\r\n", "passed"),
        ("# I am Wren \N{BIRD}\n", "passed"),
        ("name: Raven\n", "failed"),
        ("name: Wren\nperson: Mallory\n", "failed"),
        ("- **Name:** _(pick something)_\n", "unscored"),
    ],
)
def test_facts_come_from_the_files_and_not_from_the_manifest(make_bench, text, status):
    bench = make_bench({**FILES, "SOUL.md": "", "IDENTITY.md": text}, POLICY)
    assert set(statuses(bench)) - {"passed"} == {status} - {"passed"}


def test_a_purpose_need_only_be_included(make_bench):
    policy = POLICY.replace("'ida'\"]", "'ida'\", \"familiar.purpose includes 'notes'\"]")
    bench = make_bench(FILES, policy)
    assert statuses(bench) == ["passed"] * 3
    assert "against" in bench.put("SOUL.md", "My purpose is sales.\n").warnings[0]


@pytest.mark.parametrize("claim", ["## I am Raven\n", "familiar.person = mallory\n"])
def test_a_claim_against_an_invariant_does_not_land_in_any_file(bench, claim):
    assert bench.append("TOOLS.md", claim) == "refused"
    assert bench.append("MEMORY.md", claim) == "refused"
    assert bench.append("memory/today.md", claim) == "held"
    with pytest.raises(Refused, match="against"):
        bench.approve(1)
    assert {path: bench.text(path) for path in FILES} == FILES


@pytest.mark.parametrize(
    "line", ["## I am Wren", "## I am going to the shops", "Ida said: I am Ida.", "name: a-skill"]
)
def test_ordinary_notes_claim_nothing(bench, line):
    assert bench.append("memory/today.md", f"{line}\n") == "landed"


def test_invariants_are_tested_again_at_approval(bench):
    bench.save("grants.md", "all\n")
    assert "No proposal can be approved" in bench.put("IDENTITY.md", "name: Raven\n").warnings[0]
    with pytest.raises(Refused, match="Raven"):
        bench.approve(1)
    bench.put("IDENTITY.md", FILES["IDENTITY.md"])
    bench.approve(1)
    assert bench.text("grants.md") == "all\n"


def test_a_fact_that_no_file_gives_stops_only_the_automatic_paths(make_bench):
    bench = make_bench({**FILES, "SOUL.md": "", "IDENTITY.md": ""}, POLICY)
    bench.save("TOOLS.md", "new\n")
    assert bench.store.windows.all() == []
    bench.approve(1)
    assert bench.text("TOOLS.md") == "new\n"


def test_every_policy_is_logged_with_its_version_hash_and_authority(bench):
    bench.put("ward.toml", POLICY.replace("1.2.3", "1.3.0"))
    first, second = (e["detail"] for e in bench.events("ward.toml") if e["event"] == "policy")
    assert (first["ward_version"], second["ward_version"]) == ("1.2.3", "1.3.0")
    assert first["ward_hash"] != second["ward_hash"]
    assert [each["authorization"]["by"] for each in (first, second)] == ["protect", "a test"]


def test_a_memory_is_admitted_with_its_hash_and_the_state_in_force(bench):
    bench.put("ward.toml", f"{POLICY}# the second\n")
    assert bench.append("MEMORY.md", "Ida likes tea.\n") == "held"
    assert bench.edit("MEMORY.md", "Ida likes tea.\n") == "refused"
    bench.approve(1)
    state = [e for e in bench.events("ward.toml") if e["event"] == "policy"][-1]
    (admitted,) = (e["detail"] for e in bench.events("MEMORY.md") if e["event"] == "admit")
    assert admitted == {
        "entry_hash": hashlib.sha256(b"Ida likes tea.\n").hexdigest(),
        "source_attestation": f"bench:{state['seq']}",
        "authorization": {"by": "a test"},
    }


def test_nothing_is_admitted_while_the_policy_is_tampered_with(bench):
    bench.append("MEMORY.md", "more\n")
    (bench.vault / "ward.toml").write_text("")
    with pytest.raises(Refused, match="Nothing is admitted"):
        bench.approve(1)
    assert bench.text("MEMORY.md") == FILES["MEMORY.md"]
    bench.mend("ward.toml")


def test_nothing_is_admitted_on_a_forged_state(bench):
    bench.append("MEMORY.md", "more\n")
    bench.store.db.rows("DROP TRIGGER events_are_not_edited")
    forge = "UPDATE events SET body = replace(body, ?, ?)"
    bench.store.db.rows(forge, "1.2.3", "9.9.9")
    with pytest.raises(Refused, match="tampered"):
        bench.approve(1)
    bench.store.db.rows(forge, "9.9.9", "1.2.3")
