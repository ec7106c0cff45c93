"""A real `wardfs cockpit`, and a real Chromium to look at it."""

import http.client
import re
import shutil
import subprocess
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.wards import PATIENCE

_FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
)


def launching():
    return {"executable_path": shutil.which("chromium"), "args": _FLAGS}


@contextmanager
def chromium():
    """Playwright keeps an asyncio loop on this thread until it stops, so do not keep it long."""
    expect.set_options(timeout=PATIENCE * 1000 // 2)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(**launching())
        try:
            yield browser
        finally:
            browser.close()


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


class Cockpit:
    def __init__(self, process):
        self.process = process
        self.link = process.stdout.readline().strip()
        assert self.link.startswith("http://127.0.0.1:"), process.stderr.read()
        self.host = urlsplit(self.link).netloc
        self.address = f"http://{self.host}"
        self._secret = None

    def let_in(self, page):
        page.goto(self.link)
        page.locator("body[data-ready]").wait_for()
        self.next_link()

    def next_link(self):
        self.link = self.process.stdout.readline().strip()

    def request(self, path, method="GET", body=None, **headers):
        link = http.client.HTTPConnection(self.host, timeout=PATIENCE)
        try:
            link.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
            answer = link.getresponse()
            return Answer(answer.status, answer.headers, answer.read().decode())
        finally:
            link.close()

    @property
    def secret(self):
        if self._secret is None:
            first = self.request(self.link.removeprefix(self.address))
            self._secret = re.search('name="secret" content="([^.]*)', first.text)[1]
            self.next_link()
        return self._secret

    def get(self, path, **headers):
        """As its page would ask."""
        return self.request(path, authorization=f"Bearer {self.secret}", **headers)

    def post(self, path, **fields):
        headers = {"authorization": f"Bearer {self.secret}", "origin": self.address}
        return self.request(path, "POST", urlencode(fields), **headers)


@contextmanager
def cockpit_of(user, *options, env=None):
    """On the way out it must stop when told to, and must have logged no failure."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = ["wardfs", "cockpit", *(options or ["--no-open"])]
    env = user.env | (env or {})
    with subprocess.Popen(command, cwd=user.cwd, env=env, text=True, **pipes) as process:
        try:
            yield Cockpit(process)
        finally:
            process.terminate()
            logged = process.communicate(timeout=PATIENCE)[1]
            assert "Traceback" not in logged, logged
    assert process.returncode == 0, logged


def at(ward, page="", /, **values):
    return f"/w/{ward.record.id}/{page}?{urlencode(values, doseq=True, errors='surrogateescape')}"


def follow(page, address):
    """As a link of the page would, which is quicker than loading it all again."""
    page.evaluate(
        """address => {
            const link = document.body.appendChild(document.createElement("a"));
            link.setAttribute("href", address);
            link.click();
            link.remove();
        }""",
        address,
    )
    settled(page)


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()
    settled(page)


def settled(page):
    page.locator("body:not([aria-busy=true])").wait_for()
