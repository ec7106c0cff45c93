"""The pages in Chromium: hostile text, narrow screens, the keyboard, and a daemon that dies."""

import os

import pytest
from playwright.sync_api import expect

from tests.cockpit.browsers import at, follow, press, settled
from tests.wards import SAMPLE, note, populate

MARKUP = "\"'><img src=x onerror=alert(1) class=evil>{{7*7}}"
NAME = f"memory/{MARKUP}&path=x#.md"
TEXT = f"</textarea></td><script class=evil>alert(1)</script>{MARKUP}\n"
LONG = f"skills/{'long' * 40}/SKILL.md"
ODD = os.fsdecode(b"memory/caf\xe9\n\xe2\x80\xae.md")
FILES = {**SAMPLE, NAME: note("evil"), ODD: "odd\n", LONG: "x" * 500 + "\n"}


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
        at(ward, folder="memory"),
        at(ward, q=MARKUP),
        at(ward, "proposals"),
        *(at(ward, "proposal", id=evil.id, view=view) for view in ("proposed", "merge", "edit")),
        *(at(ward, name, path=NAME) for name in ("file", "thread", "ledger")),
        at(ward, "compare", path=NAME, to=2),
        at(ward, "restore", path=NAME, version=1),
        at(ward, "file", path=f"no {MARKUP}"),
        at(ward, "ledger"),
        at(ward),
        at(ward, "proposal", id=long.id),
        at(ward, "thread", path=LONG),
    ]
    ward.client.reweave(LONG, reason="done")


def test_markup_stays_text_and_every_view_fits_a_phone(page, every_view):
    page.set_viewport_size({"width": 360, "height": 700})
    too_wide = """() => [...document.querySelectorAll("html, main .card")]
        .filter(each => each.scrollWidth > each.clientWidth).map(each => each.className)"""
    for address in every_view:
        follow(page, address)
        assert page.locator(".evil, main img, main script").count() == 0, address
        assert address in every_view[-2:] or MARKUP in page.locator("main").inner_text()
        assert page.evaluate(too_wide) == [], address
    follow(page, every_view[5])
    expect(page.locator("textarea")).to_have_value(f"{MARKUP}\n{TEXT}")


def test_the_content_policy_would_stop_a_script_that_slipped_through(page):
    page.evaluate("""document.body.insertAdjacentHTML(
        "beforeend", "<img hidden src='/static/none' onerror='window.ran = true'>")""")
    while not page.faults:
        page.wait_for_timeout(50)
    assert "inline event handler" in page.faults.pop()
    assert page.evaluate("window.ran") is None


def test_a_name_that_is_not_text_is_spelled_out_and_still_opens(page, ward):
    follow(page, at(ward, folder="memory"))
    page.get_by_role("link", name=r"caf\xe9\n\u202e.md").first.click()
    expect(page.locator("h1")).to_have_text(r"memory/caf\xe9\n\u202e.md")
    page.reload()
    press(page, "Changes in version 1", "link")
    expect(page.locator("td.t.new")).to_have_text("odd")


def test_the_ledger_is_searched_by_keyboard_and_is_live(page, ward):
    follow(page, at(ward, "ledger"))
    page.keyboard.type("/soul REFUSED\n")
    expect(page.locator("#events")).to_contain_text("No event matches")
    expect(page.locator("#chain")).to_contain_text("The chain verifies")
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


def test_when_the_daemon_dies_the_page_says_so_and_recovers(page, ward):
    follow(page, at(ward, "file", path="MEMORY.md"))
    ward.kill()
    expect(page.locator("main")).to_contain_text("has lost its daemon. Run wardfs")
    ward.wardfs("mount", ward.dir, cwd=ward.base)
    ward.pid = ward.record.listener()
    expect(page.locator("h1")).to_have_text("MEMORY.md")


def test_a_new_ward_appears_in_the_switcher_with_what_waits_there(page, ward):
    populate(other := ward.base / "robin", {"AGENTS.md": "rules\n"})
    ward.wardfs("protect", other, "--no-autostart")
    ward.shell("echo more >> AGENTS.md", cwd=other)
    expect(page.locator("summary")).to_contain_text("1 other needs you")
    page.locator("summary").press("Enter")
    page.get_by_role("link", name="1 waiting").filter(has_text="robin").press("Enter")
    settled(page)
    expect(page.locator("h1")).to_have_text("robin is all right, but needs you")
