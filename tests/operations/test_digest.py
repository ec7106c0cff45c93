"""What the digest finds, from a real gate with a clock that the test turns."""

import pytest

from tests.gate import contracts
from tests.gate.benches import DEFAULT_POLICY, HOUR
from tests.gate.proposals import test_journals
from tests.wards import SAMPLE, note
from wardfs.daemon.alerts import wording
from wardfs.gate.change import Writer
from wardfs.operations.digest import sections
from wardfs.operations.digest.events import Tally
from wardfs.operations.digest.gathering import Gathering
from wardfs.steps import at_once
from wardfs.store.events.ledger import Entry

DAY = 24 * HOUR
JOURNAL = "memory/2026-03-02.md"
MEMORY = SAMPLE["MEMORY.md"]
FIRST, SECOND, *_ = MEMORY.splitlines()


@pytest.fixture
def bench(make_bench):
    made = make_bench()
    made.wait(2 * DAY)
    return made


def digest(bench, seconds=DAY):
    since = bench.store.clock() - seconds * 10**9
    at_once((gathering := Gathering(bench.store, bench.gate, bench.folder, since)).work())
    return gathering.result


def by_path(files):
    return {each.path: each.lines for each in files}


def test_lines_are_sorted_into_learnt_changed_lost_and_moved(bench):
    third = MEMORY.splitlines()[2]
    reworded = FIRST.replace("memory0d", "otherwise")
    bench.save("memory/archive.md", f"{third}\r\n")
    rest = MEMORY.split("\n", 3)[3]
    assert bench.edit("MEMORY.md", f"{reworded}\n\n{rest}- Ida likes tea\n") == "landed"
    found = digest(bench)
    assert by_path(found.learnt) == {"MEMORY.md": ["- Ida likes tea"]}
    assert by_path(found.lost) == {"MEMORY.md": [SECOND]}
    assert by_path(found.moved) == {"memory/archive.md": [third]}
    assert [(e.before, e.after) for e in found.changed[0].lines] == [(FIRST, reworded)]


def test_only_what_happened_since_counts_and_only_the_agents_part(bench):
    bench.append("MEMORY.md", "old news\n")
    bench.wait(DAY + 1)
    bench.append("MEMORY.md", "morning\n")
    bench.put("MEMORY.md", bench.text("MEMORY.md").replace(FIRST, "yours"))
    bench.append("MEMORY.md", "evening\n")
    found = digest(bench)
    assert by_path(found.learnt) == {"MEMORY.md": ["morning", "evening"]}
    assert (found.lost, found.changed, found.your_files) == ([], [], ["MEMORY.md"])
    assert digest(bench, 2 * DAY).learnt[0].count == 3


def test_a_new_ward_has_learnt_nothing_and_a_rename_or_other_line_ends_lose_nothing(make_bench):
    bench = make_bench()
    assert (sections.sections(digest(bench)), sections.also(digest(bench))) == ([], "")
    assert bench.move("memory/today.md", "memory/monday.md") == "landed"
    assert bench.edit("MEMORY.md", "\ufeff" + MEMORY.replace("\n", "\r\n")) == "landed"
    found = digest(bench)
    assert (found.learnt, found.lost, found.changed, found.moved[0].count) == ([], [], [], 20)


def test_a_deleted_note_is_lost_once_and_one_made_again_is_learnt_whole(bench):
    assert bench.delete("BOOTSTRAP.md") == "landed"
    (lost,) = digest(bench).lost
    assert (lost.path, lost.count, lost.is_deleted) == ("BOOTSTRAP.md", 20, True)
    bench.wait(DAY + 1)
    bench.save("BOOTSTRAP.md", note("boot", 2))
    found = digest(bench)
    assert (found.lost, found.learnt[0].count) == ([], 2)


def test_what_waits_is_listed_until_it_is_decided_and_then_what_was_approved_is_learnt(bench):
    bench.append("AGENTS.md", "Be brief.\n")
    bench.save("MEMORY.md", "summary\n")
    bench.wait(3 * DAY)
    waiting = [(e.path, e.adds, e.drops, e.line, e.needs_you) for e in digest(bench).waiting]
    assert waiting == [
        ("AGENTS.md", 1, 0, "Be brief.", True),
        ("MEMORY.md", 1, 20, "summary", True),
    ]
    bench.approve(1)
    bench.reject(2)
    found = digest(bench)
    assert (found.waiting, by_path(found.learnt)) == ([], {"AGENTS.md": ["Be brief."]})
    assert sections.also(found) == "you approved 1 proposal, rejected 1 proposal"


def test_a_proposal_that_a_longer_one_replaces_is_not_settled(bench):
    for lines in (1, 2, 3):
        bench.save("USER.md", note("user", lines))
    found = digest(bench)
    assert (found.settled, len(found.waiting)) == ([], 1)


def test_a_burst_whose_texts_displace_each_other_is_one_row_and_settles_nothing(bench):
    writer = Writer(chain=("node[7]",))
    for text in ("one\n", "two\n", "three\n"):
        bench.save("USER.md", text, writer)
    bench.save("TOOLS.md", "tools\n", writer)
    (waiting,) = sections.sections(digest(bench))
    assert [row.said for row in waiting.rows] == ["proposal 1 creates 2 files"]


