"""Leaving the cockpit's only tab locks nobody out, and a new link leads back to the same place."""

import base64

from playwright.sync_api import expect

from tests.cockpit.browsers import at
from tests.wards import SAMPLE

FILES = SAMPLE


def test_back_works_when_no_page_and_no_worker_of_the_cockpit_has_stayed_alive(
    browser, cockpit, ward
):
    page = browser.new_page()
    cockpit.let_in(page)
    page.goto(place := cockpit.address + at(ward, "file", path="SOUL.md"))
    page.goto("about:blank")
    tools = page.context.new_cdp_session(page)
    tools.send("ServiceWorker.enable")
    tools.send("ServiceWorker.stopAllWorkers")  # as the browser does after 30 idle seconds
    page.go_back()
    expect(page.locator("h1")).to_contain_text("SOUL.md")
    assert page.url == place
    page.close()


def test_after_the_browser_has_quit_a_new_link_leads_to_where_you_were(browser, cockpit, ward):
    page = browser.new_page()
    page.goto(place := cockpit.address + at(ward, "file", path="SOUL.md"))
    page.locator("body[data-ready]").wait_for()
    page.get_by_role("textbox").fill(cockpit.link)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("SOUL.md")
    cockpit.next_link()
    assert page.url == place
    page.close()


def test_only_the_kept_password_brings_the_secret_back_and_it_opens_no_page(cockpit):
    def basic(password):
        return "Basic " + base64.b64encode(f"tab:{password}".encode()).decode()

    kept = basic(cockpit.secret)
    assert cockpit.secret in cockpit.request("/return/", authorization=kept, x_page="/").text
    assert cockpit.request("/", authorization=kept).status == 401
    for headers in (
        {"authorization": kept},  # as when a browser is sent there
        *({"authorization": a, "x_page": "/"} for a in (basic(""), "Basic \xe9", "Basic /w==")),
        {"x_keep": "guess"},
    ):
        answer = cockpit.request("/return/", **headers)
        assert (answer.status, answer.text, answer.headers["www-authenticate"]) == (204, "", None)
