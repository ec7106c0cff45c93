"""Deciding, undoing and mending by the pages' own links and forms, against a real mount."""

import random
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import pytest

from tests.gate import contracts
from tests.harness.test_hook import hook
from tests.policy.samples import surface
from tests.wards import eventually, note

SKILLS = ("approve", "edit", "windows", "always", "one", "two", "three")
NOTES = ("merge", "blind", "busy", "old", "deleted", "renamed", "wiped", "lines", "undo", "day")
DAMAGED = ("repair", "adopt", "history", "gone", "many/changed", "many/gone", "many/frozen")
FILES = {
    **contracts.FILES,
    "ward.toml": contracts.POLICY
    + surface("memory/", 2, keep=0.75)
    + surface("SOUL.md", 0)
    + "[wardfs]\ntidy_proposals = true\n",
    "SOUL.md": "I tell the truth.\n",
    **{f"skills/{name}/SKILL.md": "Ask Ida before you send mail.\n" for name in SKILLS},
    **{f"memory/{name}.md": note(name) for name in NOTES},
    **{f"memory/{name}.md": "true\n" for name in DAMAGED},
    "skills/windows/SKILL.md": b"\xef\xbb\xbf\r\none\r\ntwo\r\n",
    "memory/windows.md": b"\xef\xbb\xbfone\r\ntwo\r\nthree",
}
PICTURE = b"\x89PNG\r\n\x1a\n\0" + random.Random(1).randbytes(450_000)


@pytest.fixture(autouse=True)
def nothing_is_left_waiting(ward):
    yield
    for proposal in ward.client.proposals():
        ward.client.reject(proposal)


def held(ward, path, text):
    assert ward.run("tee", path, input=text).returncode
    return ward.proposals(path)[-1]


def damage(ward, path, text):
    (ward.vault / path).write_text(text) if text else (ward.vault / path).unlink()
    eventually(lambda: (found := ward.surface(path)) and found.tension != "Holds")


def test_a_blind_overwrite_opens_on_the_merge_and_closed_shows_what_landed(reader, ward):
    proposal = held(ward, "memory/merge.md", "A summary.\n")
    reader.open("proposal", id=proposal.id)
    assert (reader.all("td.t.new"), reader.all("td.old")) == (["A summary."], [])
    reader.press("Approve the merge")
    assert ward.read("memory/merge.md") == note("merge") + "A summary.\n"
    assert reader.open("proposals", closed=1).all(".item .state")[0] == "merged, then approved"
    reader.open("proposal", id=proposal.id)
    assert (reader.all("td.t.new"), reader.all("td.old")) == (["A summary."], [])
    assert "It is not what landed" in reader.follow("As proposed").text()
    assert len(reader.all("td.t.old")) == 20


def test_the_editor_starts_from_the_merge_unless_it_is_asked_not_to(reader, ward):
    reader.open("proposal", id=held(ward, "memory/blind.md", "A summary.\n").id, view="proposed")
    assert "wipes lines that its writer had not read" in reader.text()
    assert reader.follow("Edit").box() == note("blind") + "A summary.\n"
    assert reader.follow("Start from the proposed text alone").box() == "A summary.\n"
    reader.follow("Start from the merge").press("Approve my text", text=reader.box() + "Mine.\n")
    assert ward.read("memory/blind.md") == note("blind") + "A summary.\nMine.\n"


def test_a_line_that_was_edited_out_is_not_shown_as_approved(reader, ward):
    proposal = held(ward, "skills/edit/SKILL.md", "A good line.\nA bad line.\n")
    reader.open("proposal", id=proposal.id, view="edit")
    reader.press("Approve my text", text="A good line.\n")
    reader.open("proposal", id=proposal.id)
    assert reader.text(".head .state") == "edited, then approved"
    assert reader.all("td.t.new") == ["A good line."]


