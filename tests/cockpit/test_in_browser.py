"""What only a browser shows: layout, clicks, the keyboard, live pages, and typed text."""

import os

import pytest
from playwright.sync_api import expect

from tests.cockpit.browsers import at, follow, press, settled
from tests.wards import SAMPLE, eventually, note
from wardfs.client import health

MARKUP = "\"'><img src=x onerror=alert(1) class=evil>{{7*7}}"
NAME = f"memory/{MARKUP}&path=x#.md"
TEXT = f"</textarea></td><script class=evil>alert(1)</script>{MARKUP}\n"
LONG = f"skills/{'long' * 40}/SKILL.md"
ODD = os.fsdecode(b"memory/caf\xe9\n\xe2\x80\xae.md")
FILES = {
    **SAMPLE,
    NAME: note("evil"),
    ODD: "odd\n",
    LONG: "x" * 500 + "\n",
    **{f"skills/s{n}/SKILL.md": "s\n" for n in range(1, 61)},
    "memory/2026-03-02.md": note("journal"),
}
PHONE = {"width": 360, "height": 700}


def held(ward, path, text):
    assert ward.run("tee", path, input=text).returncode
    return ward.proposals(path)[-1]


def bottom(element):
    box = element.bounding_box()
    return box["y"] + box["height"]


@pytest.fixture(scope="module")
def every_view(ward):
    """With markup in a file's name, its text, a program's name and a reason."""
    (ward.base / "<b class=evil>").symlink_to("/usr/bin/tee")
    ward.run(ward.base / "<b class=evil>", "-a", NAME, input=TEXT)
    ward.run(ward.base / "<b class=evil>", NAME, input=f"{MARKUP}\n{TEXT}")
    ward.run("tee", LONG, input="y" * 500)
    evil, long = ward.proposals()
    ward.client.snap(LONG, reason=MARKUP)
    yield [
        at(ward, "files", folder="memory"),
        at(ward, "search", q=MARKUP),
        at(ward, "proposals"),
        *(at(ward, "proposal", id=evil.id, view=view) for view in ("proposed", "merge", "edit")),
        *(at(ward, name, path=NAME) for name in ("text", "edit", "file", "thread", "ledger")),
        at(ward, "undo", path=NAME, version=2),
        at(ward, "review", id=evil.id),
        at(ward, "compare", path=NAME, to=2),
        at(ward, "restore", path=NAME, version=1),
        at(ward, "file", path=f"no {MARKUP}"),
        at(ward, "ledger"),
        at(ward),
        at(ward, "proposal", id=long.id),
        at(ward, "thread", path=LONG),
        at(ward, "mend"),
        "/wards",
    ]
    ward.client.reweave(LONG, reason="done")


def test_markup_stays_text_and_every_view_fits_a_phone(page, every_view):
    page.set_viewport_size(PHONE)
    too_wide = """() => [...document.querySelectorAll("html, main .card")]
        .filter(each => each.scrollWidth > each.clientWidth).map(each => each.className)"""
    for address in every_view:
        follow(page, address)
        assert page.locator(".evil, main img, main script").count() == 0, address
        assert address in every_view[-4:] or MARKUP in page.locator("main").inner_text()
        assert page.evaluate(too_wide) == [], address
    follow(page, every_view[5])
    expect(page.locator("#text")).to_have_value(f"{note('evil')}{MARKUP}\n{TEXT}")


def test_the_content_policy_would_stop_a_script_that_slipped_through(page):
    page.evaluate("""document.body.insertAdjacentHTML(
        "beforeend", "<img hidden src='/static/none' onerror='window.ran = true'>")""")
    while not page.faults:
        page.wait_for_timeout(50)
    assert "inline event handler" in page.faults.pop()
    assert page.evaluate("window.ran") is None


def test_a_name_that_is_not_text_is_spelled_out_and_still_opens(page, ward):
    follow(page, at(ward, "files", folder="memory"))
    page.get_by_role("link", name=r"caf\xe9\n\u202e.md").first.click()
    expect(page.locator("h1")).to_have_text(r"memory/caf\xe9\n\u202e.md")
    page.reload()
    page.locator(".line").click()
    press(page, "Remove 1")
    assert ward.read(ODD) == ""


def test_the_ledger_is_searched_by_keyboard_and_is_live(page, ward):
    follow(page, at(ward, "ledger"))
    page.keyboard.type("/soul REFUSED\n")
    expect(page.locator("#events")).to_contain_text("No event matches")
    expect(page.locator("#chain")).to_contain_text("the chain verifies")
    ward.shell("echo x >> SOUL.md; echo x >> MEMORY.md")
    expect(page.locator("#events tbody tr")).to_contain_text(["it is protected"])
    expect(page.locator("#events tbody tr")).to_have_count(1)
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("")


def test_dark_and_light_follow_the_system(page):
    def ground(scheme):
        page.emulate_media(color_scheme=scheme)
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    assert (ground("dark"), ground("light")) == ("rgb(16, 13, 26)", "rgb(247, 246, 251)")


def test_back_returns_to_the_ledgers_filter_and_place(page, ward):
    page.set_viewport_size(PHONE)
    follow(page, at(ward, "ledger"))
    press(page, "By you", "link")
    page.get_by_role("searchbox").fill("skills")
    page.keyboard.press("Enter")
    link = page.get_by_role("link", name="skills/s30/SKILL.md")
    settled(page)
    link.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    link.click()
    expect(page.locator("h1")).to_have_text("skills/s30/SKILL.md")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("skills")
    settled(page)
    expect(page.locator(".chips [aria-current]")).to_have_text("By you")
    assert page.evaluate("scrollY") == place > 1000


