"""From an alert to a signed decision, on a phone, through a real TLS proxy."""

import re
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.cockpit.remote.phones import Phone, trusting_chromium
from tests.cockpit.remote.proxies import NAME, adding, adding_to, caddy, free_port, keyless_cockpit
from tests.daemon.alerts.inboxes import Inbox
from tests.wards import SAMPLE, eventually, populate

FILES = SAMPLE


@pytest.fixture(scope="module")
def browser(need):
    need("chromium", "caddy")
    with trusting_chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def site(ward, tmp_path_factory):
    """Its address, and what starts its cockpit anew."""
    url, port = f"https://{NAME}:{free_port()}", free_port()
    with ExitStack() as running, caddy(tmp_path_factory.mktemp("caddy"), url, f"127.0.0.1:{port}"):

        def restart():
            running.close()
            running.enter_context(keyless_cockpit(ward, url, port))

        restart()
        yield SimpleNamespace(url=url, restart=restart)


@pytest.fixture(scope="module")
def enrolled(browser, site, ward):
    made = Phone(browser)
    with adding_to(ward, "Ida's", "phone") as (link, command):
        assert f"can now sign in at {site.url}" in made.enrol(link, command)
    return made


@pytest.fixture
def phone(enrolled):
    enrolled.touches = 0
    yield enrolled
    assert not enrolled.faults


def held(ward, path):
    assert ward.shell(f"/bin/echo more >> {path}").returncode
    return ward.client.proposal(path)


def opened(phone, site, ward, page):
    phone.page.goto(f"{site.url}/w/{ward.record.id}/{page}")
    phone.page.locator("body[data-ready] #page:not([data-locked])").wait_for()
    phone.touches = 0


def becomes(ward, proposal, state):
    eventually(lambda: ward.client.proposal(proposal.id).state == state, 30)


def test_from_the_alert_to_a_signed_approval_is_two_taps(phone, browser, site, ward):
    with Inbox() as inbox:
        ward.wardfs("alerts", "add", "phone", input=inbox.url())
        proposal = held(ward, "AGENTS.md")
        ward.unmount()  # which tells at once what would wait for a lull
        ward.mount()
        told = eventually(lambda: [m for m in inbox.messages if "was held" in m["message"]], 40)
        ward.wardfs("alerts", "remove", "phone")
    (link,) = re.findall(r"^https://\S+$", told[0]["message"], re.MULTILINE)
    assert link == f"{site.url}/w/{ward.record.id}/proposal?id={proposal.id}"

    stranger = Phone(browser)
    stranger.page.goto(link)
    stranger.sees("Your passkey did not answer")
    assert "AGENTS" not in stranger.page.content()
    stranger.page.close()

    phone.page.goto(link)
    phone.tap("Approve")
    phone.sees(f"Approved proposal {proposal.id}")
    assert phone.touches == 2  # to sign in, and to approve
    assert ward.read("AGENTS.md").endswith("more\n")
    (key,) = (each for each in ward.json("key", "list") if each["passkey_at"])
    proof = ward.client.log("AGENTS.md")[-1].detail["authorization"]
    assert (key["comment"], key["fingerprint"]) == ("Ida's phone", proof["key"])
    assert phone.page.context.cookies() == []
    ward.unmount()
    assert ward.json("verify")["ok"]
    ward.mount()


def test_with_no_verified_user_nothing_is_decided_and_the_next_tap_works(phone, site, ward):
    proposal = held(ward, "AGENTS.md")
    opened(phone, site, ward, f"proposal?id={proposal.id}")
    phone.knows_its_user(False)
    phone.tap("Reject")
    phone.sees("Nothing was changed. Your passkey did not answer")
    assert ward.client.proposal(proposal.id).state == "pending"
    phone.knows_its_user(True)
    phone.tap("Reject")
    becomes(ward, proposal, "rejected")


def test_one_touch_approves_a_whole_selection(phone, site, ward):
    waiting = [held(ward, path) for path in ("AGENTS.md", "skills/search/SKILL.md")]
    opened(phone, site, ward, "review?" + "&".join(f"id={each.id}" for each in waiting))
    phone.page.get_by_role("button", name=re.compile("^Approve")).first.tap()
    for each in waiting:
        becomes(ward, each, "approved")
    phone.sees("Approved")
    assert phone.touches == 1


def test_after_a_restart_of_the_cockpit_the_page_keeps_its_place(phone, site, ward):
    proposal = held(ward, "AGENTS.md")
    opened(phone, site, ward, f"proposal?id={proposal.id}")
    site.restart()
    phone.sees("You are signed out.")
    assert phone.touches == 0  # a prompt that nobody asked for would teach them to touch blindly
    phone.tap("Approve")
    becomes(ward, proposal, "approved")
    expect(phone.page.locator("#stopped")).to_be_hidden()


def test_a_passkey_sees_only_its_own_wards_and_can_be_added_to_another(phone, site, ward):
    populate(other := ward.base / "second", {"SOUL.md": "# Another\n"})
    ward.wardfs("protect", other)
    try:
        name = ward.json("-C", other, "log")[0]["detail"]["ward"]
        phone.page.goto(f"{site.url}/w/{name}/")
        phone.sees("does not trust the passkey")
        assert ("second" in phone.page.content(), phone.touches) == (False, 1)  # it asked anew
        command = ["wardfs", "-C", other, "key", "add", "--passkey"]
        with adding(command, env=ward.env) as (link, process):
            phone.enrol(link, process, "Use the one I have")
        phone.page.goto(link.replace("/passkey#", "/passkey?#"))
        phone.sees("That link has been used")
        phone.page.goto(f"{site.url}/w/{name}/")
        phone.sees("second")
    finally:
        ward.wardfs("-C", other, "unprotect")


def test_a_removed_passkey_is_signed_out_and_cannot_return(phone, site, ward):
    opened(phone, site, ward, "")
    ward.wardfs("key", "remove", "Ida's phone")
    phone.sees("You are signed out.")
    phone.page.reload()
    phone.sees("No ward that is up trusts that passkey.")