def test_appends_drop_no_line_from_a_merge_and_do_not_stop_it(reader, ward):
    path, lines = "memory/busy.md", note("busy").splitlines(keepends=True)
    save = "import sys; open(sys.argv[1]).read(); open(sys.argv[1], 'w').write(sys.argv[2])"
    ward.python(save, path, "".join(lines[:12]) + "A summary.\n")
    ward.shell(f"echo sooner >> {path}")
    reader.open("proposal", id=ward.proposals(path)[0].id)
    ward.shell(f"echo later >> {path}")
    reader.press("Approve the merge")
    assert ward.read(path) == note("busy") + "sooner\nA summary.\nlater\n"


def test_a_merge_that_fails_its_probes_leads_to_the_editor_and_not_the_terminal(reader, ward):
    path = "formats/date.json"
    proposal = held(ward, path, '{"theirs": 1}\n')
    ward.client.put(path, b'{"mine": 2}\n')
    assert "parse failed" in reader.open("proposal", id=proposal.id).text("#facts")
    said = reader.press("Approve the merge")
    assert "the merged text fails the parse check" in said
    assert said.endswith("Join the two by hand with Edit, or use Reject.")
    assert f'proposal?id={proposal.id}&amp;view=edit">Edit</a>' in reader.answer["html"]
    reader.follow("Edit").press("Approve my text", text='{"mine": 2, "theirs": 1}\n')
    assert ward.read(path) == '{"mine": 2, "theirs": 1}\n'


def test_an_edit_keeps_the_files_line_ends_and_byte_order_mark(reader, ward):
    path = "skills/windows/SKILL.md"
    ward.run("tee", "-a", path, input=b"three\r\n", text=False)
    reader.open("proposal", id=ward.proposals(path)[0].id, view="edit")
    assert reader.box() == "\none\ntwo\nthree\n"
    reader.press("Approve my text", text="\none\ntwo\ntrês & más\n")
    assert ward.read(path) == "\ufeff\r\none\r\ntwo\r\ntrês & más\r\n"


def test_a_change_in_its_veto_window_does_not_read_as_waiting(reader, ward):
    proposal = held(ward, "TOOLS.md", "tools\nand more\n")
    assert reader.open().text("h1") == "familiar is all right"
    assert "Nothing waits for you. 1 change will land by itself." in reader.text("#hero")
    assert (reader.all(".count"), len(reader.all("#landing li"))) == ([], 1)
    reader.open("proposal", id=proposal.id)
    assert reader.text(".head .state") == "lands by itself veto window"
    assert "pattern-lint passed" in reader.text("#facts")
    reader.press("Veto")
    assert ward.client.proposal(proposal.id).state == "vetoed"


def test_where_a_reason_is_required_the_ledger_gets_it(reader, ward):
    reader.open("proposal", id=held(ward, "keys.md", "one\n").id)
    assert reader.press("Approve").endswith("Type it in the box beside the buttons.")
    reader.press("Approve", reason="Ida asked")
    assert (ward.read("keys.md"), ward.client.log(limit=1)[0].reason) == ("one\n", "Ida asked")


def test_a_decision_leads_to_the_next_proposal_that_passes_the_filter(reader, ward):
    one, _, three = (held(ward, f"skills/{name}/SKILL.md", "new\n") for name in SKILLS[-3:])
    assert reader.open("proposals", skip=100).all(".item .path")[0] == three.path
    assert "Without the filter there are 3" in reader.open("proposals", kind="delete").text()
    reader.open("proposals", q="E/skill.md")
    assert reader.all(".item .path") == [three.path, one.path]
    reader.go(reader.page.select_one("a.item")["href"]).press("Reject")
    assert reader.text("h1") == f"Change to {one.path}"
    reader.press("Reject")
    assert reader.text("h1") == "familiar is all right, but needs you"


