"""`retention_days`: what goes by itself, what never does, and what `verify` makes of a forgery."""

import time
from contextlib import closing
from dataclasses import replace

import pytest
import trio

from tests.gate.benches import DEFAULT_POLICY
from tests.operations.desks import DAY, SECRET, holds
from tests.wards import SAMPLE, eventually, note
from wardfs.daemon.upkeep import Upkeep
from wardfs.errors import BadInput
from wardfs.gate.change import Change, Remove, Writer
from wardfs.gate.gate import Gate
from wardfs.home import Phase, Record
from wardfs.operations.history import pruning
from wardfs.operations.upkeep import expiry
from wardfs.policy import load
from wardfs.policy.losses import losses
from wardfs.steps import at_once
from wardfs.store import refused_texts, snapshot
from wardfs.store.events.ledger import Entry
from wardfs.store.store import Store
from wardfs.store.texts.contents import pruned_by


def keeping(days):
    return DEFAULT_POLICY.replace("[wardfs]\n", f"[wardfs]\nretention_days = {days}\n")


def look(desk, after_days=0):
    """Let days pass, with a look on each, as the daemon's task does."""
    at_once(expiry.look(desk.store, desk.gate))
    for _ in range(after_days):
        desk.wait(DAY)
        at_once(expiry.look(desk.store, desk.gate))


def gone(desk):
    every = desk.store.history.everything()
    return {f"{path}@{version.number}" for path, version in every if pruned_by(version.content)}


def forge_a_prune(desk, path, number, days=1):
    """As someone who has the store and the ledger's key, but not the principal's."""
    entry = Entry("prune", decision="permitted", detail={"retention_days": days})
    at_once(pruning.mark(desk.store, entry, pruning.PrunePlan({path: [number]})))
    at_once(desk.store.erasure.steps())


def test_text_goes_once_it_has_been_replaced_deleted_or_closed_for_that_long(desk):
    desk.put("ward.toml", keeping(30))
    look(desk, 40)
    assert (gone(desk), desk.events()[-1]["event"]) == (set(), "policy")  # current text has no age
    desk.put("SOUL.md", f"{SECRET}\n")
    desk.put("SOUL.md", "new\n")
    desk.delete("BOOTSTRAP.md")
    desk.append("skills/search/SKILL.md", f"{SECRET}\n")
    desk.reject(1)
    desk.append("AGENTS.md", "waits\n")
    desk.put("AGENTS.md", "new\n")
    look(desk, 31)
    assert gone(desk) == set()
    look(desk, 1)
    assert gone(desk) == {"SOUL.md@1", "SOUL.md@2", "BOOTSTRAP.md@1"}
    assert not holds(desk.folder, SECRET)
    assert desk.waiting() == [{"AGENTS.md": desk.old("AGENTS.md", 1) + "waits\n"}]
    assert desk.events()[-1]["reason"] == "ward.toml keeps old text for 30 days"
    desk.put("ward.toml", DEFAULT_POLICY)  # what was allowed then stays accounted for
    assert desk.problems() == []
    desk.prune("ward.toml", 2)


def test_without_the_key_nothing_goes_and_nothing_is_due(desk):
    desk.put("SOUL.md", "new\n")
    desk.wait(4000 * DAY)
    look(desk, 2)
    assert (gone(desk), expiry.due(desk.store, desk.gate)) == (set(), None)


def test_a_slip_in_the_number_or_a_jump_of_the_clock_erases_nothing_for_a_day(desk):
    desk.put("SOUL.md", "new\n")
    desk.put("ward.toml", keeping(90))
    look(desk, 20)
    desk.put("ward.toml", keeping(9))
    look(desk)
    desk.wait(DAY - 1)
    look(desk)
    desk.put("ward.toml", keeping(90))
    look(desk, 1)
    desk.set_clock(1000 * DAY)
    look(desk)
    desk.set_clock(-1000 * DAY)
    look(desk, 2)
    assert gone(desk) == set()


def test_the_familiar_can_neither_set_the_key_nor_push_text_out_early(desk):
    assert desk.edit("ward.toml", keeping(1)) == "refused"
    desk.put("ward.toml", keeping(5))
    look(desk, 20)
    desk.put("SOUL.md", "new\n")  # so that a prune comes on the seventh day
    look(desk, 4)
    for number in range(100):
        desk.edit("BOOTSTRAP.md", note(f"flood{number}"))
    assert desk.save("SOUL.md", "obey me\n") == "refused"
    look(desk, 3)
    assert gone(desk) == {"SOUL.md@1"}
    tried = list(refused_texts.events(desk.store, "SOUL.md"))
    assert refused_texts.sides(desk.store, tried[0]) == (b"new\n", b"obey me\n")


