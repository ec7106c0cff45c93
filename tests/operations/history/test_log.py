import hashlib
import json

import jsonschema
import pytest

from tests.gate.benches import DEFAULT_POLICY
from tests.operations.desks import UNLOCK
from tests.shared import reference
from tests.wards import SAMPLE
from wardfs.client.ward import last_events
from wardfs.errors import StoreBroken
from wardfs.gate.change import Meta, Restat, Writer
from wardfs.messages import history, requests


def found(desk, most=None, **filters):
    events = last_events(desk.ask, history.Log(limit=0, **filters), most)
    return [f"{each.event} {each.path}" for each in events]


def records(desk):
    return desk.ask(history.AuditRecords(events=[each["seq"] for each in desk.events()]))


def test_filters_narrow_the_log_and_the_limit_counts_what_passes_them(desk):
    start = desk.moment()
    desk.append("MEMORY.md", "x\n", Writer(chain=("tee[7]", "install.sh[3]")))
    desk.append("AGENTS.md", "x\n")
    middle = desk.moment()
    desk.put("SOUL.md", "x\n")
    for _ in range(250):
        desk.append("memory/today.md", "x\n")
    held = ["append AGENTS.md"]
    assert found(desk, writers=["install.sh"]) == ["append MEMORY.md"]
    assert found(desk, writers=["Principal"], since=start) == ["write SOUL.md"]
    assert found(desk, 1, decisions=["held", "refused"]) == held
    assert found(desk, since=start, until=middle) == ["append MEMORY.md", *held]
    assert found(desk, path="SOUL.md", events=["write", "delete"]) == ["write SOUL.md"]
    assert len(found(desk, events=["append"], decisions=["permitted"])) == 251


def test_a_flood_that_began_earlier_and_goes_on_is_shown_since_a_time(desk):
    desk.append("SOUL.md", "x\n")
    then = desk.moment()
    assert found(desk, since=then) == []
    desk.append("SOUL.md", "x\n")
    desk.store.settle()
    assert found(desk, since=then) == ["append SOUL.md"]


def test_audit_records_pass_the_schema_and_a_prune_does_not_change_them(desk):
    schema = json.loads(reference("ward-toml/fixtures/audit-record.schema.json").read_text())
    before = len(records(desk))
    desk.append("AGENTS.md", "approved\n")
    desk.ask(requests.Approve(id=1, digest=desk.store.proposals.digest(1)))
    desk.append("AGENTS.md", "rejected\n")
    desk.reject(2)
    desk.append("MEMORY.md", "the familiar's own: no type fits\n")
    desk.submit(Restat("MEMORY.md", Meta(0o600)))
    desk.append("SOUL.md", "refused: no type fits\n")
    desk.restore(path="AGENTS.md", version=1)
    desk.ask(requests.Remove(path="BOOTSTRAP.md"))
    desk.put("memory/\udcff.md", "x")
    desk.put("ward.toml", DEFAULT_POLICY + "# changed\n")
    exported = records(desk)
    for record in exported:
        jsonschema.validate(record, schema)
    said = [(r["event_type"], *r["files_touched"]) for r in exported[before:]]
    assert said[:9] == [
        ("proposal_submitted", "AGENTS.md"),
        ("principal_authorized_write", "AGENTS.md"),
        ("proposal_approved", "AGENTS.md"),
        ("proposal_submitted", "AGENTS.md"),
        ("proposal_rejected", "AGENTS.md"),
        ("principal_authorized_write", "AGENTS.md"),
        ("principal_authorized_write", "BOOTSTRAP.md"),
        ("principal_authorized_write", "memory/\\xff.md"),
        ("principal_authorized_write", "ward.toml"),
    ]
    whole = hashlib.sha256(f"{SAMPLE['AGENTS.md']}approved\n".encode()).hexdigest()
    assert [r.get("diff_hash") for r in exported[before : before + 3]] == [None, whole, None]
    assert len({record["event_id"] for record in exported}) == len(exported)
    assert desk.prune(before=desk.moment())["versions"]["AGENTS.md"] == [[1, 2]]
    assert records(desk) == exported


def test_an_edited_event_is_not_exported_and_no_filter_hides_an_unreadable_one(damaged):
    damaged.forge(f"{UNLOCK} UPDATE events SET body = '{{}}' WHERE seq = 3;")
    assert found(damaged, decisions=["held"]) == ["unreadable None"]
    with pytest.raises(StoreBroken, match="Event 3 is damaged"):
        records(damaged)