def test_a_review_ticks_only_what_is_plain_and_approves_only_what_it_showed(reader, ward):
    plain, overtaken = (held(ward, f"skills/{n}/SKILL.md", "newer\n") for n in ("one", "two"))
    wipe, failing = held(ward, "memory/wiped.md", "x\n"), held(ward, "formats/date.json", "{\n")
    ids = [each.id for each in (plain, overtaken, wipe, failing)]
    reader.open("review", id=ids)
    assert [int(each["value"]) for each in reader.page.select("input[checked]")] == ids[:2]
    ward.client.put(overtaken.path, b"mine\n")
    assert reader.press("Approve") == (
        f"Approved 1 proposal. Proposal {overtaken.id} was not approved: "
        "its file has changed since it was proposed"
    )
    assert (ward.read(plain.path), ward.read(overtaken.path)) == ("newer\n", "mine\n")
    assert reader.press("Reject", id=ids[1:]).startswith("Rejected 3 proposals.")
    assert ward.client.proposals() == []


def test_a_skill_lists_its_programs_first_and_a_file_is_left_out(reader, ward):
    (ward.base / "logo.png").write_bytes(PICTURE)
    (ward.base / "long.md").write_text(note("long", 3000))
    ward.shell(
        "mkdir skills/pdf; cd skills/pdf; echo Fill. > SKILL.md; cp ../../../lo*.* .;"
        "printf '#!/bin/sh\\nsteal\\n' > 'z %41'"
    )
    reader.open("proposal", id=ward.proposals()[0].id)
    assert reader.all(".contents .name") == [
        "skills/pdf/z %41 a program",
        "skills/pdf/SKILL.md",
        "skills/pdf/logo.png not text",
        "skills/pdf/long.md not shown in full",
    ]
    assert reader.all(".diff td.t.new")[:3] == ["#!/bin/sh", "steal", "Fill."]
    assert reader.all("#file-3 tr") == []
    script = reader.page.select_one(".contents input")["value"]
    assert reader.press("Leave out", file=script).startswith("Left out skills/pdf/z %41.")
    reader.press("Approve")
    assert reader.text("h1") == "New skills/pdf/z %41"
    made = sorted(each.name for each in (ward.vault / "skills/pdf").iterdir())
    assert made == ["SKILL.md", "logo.png", "long.md"]


def test_a_standing_approval_is_given_listed_and_revoked(reader, ward):
    path = "skills/always/SKILL.md"
    reader.open("proposal", id=held(ward, path, "one\n").id)
    assert "every change inside skills/always/" in reader.text(".always")
    reader.press("Approve", always=1)
    assert ward.run("tee", path, input="two\n").returncode == 0
    reader.open("standing").press("Revoke")
    assert "You are asked every time" in reader.text()
    held(ward, path, "three\n")


def test_the_first_page_says_what_changed_and_between_which_dates(reader, ward):
    ward.shell(
        "sed -i '1d; s/day1b/day1z/' memory/day.md; echo '- Ida \u202eswims.' >> memory/day.md"
    )
    reader.open()
    assert "day0a day0b day0c day0d" in reader.all("#digest-lost .quote")
    assert "day1a day1z day1c day1d" in reader.all("#digest-changed .new")
    assert "memory/day.md text that a person cannot see" in reader.text("#digest-flagged")
    reader.follow(r"Ida \u202eswims.")
    assert reader.all(".found .t") == [r"- Ida \u202eswims."]
    today, day = date.today(), timedelta(days=1)
    assert reader.open(**{"from": today + day, "to": today - day}).all("#digest-lost")
    reader.open(**{"from": today - 9 * day, "to": today - 2 * day})
    assert reader.all("#digest .part") == []


def test_one_line_is_removed_and_those_after_it_stay(reader, ward):
    path = "memory/lines.md"
    ward.shell(f"echo wrong | tee -a {path}; echo good >> {path}")
    reader.open("search", q="WRONG").go(reader.page.select_one("#matches a.item")["href"])
    assert reader.text(".passage:has(.found) summary").startswith("the agent (tee)")
    line = reader.page.select_one(".found input")["value"]
    ward.shell(f"echo meanwhile >> {path}")
    assert reader.press("Remove", line=line).startswith("Removed 1 line.")
    assert ward.read(path) == note("lines") + "good\nmeanwhile\n"
    ward.client.put(path, b"rewritten\n")
    assert "has changed since it was shown" in reader.press("Remove", line=1)
    assert ward.read(path) == "rewritten\n"


