"""Chromium at a phone's size, with a virtual authenticator that verifies its user."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.cockpit.browsers import launching
from tests.cockpit.remote.proxies import PIN
from tests.wards import PATIENCE

_AUTHENTICATOR = {"protocol": "ctap2", "transport": "internal", "hasResidentKey": True}
_AUTHENTICATOR |= {"hasUserVerification": True, "isUserVerified": True}


class Phone:
    def __init__(self, browser):
        size = {"width": 390, "height": 844}
        self.page = browser.new_page(viewport=size, has_touch=True, is_mobile=True)
        self.faults, self.touches = [], 0
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on(
            "console", lambda said: "Policy" in said.text and self.faults.append(said.text)
        )
        self._tools = self.page.context.new_cdp_session(self.page)
        self._tools.send("WebAuthn.enable")
        self._which = self._tools.send(
            "WebAuthn.addVirtualAuthenticator", {"options": _AUTHENTICATOR}
        )
        self._tools.on("WebAuthn.credentialAsserted", self._count)

    def _count(self, _):
        self.touches += 1

    def knows_its_user(self, does):
        self._tools.send("WebAuthn.setUserVerified", self._which | {"isUserVerified": does})

    def tap(self, name):
        self.page.get_by_role("button", name=name, exact=True).tap()

    def sees(self, text):
        expect(self.page.locator("body")).to_contain_text(text, use_inner_text=True)

    def enrol(self, link, command, button="Make a passkey"):
        """Follows the link of a `key add --passkey`. Returns all that the command then printed."""
        self.page.goto(link)
        self.tap(button)
        self.sees("The passkey is added.")
        printed = "".join(command.communicate(timeout=PATIENCE))
        assert command.returncode == 0, printed
        assert f"the code {self.page.locator('#code').text_content()}." in printed
        return printed


@contextmanager
def trusting_chromium(program=None):
    """It takes the certificate of `proxies`, as WebAuthn does not work past a warning."""
    options = launching()
    options["args"] = [*options["args"], f"--ignore-certificate-errors-spki-list={PIN}"]
    expect.set_options(timeout=PATIENCE * 1000 // 2)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            **options | ({"executable_path": program} if program else {})
        )
        try:
            yield browser
        finally:
            browser.close()
