import itertools
import json
import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.operations.desks import DAY, SECRET, finish, holds
from tests.wards import SAMPLE, note
from wardfs.errors import BadInput, Refused, StoreBroken
from wardfs.gate.change import SaveRef
from wardfs.messages import history
from wardfs.store import schema
from wardfs.store.events.ledger import Entry
from wardfs.store.texts import erasure
from wardfs.store.texts.contents import pruned_by

MEMORY = SAMPLE["MEMORY.md"]
NOBODY = {"versions": {}, "current": [], "proposals": []}


def leak(desk, line=f"token {SECRET}\n"):
    """Versions 2 and 3 of MEMORY.md have it, and version 4 stands on them."""
    desk.append("MEMORY.md", line)
    desk.append("MEMORY.md", "later\n")
    desk.put("MEMORY.md", MEMORY + "later\n")
    desk.store.settle()


@pytest.mark.parametrize("padding", ["", note("packed", 2000)], ids=["plain", "packed"])
def test_a_pruned_secret_is_in_no_byte_of_the_state_folder(desk, padding):
    leak(desk, f"token {SECRET}\n{padding}")
    told = desk.prune("MEMORY.md", 2)
    assert told["lost_text_in"] == NOBODY | {"versions": {"MEMORY.md": [[3, 3]]}}
    assert holds(desk.folder, SECRET)
    assert desk.prune("MEMORY.md", 3)["lost_text_in"] == NOBODY
    assert not holds(desk.folder, SECRET)
    assert [desk.old("MEMORY.md", n) for n in (1, 4)] == [MEMORY, MEMORY + "later\n"]
    with pytest.raises(StoreBroken, match="Version 2 of MEMORY\\.md was pruned"):
        desk.old("MEMORY.md", 2)
    assert desk.prune("MEMORY.md", 2, 3)["versions"] == {}


@pytest.mark.slow
def test_no_stale_copy_stays_in_a_page_and_every_other_version_stays_whole(desk):
    chance, texts = random.Random(1), {}
    secrets = [chance.randbytes(12).hex() for _ in range(301)]
    for number in range(2, 301):
        texts[number] = f"{MEMORY}{secrets[number]} {'x' * chance.randrange(200)}\n"
        desk.put("MEMORY.md", texts[number])
    for first in chance.sample(range(2, 290, 6), 25):
        last = first + chance.randrange(6)
        desk.prune("MEMORY.md", first, last)
        for number in range(first, last + 1):
            assert not holds(desk.folder, secrets[number][4:-4])
            del texts[number]
    assert {number: desk.old("MEMORY.md", number) for number in texts} == texts


def test_the_user_is_told_where_the_text_lives_on(desk):
    desk.append("memory/today.md", f"- the token is {SECRET}.\n")
    desk.append("AGENTS.md", f"use {SECRET}\n")
    desk.move("memory/today.md", "memory/moved.md")
    desk.append("MEMORY.md", f"token {SECRET}\n")
    desk.append("MEMORY.md", "later\n")
    desk.append("MEMORY.md", "later still\n")
    before = desk.store.ledger.head()
    told = desk.ask(history.PlanPrune(path="MEMORY.md", versions=(2, 2)))
    assert (desk.store.ledger.head(), SECRET in desk.old("MEMORY.md", 2)) == (before, True)
    assert told["added_text_in"] == {
        "versions": {"MEMORY.md": [[3, 3]], "memory/today.md": [[2, 2]]},
        "current": ["MEMORY.md", "memory/moved.md"],
        "proposals": [1],
    }
    assert desk.prune("memory/today.md", 2)["lost_text_in"]["current"] == [
        "MEMORY.md",
        "memory/moved.md",
    ]
    assert SECRET in desk.old("memory/moved.md", 1)


def test_a_closed_proposals_text_is_pruned_with_its_earlier_drafts(desk):
    save = SaveRef()
    for text in (f"{SECRET} one\n", "a wholly other draft\n", f"a wholly other draft\n{SECRET}\n"):
        desk.save("AGENTS.md", text, save=save)
    with pytest.raises(Refused, match="wardfs reject 1"):
        desk.prune(proposal=1)
    desk.reject(1)
    assert desk.prune(proposal=1)["proposals"] == [1]
    assert not holds(desk.folder, SECRET)
    with pytest.raises(StoreBroken, match="was pruned"):
        desk.store.proposals.read(desk.store.proposals.edits(1)[0])


def test_what_is_current_or_what_a_waiting_proposal_stands_on_is_refused(desk):
    desk.append("AGENTS.md", "held\n")
    desk.put("AGENTS.md", "new\n")
    for first, last, error, told in (
        (2, 2, Refused, "how AGENTS.md is now"),
        (1, 1, Refused, "proposal 1 waits"),
        (1, 3, BadInput, "has no version 3"),
    ):
        with pytest.raises(error, match=told):
            desk.prune("AGENTS.md", first, last)
    with pytest.raises(BadInput, match="no proposal 9"):
        desk.prune(proposal=9)


def test_keeps_baseline_goes_with_a_secret_but_not_with_age(desk):
    desk.append("MEMORY.md", f"{SECRET}\n")
    assert desk.edit("MEMORY.md", MEMORY) == "landed"
    aged = desk.prune(before=desk.moment())
    assert (aged["versions"], aged["kept"]) == ({}, 2)  # as the owner left it, and at its peak
    assert desk.prune("MEMORY.md", 2)["resets_baseline"]
    assert not holds(desk.folder, SECRET)
    assert desk.edit("MEMORY.md", MEMORY.replace("memory1a", "")) == "landed"