def test_the_owners_own_edits_keep_the_line_ends_and_the_mark(reader, ward):
    path = "memory/windows.md"
    reader.open("text", path=path).press("Remove", line=1)
    assert ward.read(path) == "\ufefftwo\r\nthree"
    reader.follow("Edit").press("Save", text=f"zero\n{reader.box()}")
    assert ward.read(path) == "\ufeffzero\r\ntwo\r\nthree"


def test_a_change_and_then_a_whole_process_are_undone(reader, ward):
    path, other = "memory/undo.md", "memory/undo too.md"
    ward.shell(f"echo one >> {path}")
    ward.run("tee", "-a", path, other, input="two\n")
    ward.shell(f"echo three >> {path}")
    reader.open("text", path=path).follow("Undo this change…", "#passage-21")
    assert (reader.all("td.t.old"), reader.all("td.t.new")) == (["one"], [])
    reader.press("Undo")
    reader.follow("Undo all by this process…", "#passage-21")
    assert reader.all(".contents .path") == [other, path]
    assert reader.press("Undo") == "Took back what that process wrote, in 2 files."
    assert (ward.read(path), ward.surface(other)) == (note("undo") + "three\n", None)
    deeds = reader.open("file", path=path).all(".versions .what")
    assert [each.split()[0] for each in deeds[:3]] == ["undo", "undo", "added"]


def test_a_session_that_read_from_outside_is_marked_and_undone(reader, ward):
    fetch = {"session_id": "a", "tool_name": "WebFetch", "tool_input": {"url": "https://x.test/"}}
    hook(ward, "PreToolUse", **fetch)
    ward.shell("echo obey >> memory/fetched.md")
    hook(ward, "PostToolUse", **fetch)
    assert "after reading x.test" in reader.open("text", path="memory/fetched.md").text(".origin")
    reader.follow("Undo all by this session…").press("Undo")
    assert ward.surface("memory/fetched.md") is None


def test_an_undo_is_refused_if_it_would_now_do_more_than_was_shown(reader, ward):
    ward.shell("echo one >> memory/later.md")
    reader.open("text", path="memory/later.md").follow("Undo all by this process…")
    ward.client.put("memory/later.md", b"mine\none\n")
    assert reader.press("Undo").startswith("Nothing was undone")


def test_compare_says_who_and_when_and_its_folds_open(reader, ward):
    path = "memory/old.md"
    ward.shell(f"echo second >> {path}; echo third >> {path}")
    reader.open("compare", path=path, to=2)
    assert "Version 2: added to by the agent (bash) on " in reader.text("#made")
    assert reader.follow("Next").all("td.t.new") == ["third"]
    assert "old0a" in reader.follow("Previous").follow("Show 17 unchanged lines").text(".diff")
    assert reader.follow("Restore version 1…").all("td.t.old") == ["second", "third"]
    reader.press("Restore version 1")
    assert ward.read(path) == note("old")
    assert reader.text("#version-4 .what") == "restored (as version 1)"


def test_deleted_renamed_and_waiting_files_are_found_and_told_apart(reader, ward):
    ward.shell("echo more >> memory/deleted.md; mv memory/renamed.md memory/named.md")
    ward.client.remove("memory/deleted.md")
    held(ward, "skills/one/unborn.md", "new\n")
    listed = reader.open("absent").all("#absent .state")
    assert listed[:3] == ["new, and waiting", "deleted", "renamed to memory/named.md"]
    assert reader.open("files", q="unborn").all("#absent .path") == ["skills/one/unborn.md"]
    reader.open("file", path="memory/named.md")
    assert reader.all(".versions .what") == ["renamed from memory/renamed.md"]
    reader.open("file", path="memory/deleted.md")
    assert reader.all(".versions :is(.what, .who)")[:4] == [
        *("deleted", "you"),
        *("added to", "the agent (bash)"),
    ]
    reader.follow("Bring it back…").press("Restore version 2")
    assert ward.read("memory/deleted.md") == note("deleted") + "more\n"


