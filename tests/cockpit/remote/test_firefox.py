"""Both ways in, and an approval by each, in Firefox."""

import pytest

from tests.cockpit.browsers import at, cockpit_of
from tests.cockpit.remote.firefox import firefox
from tests.cockpit.remote.proxies import adding_to, proxied
from tests.cockpit.remote.test_phone import held
from tests.shared import lengthy
from tests.wards import PATIENCE, SAMPLE

pytestmark = lengthy

FILES = SAMPLE


@pytest.fixture(scope="module")
def browser(need, tmp_path_factory):
    need("firefox-esr", "caddy")
    with firefox(tmp_path_factory.mktemp("firefox")) as running:
        yield running


def test_the_link_lets_it_in_for_as_long_as_it_runs(browser, ward):
    proposal = held(ward, "AGENTS.md")
    with cockpit_of(ward) as cockpit:
        browser.go(cockpit.link)
        browser.sees("AGENTS.md")
        browser.go("about:blank")
        browser.go(cockpit.address + at(ward, "proposal", id=proposal.id))
        browser.press("Approve")
        browser.sees(f"Approved proposal {proposal.id}")


def test_a_passkey_is_added_signs_in_and_approves(browser, ward, tmp_path):
    options = dict.fromkeys(("hasResidentKey", "hasUserVerification", "isUserVerified"), True)
    options |= {"protocol": "ctap2", "transport": "internal", "isUserConsenting": True}
    browser.call("WebAuthn:AddVirtualAuthenticator", **options)
    proposal = held(ward, "AGENTS.md")
    with proxied(ward, tmp_path) as site:
        with adding_to(ward) as (link, command):
            browser.go(link)
            browser.press("Make a passkey")
            browser.sees("The passkey is added.")
            assert command.wait(PATIENCE) == 0
        browser.go(site.url + at(ward, "proposal", id=proposal.id))
        browser.press("Approve")
        browser.sees(f"Approved proposal {proposal.id}")
    assert "assertion" in ward.client.log("AGENTS.md")[-1].detail["authorization"]