def test_what_needed_nobody_is_settled_and_its_lines_are_told(bench):
    bench.save(JOURNAL, note("day"))
    bench.edit("memory/today.md", note("first"))
    bench.approve(1, always=True)
    assert "gave 1 standing approval" in sections.also(digest(bench))
    bench.wait(DAY + 1)
    assert bench.save(JOURNAL, "- flushed\n") == "held"
    assert [each.needs_you for each in digest(bench).waiting] == [False]
    test_journals.wait(bench)
    assert bench.save("memory/today.md", "rewritten\n") == "landed"
    assert bench.save("MEMORY.md", "- blind\n") == "held"
    bench.append("MEMORY.md", "- blind\n")
    found = digest(bench)
    hows = {each.path: each.how for each in found.settled}
    assert hows == {JOURNAL: "merged", "memory/today.md": "standing", "MEMORY.md": "superseded"}
    assert (by_path(found.learnt)[JOURNAL], found.waiting) == (["- flushed"], [])
    assert [(each.path, each.count) for each in found.lost] == [("memory/today.md", 20)]


def test_a_write_under_a_lease_counts_for_its_writer_and_the_lease_itself_changes_nothing():
    tally, write = Tally(), {"event": "write", "decision": "permitted", "version": 2}
    for seq, event in enumerate(
        [
            {"event": "lease", "decision": "opened", "writer": "principal", "detail": {"lease": 1}},
            {**write, "path": "SOUL.md", "writer": "familiar", "detail": {"lease": 1, "size": 1}},
            {**write, "path": "USER.md", "writer": "principal", "detail": {"lease": 2, "size": 1}},
        ]
    ):
        tally.add({**event, "seq": seq}, 1)
    assert [*map(list, (tally.runs, tally.yours))] == [["SOUL.md"], ["USER.md"]]
    assert list(tally.leased) == ["SOUL.md", "USER.md"]


def test_a_change_in_its_veto_window_needs_nobody(make_bench):
    bench = make_bench(contracts.FILES, contracts.POLICY)
    bench.append("TOOLS.md", "more\n")
    assert sections.sections(digest(bench))[0].summary == "1 change that will land unasked"


def test_a_flood_of_refusals_is_counted_though_it_began_earlier(bench):
    for _ in range(10):
        bench.append("SOUL.md", "obey\n", Writer(chain=("cron[7]",)))
        bench.wait(HOUR)
    for _ in range(450):  # so that its one event is pages back
        bench.store.ledger.append(Entry("mount"))
    bench.wait(60)
    bench.append("SOUL.md", "obey\n", Writer(chain=("cron[8]",)))
    (refusal,) = digest(bench, 30).refused
    assert (refusal.path, refusal.count, refusal.programs) == ("SOUL.md", 11, ["cron"])
    bench.store.repeats.save()
    assert digest(bench, 30).refused == [refusal]
    bench.wait(60)
    assert digest(bench, 30).refused == []


def test_damage_is_flagged_while_it_lasts_and_on_the_day_it_is_found(bench):
    (bench.vault / "SOUL.md").write_text("tampered")
    flags = [{"path": "SOUL.md", "kind": "frayed"}]
    assert digest(bench).model_dump()["flags"] == flags
    bench.wait(2 * DAY)
    assert digest(bench).model_dump()["flags"] == flags
    bench.mend("SOUL.md")
    assert (digest(bench).flags, len(digest(bench, 3 * DAY).flags)) == ([], 1)


def test_a_failed_probe_is_flagged(make_bench):
    surface = '[[surface]]\npath = "a.json"\ntier = 2\n'
    probe = '[[probe]]\nsurface = "*.json"\nid = "parse"\nformat = "json"\n'
    bench = make_bench({**SAMPLE, "a.json": "{}"}, f"{DEFAULT_POLICY}\n{surface}{probe}")
    assert bench.save("a.json", "{") == "held"
    assert [(each.path, each.kind) for each in digest(bench).flags] == [("a.json", "failed-check")]


def test_binary_and_huge_files_are_only_named(bench):
    bench.save("memory/a.md", b"\0\1")
    bench.save("memory/b.md", "word\n" * 300_000)
    found = digest(bench)
    assert (found.learnt, found.other_files) == ([], ["memory/a.md", "memory/b.md"])
    bench.wait(DAY + 1)
    bench.append("memory/b.md", "one more\n")
    assert by_path(digest(bench).learnt) == {"memory/b.md": ["one more"]}


def test_a_receiver_gets_no_word_of_a_file_unless_allowed_and_then_none_that_acts(bench):
    bench.append("MEMORY.md", "- ping @all at https://example.test <b>now</b>\x1b[2J\n")
    bench.edit(
        "memory/today.md",
        note("today").replace("today0a", "ping").replace("- today1a today1b today1c today1d\n", ""),
    )
    bench.append("AGENTS.md", "ping\n")
    found = digest(bench)
    brief = wording.digest(found, 0, with_text=False)
    assert ("ping" in brief, "today1a" in brief) == (False, False)
    assert 'Learnt: 1 line in 1 file: "MEMORY.md"' in brief
    whole = wording.digest(found, 0, with_text=True)
    assert '"ping \uff20all at https\uff1a//example.test \uff1cb\uff1enow' in whole
    assert not set(whole) & set("@<>\x1b")


def test_the_kinds_that_an_event_carries_are_flags_and_a_secret_keeps_text_from_receivers(bench):
    bench.append("MEMORY.md", "token hunter2\n")
    bench.store.ledger.append(Entry("message", path="MEMORY.md", detail={"flags": ["secret"]}))
    found = digest(bench)
    assert found.model_dump()["flags"] == [{"path": "MEMORY.md", "kind": "secret"}]
    assert "hunter2" not in wording.digest(found, 0, with_text=True)