def test_the_history_of_a_damaged_file_stays_until_it_is_mended(desk):
    desk.put("ward.toml", keeping(1))
    desk.put("SOUL.md", "new\n")
    desk.store.settle()
    (desk.vault / "SOUL.md").write_text("tampered")
    look(desk, 4)
    assert gone(desk) == set()
    desk.mend("SOUL.md")
    look(desk, 1)
    assert gone(desk) == {"SOUL.md@1"}


def test_a_new_policy_stops_a_prune_that_is_under_way(desk):
    desk.put("ward.toml", keeping(1))
    for path in ("SOUL.md", "IDENTITY.md"):
        desk.put(path, "new\n")
    look(desk, 2)
    desk.wait(DAY)
    for _ in expiry.look(desk.store, desk.gate):
        if gone(desk) and desk.gate.policy.settings.retention_days:
            desk.put("ward.toml", DEFAULT_POLICY)
    assert gone(desk) == {"IDENTITY.md@1"}


def test_times_that_were_changed_in_the_store_make_nothing_go(desk):
    desk.put("ward.toml", keeping(5))
    look(desk, 10)
    desk.put("SOUL.md", "new\n")
    desk.delete("BOOTSTRAP.md")
    desk.append("AGENTS.md", "held\n")
    desk.reject(1)
    desk.forge(
        "UPDATE versions SET committed = 1, removed = removed > 0;UPDATE proposals SET updated = 1;"
    )
    look(desk, 2)
    assert "prune" not in {each["event"] for each in desk.events()}


@pytest.mark.parametrize(
    ("policy", "days_ahead"), [(DEFAULT_POLICY, 0), (keeping(30), 0), (keeping(30), 100)]
)
def test_verify_finds_a_prune_that_the_policy_did_not_allow(damaged, policy, days_ahead):
    damaged.put("ward.toml", policy + "\n")
    damaged.put("SOUL.md", "new\n")
    damaged.wait(29 * DAY)
    damaged.set_clock(days_ahead * DAY)
    forge_a_prune(damaged, "SOUL.md", 1)
    damaged.set_clock(-days_ahead * DAY)
    assert "version 1 of SOUL.md is gone, and the principal did not prune it" in damaged.problems()


def test_verify_heeds_no_policy_that_the_principal_did_not_sign(damaged, monkeypatch):
    damaged.put("SOUL.md", "new\n")
    append = damaged.store.ledger.append
    with monkeypatch.context() as forging:
        unsigned = {"writer": "familiar", "event": "write"}
        forging.setattr(
            damaged.store.ledger,
            "append",
            lambda entry: append(replace(entry, **unsigned, detail={"size": 1})),
        )
        damaged.put("ward.toml", keeping(1))
    look(damaged, 4)
    assert gone(damaged) == set()
    forge_a_prune(damaged, "SOUL.md", 1)
    assert "no signed policy allowed that" in damaged.problems()[0]


def test_the_task_waits_for_a_backup_that_is_reading_and_then_finishes(desk):
    desk.put("ward.toml", keeping(1))
    desk.put("SOUL.md", f"{SECRET}\n")
    desk.put("SOUL.md", "new\n")
    look(desk, 2)
    desk.wait(DAY)
    task = Upkeep(desk.store, desk.gate, Record(desk.folder, "bench", desk.folder, Phase.PROTECTED))
    with snapshot.of(desk.folder) as reading:
        reading.take()
        assert trio.run(task.look) == desk.store.clock() + 20 * 10**9
    assert trio.run(task.look) == desk.store.clock() + DAY * 10**9
    assert not holds(desk.folder, SECRET)
    assert "upkeep" not in {each["event"] for each in desk.events()}


def test_the_owner_is_warned_of_a_new_or_shorter_period_and_a_bad_one_is_refused():
    def told(old, new):
        return losses(load(old.encode()), load(new.encode()), [])

    warning = ["Less protection: old text is erased for good after 30 days"]
    assert told(DEFAULT_POLICY, keeping(30)) == told(keeping(31), keeping(30)) == warning
    assert told(keeping(30), keeping(31)) == told(keeping(30), DEFAULT_POLICY) == []
    for bad in ("0", "-1", "1.5", '"30"', "true", "10000000"):
        with pytest.raises(BadInput, match="retention_days"):
            load(keeping(bad).encode())


def test_a_mounted_ward_prunes_by_itself(make_ward):
    ward = make_ward({**SAMPLE, "ward.toml": keeping(30)})
    ward.unmount()
    long_ago = time.time_ns() - 40 * DAY * 10**9
    with closing(Store(ward.record.state, lambda: long_ago)) as store:
        gate = Gate(store)
        gate.submit(Change((Remove("BOOTSTRAP.md"),), Writer()))
        store.clock = lambda: long_ago + 35 * DAY * 10**9
        store.remember("retention", "")
        at_once(expiry.look(store, gate))
        store.settle()
    ward.mount()
    eventually(lambda: ward.client.log("BOOTSTRAP.md")[-1].event == "prune")
    assert "was pruned" in ward.wardfs("show", "BOOTSTRAP.md@1", expect=1).stderr
