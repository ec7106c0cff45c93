"""Deciding and mending in Chromium, against a real mount."""

import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.cockpit.browsers import at, follow, press
from tests.gate import contracts
from tests.policy.samples import surface
from tests.wards import eventually, note

SKILLS = ("approve", "reject", "edit", "draft", "windows", "keys")
FILES = {
    **contracts.FILES,
    "ward.toml": contracts.POLICY + surface("memory/", 2, keep=0.75),
    **{f"skills/{name}/SKILL.md": "Ask Ida before you send mail.\n" for name in SKILLS},
    **{f"memory/{name}.md": note(name) for name in ("merge", "moving", "busy", "old", "deleted")},
    **{f"memory/{name}.md": "true\n" for name in ("repair", "adopt", "history", "reweave")},
    "skills/windows/SKILL.md": b"\xef\xbb\xbf\r\none\r\ntwo\r\n",
}


def held(ward, path, text):
    assert ward.run("tee", path, input=text).returncode
    return ward.proposals(path)[-1]


def opened(page, ward, proposal, **more):
    follow(page, at(ward, "proposal", id=proposal.id, **more))


def damaged(page, ward, path, text):
    (ward.vault / path).write_text(text) if text else (ward.vault / path).unlink()
    eventually(lambda: ward.surface(path).tension != "Holds")
    follow(page, at(ward, "thread", path=path))


def test_a_proposal_arrives_with_no_reload_and_is_approved(page, ward):
    path, text = "skills/approve/SKILL.md", "Tell Ida after you send mail.\n"
    follow(page, at(ward))
    expect(page.locator("h1")).to_have_text("familiar is all right")
    page.evaluate("window.isSamePage = true")
    page.get_by_role("searchbox").fill("half typed")
    proposal = held(ward, path, text)
    expect(page.locator("h1")).to_contain_text("needs you")
    expect(page.get_by_role("searchbox")).to_be_focused()
    expect(page.get_by_role("searchbox")).to_have_value("half typed")
    page.get_by_role("link", name=f"Change to {path}").click()
    expect(page.locator("del")).to_have_text(["Ask", "before"])
    expect(page.locator("ins")).to_have_text(["Tell", "after"])
    expect(page.locator(".chain li")).to_have_text(proposal.chain)
    press(page, "Approve")
    expect(page.get_by_role("status")).to_have_text(f"Approved proposal {proposal.id}.")
    assert ward.read(path) == text
    assert {each.writer for each in ward.client.log(path, limit=2)} == {"principal"}
    assert page.evaluate("window.isSamePage")


def test_a_wipe_is_merged(page, ward):
    opened(page, ward, held(ward, "memory/merge.md", "A summary.\n"))
    press(page, "Merge", "link")
    expect(page.locator("td.t.new")).to_have_text(["A summary."])
    expect(page.locator("td.old")).to_have_count(0)
    press(page, "Approve the merge")
    assert ward.read("memory/merge.md") == note("merge") + "A summary.\n"


def test_a_merge_that_changes_while_it_is_shown_is_not_swapped_in_or_signed(page, ward):
    path = "memory/moving.md"
    opened(page, ward, held(ward, path, "A summary.\n"), view="merge")
    ward.client.put(path, f"later\n{note('moving')}".encode())
    expect(page.locator("#changed")).to_be_visible()
    expect(page.locator(".diff")).not_to_contain_text("later")
    press(page, "Approve the merge")
    expect(page.get_by_role("status")).to_contain_text("has changed since it was shown")
    assert ward.read(path) == "later\n" + note("moving")
    press(page, "Look again", "link")
    press(page, "As proposed", "link")
    expect(page.get_by_role("button", name="Approve")).to_be_disabled()
    press(page, "Merge", "link")
    press(page, "Approve the merge")
    assert ward.read(path) == "later\n" + note("moving") + "A summary.\n"


def test_appends_drop_no_line_from_a_merge_and_do_not_stop_it(page, ward):
    path, lines = "memory/busy.md", note("busy").splitlines(keepends=True)
    save = "import sys; open(sys.argv[1]).read(); open(sys.argv[1], 'w').write(sys.argv[2])"
    ward.python(save, path, "".join(lines[:12]) + "A summary.\n")
    ward.shell(f"echo sooner >> {path}")
    opened(page, ward, ward.proposals(path)[0], view="merge")
    ward.shell(f"echo later >> {path}")
    press(page, "Approve the merge")
    assert ward.read(path) == note("busy") + "sooner\nA summary.\nlater\n"


def test_the_probes_beside_a_merge_are_of_the_merged_text(page, ward):
    path = "formats/date.json"
    proposal = held(ward, path, '{"theirs": 1}\n')
    ward.client.put(path, b'{"mine": 2}\n')
    opened(page, ward, proposal)
    expect(page.locator("#facts")).to_contain_text("parse failed")
    press(page, "Approve the merge")
    expect(page.get_by_role("status")).to_contain_text("the merged text fails the parse check")
    press(page, "Edit", "link")
    page.locator("textarea").fill('{"mine": 2, "theirs": 1}\n')
    press(page, "Approve my text")
    assert ward.read(path) == '{"mine": 2, "theirs": 1}\n'


def test_an_edit_keeps_the_files_line_ends_and_byte_order_mark(page, ward):
    path = "skills/windows/SKILL.md"
    ward.run("tee", "-a", path, input=b"three\r\n", text=False)
    opened(page, ward, ward.proposals(path)[0], view="edit")
    box = page.get_by_role("textbox", name="The text to approve")
    expect(box).to_have_value("\none\ntwo\nthree\n")
    box.fill("\none\ntwo\ntrês & más\n")
    press(page, "Approve my text")
    assert ward.read(path) == "\ufeff\r\none\r\ntwo\r\ntrês & más\r\n"