def test_by_age_every_later_moment_can_still_be_restored_and_the_disk_is_freed(desk):
    for _ in range(6):
        desk.put("SOUL.md", os.urandom(250_000).hex())
    desk.delete("BOOTSTRAP.md")
    desk.append("AGENTS.md", "waits\n")
    desk.append("skills/search/SKILL.md", f"{SECRET}\n")
    desk.reject(2)
    desk.put("AGENTS.md", "new\n")
    desk.put("SOUL.md", "then\n")
    desk.wait(DAY)
    good, then = desk.files(), desk.moment()
    desk.put("SOUL.md", "now\n")
    assert desk.prune("memory", before=then)["versions"] == {}
    done = desk.prune(before=then)
    assert done["versions"] == {"BOOTSTRAP.md": [[1, 1]], "SOUL.md": [[1, 7]]}
    assert (done["proposals"], done["kept"], done["freed_bytes"] > 1_400_000) == ([2], 1, True)
    assert sum(file.stat().st_size for file in desk.folder.glob("store.db*")) < 300_000
    assert not holds(desk.folder, SECRET)
    assert desk.waiting() == [{"AGENTS.md": desk.old("AGENTS.md", 1) + "waits\n"}]
    desk.restore(at=then)
    assert desk.files() == good


def test_writes_and_a_verify_go_on_between_the_steps_of_a_prune(desk, monkeypatch):
    monkeypatch.setattr(erasure, "_STEP_ROWS", 20)
    leak(desk)
    save, lines = SaveRef(), ""
    verifying = desk.start(history.Verify())
    for _ in range(len(desk.store.catalog) + desk.store.ledger.head() + 8):
        next(verifying)
    for number, _ in enumerate(desk.start(history.Prune(path="MEMORY.md", versions=(2, 3)))):
        if number % 5 == 0:
            lines += f"line {number}\n"
            desk.append("MEMORY.md", f"line {number}\n")
            desk.save("AGENTS.md", lines, save=save)
            with pytest.raises(Refused, match="Another prune"):
                desk.prune(before=1)
    assert finish(verifying)["problems"] == []
    assert desk.old("MEMORY.md", desk.store.history.latest("MEMORY.md")).endswith(lines)
    assert desk.waiting() == [{"AGENTS.md": lines}]
    assert not holds(desk.folder, SECRET)


@pytest.mark.slow
def test_a_prune_that_is_killed_at_any_step_is_undone_or_finished_by_the_next_start(desk):
    leak(desk)
    desk.store.close()
    shutil.copytree(desk.folder, pristine := desk.folder.with_name("pristine"))
    outcomes = set()
    for step in itertools.count():
        shutil.rmtree(desk.folder)
        shutil.copytree(pristine, desk.folder)
        if not (pid := os.fork()):
            try:
                _die_at_write(desk, step)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        desk.restart()
        is_pruned = bool(pruned_by(desk.store.history.version("MEMORY.md", 2).content))
        assert (desk.problems(), holds(desk.folder, SECRET)) == ([], not is_pruned)
        outcomes.add((status, is_pruned))
        if status != 9:
            break
        desk.store.close()
    assert outcomes == {(9, False), (9, True), (0, True)}


def _die_at_write(desk, step):
    writes = itertools.count()

    def count(statement):
        reads = statement.startswith(("SELECT", "\nWITH", "PRAGMA page", "PRAGMA busy", "--"))
        if not reads and next(writes) == step * 2:
            os._exit(9)

    desk.restart()
    desk.store.db._sql.set_trace_callback(count)
    desk.prune("MEMORY.md", 2, 3)
    os._exit(0)


def test_a_reader_that_keeps_the_old_pages_is_named_and_the_prune_stays_owed(desk):
    leak(desk)
    with closing(sqlite3.connect(desk.folder / "store.db")) as backup:
        backup.executescript("BEGIN; SELECT count(*) FROM contents;")
        with pytest.raises(Refused, match="still on disk"):
            desk.prune("MEMORY.md", 2, 3)
    assert desk.problems() == [
        "a prune did not finish, so its text may still be on disk: run it again"
    ]
    desk.prune("MEMORY.md", 2, 3)
    assert not holds(desk.folder, SECRET)


def test_a_prune_leaves_the_tables_as_the_format_has_them(desk):
    leak(desk)
    desk.prune("MEMORY.md", 2)
    query = "SELECT type, name, sql FROM sqlite_master ORDER BY name"
    with closing(sqlite3.connect(":memory:")) as model:
        model.executescript("".join(schema.STEPS))
        assert desk.store.db.rows(query) == model.execute(query).fetchall()


def test_damage_cannot_be_passed_off_as_a_prune_even_with_the_ledgers_key(damaged):
    leak(damaged)
    damaged.append("AGENTS.md", "held\n")
    damaged.reject(1)
    damaged.prune("MEMORY.md", 2)
    real = damaged.events()[-1]
    wider = real["detail"] | {"versions": [[1, 3]]}
    proof = wider["authorization"]
    edited = json.dumps(json.loads(proof["request"]) | {"versions": [1, 3]})
    asked = wider | {"authorization": proof | {"request": edited}}
    forged = [
        damaged.plant(Entry("prune", path="MEMORY.md", proposal=1, detail=detail))
        for detail in (wider, asked, asked | {"authorization": {"by": "me"}})
    ]
    for seq in (1, real["seq"], *forged, 999):
        damaged.forge(
            f"UPDATE versions SET content = -{seq} WHERE path = CAST('MEMORY.md' AS BLOB) "
            f"AND number = 3; UPDATE proposed_edits SET content = -{seq};"
        )
        *of_events, of_version, of_proposal = damaged.problems()
        assert [int(each.split()[2]) for each in of_events] == forged
        assert [of_version, of_proposal] == [
            "version 3 of MEMORY.md is gone, and the principal did not prune it",
            "the text of proposal 1 is damaged",
        ]