def test_sixty_proposals_are_read_and_approved_in_four_clicks(page, ward):
    for proposal in ward.client.proposals():
        ward.client.reject(proposal)
    follow(page, at(ward))
    page.evaluate("window.clicks = 0; addEventListener('click', e => clicks += e.isTrusted)")
    ward.shell("for n in $(seq 60); do echo more $n >> skills/s$n/SKILL.md; done")
    expect(page.locator("#hero")).to_contain_text("60 proposals wait")  # with no reload
    press(page, "Proposals 60", "link")
    page.get_by_role("checkbox", name="Tick all 60").click()
    press(page, "Review 60")
    assert page.locator("td.t.new").all_inner_texts() == [f"more {n}" for n in range(1, 61)]
    press(page, "Approve 60")
    expect(page.get_by_role("status")).to_have_text("Approved 60 proposals.")
    assert page.evaluate("clicks") == 4
    assert [ward.read(f"skills/s{n}/SKILL.md") for n in (1, 60)] == ["s\nmore 1\n", "s\nmore 60\n"]
    assert ward.client.proposals() == []


def test_on_a_phone_approve_follows_the_diff_and_its_answer_covers_nothing(page, ward):
    page.set_viewport_size(PHONE)
    other = held(ward, "skills/s2/SKILL.md", "other\n")
    proposal = held(ward, "AGENTS.md", note("agents").replace("b ", "z "))
    follow(page, at(ward, "proposal", id=proposal.id))
    expect(page.locator("ins").first).to_have_text("agents0z")
    approve = page.get_by_role("button", name="Approve")
    assert approve.bounding_box()["y"] > bottom(page.locator(".diff")) > PHONE["height"]
    approve.click()
    expect(page.get_by_role("status")).to_have_text(f"Approved proposal {proposal.id}.")
    assert 0 < bottom(page.locator("#message")) <= page.locator(".top").bounding_box()["y"]
    approve.dispatch_event("click", {"detail": 2})  # the second half of a double click
    settled(page)
    page.get_by_role("textbox").fill("too bold")
    for key in ("Enter", "Tab", "Enter"):  # Enter in the reason decides nothing
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_contain_text("Rejected")
    closed = ward.client.proposal(other.id)
    assert (closed.state, closed.note) == ("rejected", "too bold")


def test_a_ticked_file_cannot_be_approved_along_with_the_rest(page, ward):
    ward.shell("mkdir skills/new; echo a > skills/new/SKILL.md; echo b > skills/new/run.sh")
    follow(page, at(ward, "proposal", id=ward.client.proposal("skills/new/run.sh").id))
    page.get_by_role("checkbox", name="Leave out skills/new/run.sh").click()
    expect(page.get_by_role("button", name="Approve")).to_be_hidden()
    press(page, "Leave out 1")
    press(page, "Approve")
    assert os.listdir(ward.dir / "skills/new") == ["SKILL.md"]


def test_a_veto_window_counts_down(page, ward):
    follow(page, at(ward, "proposal", id=held(ward, "memory/2026-03-02.md", "gone\n").id))
    clock = page.locator("#veto time")
    first = clock.inner_text()
    assert "0:00:30" < first <= "0:01:00"
    expect(clock).not_to_have_text(first)
    assert clock.inner_text() < first
    press(page, "Reject")


def test_a_second_change_in_the_vault_is_told_of_but_not_swapped_in(page, ward):
    (ward.vault / "IDENTITY.md").write_text("mine\n")
    eventually(lambda: not ward.client.status().healthy)
    follow(page, at(ward, "thread", path="IDENTITY.md"))
    before = health.summary(ward.record).mark
    (ward.vault / "IDENTITY.md").write_text("swapped\n")
    assert health.summary(ward.record).mark != before
    expect(page.locator("#changed")).to_be_visible()
    expect(page.locator("td.t.new")).to_have_text("mine")
    press(page, "Put it back as it was")


def test_typed_text_and_its_reason_outlive_tabs_a_rewrite_and_the_daemon(page, ward):
    path, text = "memory/today.md", note("today")
    follow(page, at(ward, "proposal", id=held(ward, path, "Good.\nBad.\n").id, view="edit"))
    box, reason = page.locator("#text"), page.locator("[name=reason]")
    box.fill(f"{text}Good.\n")
    reason.fill("one line was wrong")
    press(page, "As proposed", "link")
    expect(reason).to_have_value("one line was wrong")
    press(page, "Edit", "link")
    ward.kill()
    expect(page.locator("#away")).to_be_visible()
    expect(box).to_have_value(f"{text}Good.\n")
    press(page, "Today", "link")
    expect(page.locator("main")).to_contain_text("has lost its daemon. Run wardfs")
    page.go_back()
    ward.mount()
    expect(box).to_have_value(f"{text}Good.\n")
    ward.client.put(path, f"First.\n{text}".encode())
    press(page, "Approve my text")
    expect(page.get_by_role("status")).to_contain_text("has changed since it was shown")
    press(page, "Look again", "link")
    expect(page.locator("#carried")).to_be_visible()
    press(page, "Approve my text")
    assert ward.read(path) == f"First.\n{text}Good.\n"
    assert ward.client.log(limit=1)[0].reason == "one line was wrong"


def test_typed_text_outlives_its_proposal(page, ward):
    proposal = held(ward, "skills/s3/SKILL.md", "new\n")
    follow(page, at(ward, "proposal", id=proposal.id, view="edit"))
    page.locator("#text").fill("an hour's work")
    ward.client.reject(proposal)
    press(page, "Look again", "link")
    expect(page.locator(".head .state")).to_have_text("rejected")
    expect(page.get_by_role("textbox", name="What you typed")).to_have_value("an hour's work")