def test_typed_text_outlives_the_proposal(page, ward):
    proposal = held(ward, "skills/draft/SKILL.md", "new\n")
    opened(page, ward, proposal, view="edit")
    page.locator("textarea").fill("an hour's work")
    ward.client.reject(proposal)
    expect(page.locator("#changed")).to_be_visible()
    press(page, "Ledger", "link")  # the question is dismissed
    expect(page.locator("textarea")).to_have_value("an hour's work")
    page.once("dialog", lambda question: question.accept())
    press(page, "Look again", "link")
    expect(page.locator(".head .state")).to_have_text("rejected")


def test_enter_in_the_reason_decides_nothing_and_the_keyboard_rejects(page, ward):
    proposal = held(ward, "skills/reject/SKILL.md", "new\n")
    opened(page, ward, proposal)
    page.get_by_role("textbox").fill("too bold")
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_contain_text("Rejected")
    closed = ward.client.proposal(proposal.id)
    assert (closed.state, closed.note) == ("rejected", "too bold")


def test_a_veto_window_counts_down_beside_its_probes_and_is_vetoed(page, ward):
    proposal = held(ward, "TOOLS.md", "tools\nand more\n")
    opened(page, ward, proposal)
    expect(page.locator("#facts")).to_contain_text("pattern-lint passed")
    clock = page.locator("#veto time")
    first = clock.inner_text()
    assert "1:55:00" < first <= "2:00:00"
    expect(clock).not_to_have_text(first)
    assert clock.inner_text() < first
    press(page, "Veto")
    assert ward.client.proposal(proposal.id).state == "vetoed"


def test_where_a_reason_is_required_the_ledger_gets_it(page, ward):
    opened(page, ward, held(ward, "keys.md", "one\n"))
    press(page, "Approve")
    assert ward.read("keys.md") == "none\n"
    page.get_by_role("textbox").fill("Ida asked")
    press(page, "Approve")
    assert (ward.read("keys.md"), ward.client.log(limit=1)[0].reason) == ("one\n", "Ida asked")


def test_any_two_versions_are_compared_and_one_is_restored(page, ward):
    path = "memory/old.md"
    ward.shell(f"echo second >> {path}; echo third >> {path}; echo fourth >> {path}")
    follow(page, at(ward, "file", path=path))
    page.get_by_label("From", exact=True).fill("1")
    page.get_by_label("to", exact=True).fill("3")
    press(page, "Compare")
    expect(page.locator("td.t.new")).to_have_text(["second", "third"])
    press(page, "Restore version 1…", "link")
    expect(page.locator("td.t.old")).to_have_text(["second", "third", "fourth"])
    press(page, "Restore version 1")
    assert ward.read(path) == note("old")
    expect(page.locator("#version-5")).to_contain_text("restore")


def test_a_deleted_file_is_restored(page, ward):
    ward.client.remove("memory/deleted.md")
    follow(page, at(ward, "file", path="memory/deleted.md"))
    press(page, "Restore version 1", "link")
    press(page, "Restore version 1")
    assert ward.read("memory/deleted.md") == note("deleted")


def test_a_fray_shows_in_the_weave_and_is_repaired(page, ward):
    follow(page, at(ward))
    (ward.vault / "memory/repair.md").write_text("false\n")
    expect(page.locator("h1")).to_contain_text("needs mending")
    press(page, "frayed : memory/repair.md", "link")
    expect(page.locator("#strands .state")).to_have_text(["fails", *["holds"] * 4])
    expect(page.locator("#channels li", has_text="frayed here")).to_contain_text("Mutation")
    expect(page.locator("td.t.new")).to_have_text("false")
    press(page, "Repair")
    assert (ward.vault / "memory/repair.md").read_text() == "true\n"
    assert ward.client.status().healthy


def test_only_the_change_that_was_shown_is_adopted(page, ward):
    damaged(page, ward, "memory/adopt.md", "mine\n")
    (ward.vault / "memory/adopt.md").write_text("swapped\n")
    ward.shell("echo stir >> memory/old.md")
    expect(page.locator("#changed")).to_be_visible()
    press(page, "Adopt the change below")
    expect(page.get_by_role("status")).to_contain_text("has changed again")
    assert ward.read("memory/adopt.md") == "true\n"
    follow(page, at(ward, "thread", path="memory/adopt.md"))
    press(page, "Adopt the change below")
    assert ward.read("memory/adopt.md") == "swapped\n"


def test_opening_a_thread_checks_the_strands_that_no_watcher_sees(page, ward):
    with closing(sqlite3.connect(ward.record.state / "store.db")) as db, db:
        db.execute("UPDATE versions SET hash = x'00' WHERE path = ?", [b"memory/history.md"])
    ward.is_damaged = True
    follow(page, at(ward, "thread", path="memory/history.md"))
    expect(page.locator("#strands li", has_text="fails")).to_contain_text("ManifestEntry")
    press(page, "Repair")
    assert ward.surface("memory/history.md").tension == "Holds"


def test_a_snapped_file_is_rewoven(page, ward):
    damaged(page, ward, "memory/reweave.md", None)
    expect(page.locator("#strands")).to_contain_text("It is gone from the vault")
    page.get_by_role("textbox").fill("a slip of mine")
    press(page, "Reweave")
    assert ward.shell("echo more >> memory/reweave.md").returncode == 0
    assert ward.read("memory/reweave.md") == "true\nmore\n"
