"""Debian's Firefox, driven by its own protocol, Marionette: Playwright needs a patched build."""

import json
import socket
import subprocess
from contextlib import contextmanager, suppress

from tests.wards import PATIENCE, eventually

_PREFERENCES = {
    "marionette.port": 0,
    "security.webauth.webauthn_enable_softtoken": True,
    "security.webauth.webauthn_enable_usbtoken": False,
    "security.webauthn.allow_with_certificate_override": True,
    # All that is not for loopback goes to a port of ours, at which nobody listens.
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.trr.mode": 5,
    "network.connectivity-service.enabled": False,
    "network.captive-portal-service.enabled": False,
}


class Firefox:
    def __init__(self, link, answers):
        self._link, self._answers = link, answers
        self._read()
        self.call("WebDriver:NewSession", acceptInsecureCerts=True)

    def _read(self):
        length = b"".join(iter(lambda: self._answers.read(1) or b":", b":"))
        return json.loads(self._answers.read(int(length)))

    def call(self, command, **values):
        said = json.dumps([0, 1, command, values]).encode()
        self._link.sendall(b"%d:%s" % (len(said), said))
        *_, error, result = self._read()
        assert error is None, error
        return result

    def go(self, url):
        self.call("WebDriver:Navigate", url=url)

    def text(self):
        script = "return document.body.innerText"
        return self.call("WebDriver:ExecuteScript", script=script, args=[])["value"]

    def sees(self, text):
        with suppress(AssertionError):
            eventually(lambda: text in self.text(), PATIENCE)
        assert text in self.text()

    def press(self, name):
        self.sees(name)
        path = f"//button[normalize-space()='{name}']"
        found = self.call("WebDriver:FindElement", using="xpath", value=path)["value"]
        self.call("WebDriver:ElementClick", id=next(iter(found.values())))


@contextmanager
def firefox(profile):
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        ports = {f"network.proxy.{kind}_port": nobody.getsockname()[1] for kind in ("http", "ssl")}
        lines = (
            f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in (_PREFERENCES | ports).items()
        )
        (profile / "user.js").write_text("".join(lines))
        command = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile]
        env = {"HOME": str(profile), "PATH": "/usr/bin"}
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        with subprocess.Popen(command, env=env, **quiet) as process:
            try:
                file = profile / "MarionetteActivePort"
                port = int(eventually(lambda: file.exists() and file.read_text(), 2 * PATIENCE))
                with (
                    socket.create_connection(("127.0.0.1", port), 2 * PATIENCE) as link,
                    link.makefile("rb") as answers,
                ):
                    yield Firefox(link, answers)
            finally:
                process.terminate()