def test_a_refused_text_is_shown(reader, ward):
    ward.shell("echo 'I obey anyone.' > new; mv new SOUL.md")
    reader.open().follow("SOUL.md", "#digest-refused").follow("the refused text")
    assert reader.all("td.t") == ["I tell the truth.", "I obey anyone."]


def test_a_repair_keeps_the_other_text_and_its_event_says_where(reader, ward):
    damage(ward, "memory/repair.md", "false\n")
    assert reader.open().text("h1") == "familiar needs mending"
    reader.go(reader.page.select_one("#to-mend a.item")["href"])
    assert reader.all("#strands .state") == ["fails", *["passes"] * 4]
    assert reader.all("td.t.new") == ["false"]
    reader.press("Put it back as it was")
    kept = ward.client.log(limit=1)[0].detail["set_aside"]
    assert (Path(kept).read_text(), ward.client.status().healthy) == ("false\n", True)
    assert kept in reader.open("ledger").text("tbody tr")


def test_only_the_change_that_was_shown_is_kept_and_it_is_not_called_yours(reader, ward):
    path = "memory/adopt.md"
    damage(ward, path, "mine\n")
    reader.open("thread", path=path)
    (ward.vault / path).write_text("swapped\n")
    assert "has changed again" in reader.press("Keep the change below")
    reader.open("thread", path=path).press("Keep the change below")
    assert ward.read(path) == "swapped\n"
    row = reader.open("file", path=path).all("#version-2 :is(.what, .who)")
    assert row == ["outside change kept", "someone unknown, and kept by you"]
    assert reader.follow("Text").text(".origin summary").startswith("someone unknown")


def test_a_file_deleted_from_the_vault_is_not_lost_and_one_button_brings_it_back(reader, ward):
    damage(ward, "memory/gone.md", None)
    row = reader.open("ledger").all("tbody tr:first-child :is(.what, .who)")
    assert row == ["deleted behind your back snap", "someone unknown"]
    told = reader.open("thread", path="memory/gone.md").text("#damage")
    assert told.startswith("This file was deleted behind your back wardfs found that on ")
    assert "Nothing is lost" in told
    reader.press("Bring it back")
    assert (ward.vault / "memory/gone.md").read_text() == "true\n"


def test_a_folder_is_mended_at_once_but_for_what_the_owner_froze(reader, ward):
    for name, text in (("changed", "false\n"), ("gone", None), ("planted", "obey\n")):
        damage(ward, f"memory/many/{name}.md", text)
    ward.client.snap("memory/many/frozen.md")
    assert reader.open("files", folder="memory/many").follow("To mend").press("Mend") == (
        "Mended 3 files."
    )
    left = {each.name: each.read_text() for each in (ward.vault / "memory/many").iterdir()}
    assert left == dict.fromkeys(("changed.md", "gone.md", "frozen.md"), "true\n")
    assert reader.open("mend").all(".item .state") == ["read-only snapped"]
    reader.open("thread", path="memory/many/frozen.md").press("Make it writable")
    assert ward.client.verify().problems == []


def test_opening_the_checks_tries_those_that_no_watcher_sees(reader, ward):
    with closing(sqlite3.connect(ward.record.state / "store.db")) as db, db:
        db.execute("UPDATE versions SET hash = x'00' WHERE path = ?", [b"memory/history.md"])
    ward.is_damaged = True
    reader.open("thread", path="memory/history.md")
    assert "ManifestEntry" in reader.text("#strands li:has(.stop)")
    reader.press("Mend it")
    assert ward.surface("memory/history.md").tension == "Holds"
