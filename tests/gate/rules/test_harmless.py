"""Changes that alter nothing for a harness: state files, the same bytes, and placeholders."""

import pytest

from tests.gate.benches import DEFAULT_POLICY, FIRST_POLICY
from tests.wards import SAMPLE, note
from wardfs.gate.change import Meta, Write

STATE = {"memory/heartbeat-state.json": note("state"), "memory/job.lock": "1234\n"}
POLICIES = pytest.mark.parametrize("policy", [DEFAULT_POLICY, FIRST_POLICY], ids=["new", "old"])


def rename_over(bench, path, text, temp="x.tmp"):
    (bench.vault / temp).write_text(text)
    return bench.move(temp, path)


@POLICIES
def test_state_files_are_logged_but_not_kept(make_bench, policy):
    bench = make_bench(STATE, policy)
    outcomes = {bench.save("memory/heartbeat-state.json", "{}"), bench.delete("memory/job.lock")}
    assert outcomes == {"landed" if policy is DEFAULT_POLICY else "held"}


def test_a_note_cannot_be_got_rid_of_as_state(make_bench):
    assert make_bench().move("memory/today.md", "memory/today.json") == "held"


@POLICIES
@pytest.mark.parametrize("path", ["IDENTITY.md", "ward.toml"])
def test_the_same_bytes_may_be_renamed_over_a_protected_file(make_bench, policy, path):
    bench = make_bench(SAMPLE, policy)
    before, events = bench.store.catalog.get(path), len(bench.events())
    if policy is FIRST_POLICY:
        assert rename_over(bench, path, bench.text(path)) == "refused"
        return
    assert rename_over(bench, path, bench.text(path)) == "landed"
    assert (bench.store.catalog.get(path), len(bench.events())) == (before, events)
    assert not (bench.vault / "x.tmp").exists()
    assert rename_over(bench, path, bench.text(path) + " ") == "refused"


def test_the_same_bytes_may_come_from_a_logged_file_but_not_from_a_kept_one(make_bench):
    bench = make_bench({**SAMPLE, "NEW.md": SAMPLE["SOUL.md"], "memory/a.md": SAMPLE["SOUL.md"]})
    assert [bench.move(x, "SOUL.md") for x in ("NEW.md", "memory/a.md")] == ["landed", "refused"]
    assert (bench.text("NEW.md"), bench.events("SOUL.md")[-1]["decision"]) == (None, "refused")


@POLICIES
def test_a_placeholder_comes_and_goes(make_bench, policy):
    bench = make_bench(SAMPLE, policy)
    if policy is FIRST_POLICY:
        assert bench.save(".mcp.json", "") == "held"
        return
    assert bench.save(".mcp.json", "") == "landed"
    assert [bench.append(".mcp.json", "{}"), bench.delete(".mcp.json")] == ["held", "landed"]
    bench.approve(".mcp.json")
    assert [bench.save(".mcp.json", ""), bench.delete(".mcp.json")] == ["held", "held"]


def test_a_placeholder_does_not_outdate_a_proposal_for_its_name(make_bench):
    bench = make_bench()
    bench.save(".mcp.json", "{}")
    bench.save(".mcp.json", "")
    bench.approve(1)
    assert bench.text(".mcp.json") == "{}"


def test_an_empty_file_waits_if_it_would_hide_another_or_be_a_program(make_bench):
    bench = make_bench()
    assert [bench.save(x, "") for x in ("CLAUDE.md", "skills/a/SKILL.md")] == ["held", "held"]
    assert bench.submit(Write("skills/a/run", b"", Meta(0o755))) == "held"
    assert make_bench({}).save("CLAUDE.md", "") == "landed"
    assert make_bench({}).save("SOUL.md", "") == "refused"


def test_the_owners_own_empty_file_is_no_placeholder(make_bench):
    assert make_bench({"HEARTBEAT.md": ""}).delete("HEARTBEAT.md") == "held"
