"""Only the principal's own page is answered, and its secret is left nowhere."""

import json
import os
import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.cli.terminal import at_terminal
from tests.cockpit.browsers import at, cockpit_of, launching
from tests.wards import SAMPLE, eventually

FILES = SAMPLE


@pytest.fixture(scope="module")
def approval(ward):
    ward.shell("echo more >> AGENTS.md")
    (proposal,) = ward.proposals()
    yield at(ward, "approve", id=proposal.id, digest=proposal.digest)
    assert ward.proposals() == [proposal]


def test_it_listens_on_loopback_only(cockpit):
    port = f":{int(cockpit.host.partition(':')[2]):04X}"
    rows = (x.split() for t in Path("/proc/net").glob("tcp*") for x in t.read_text().splitlines())
    assert [r[1] for r in rows if r[1].endswith(port) and r[3] == "0A"] == [f"0100007F{port}"]


def test_without_the_secret_nothing_is_told_or_done(cockpit, ward, approval):
    for guess in ({}, {"authorization": "Bearer "}, {"authorization": "Bearer \xe9"}):
        for answer in (
            cockpit.request("/", **guess),
            cockpit.request("/?key=", **guess),
            cockpit.request(at(ward, key="\udcff"), x_wants="mark", **guess),
            cockpit.request(approval, "POST", origin=cockpit.address, **guess),
        ):
            assert answer.status == 401
            assert not re.search(f'AGENTS|{ward.record.id}|name="secret"', answer.text)


def test_a_link_works_once_and_a_prefetch_does_not_spend_it(cockpit):
    link = cockpit.link.removeprefix(cockpit.address)
    assert cockpit.request(link, sec_purpose="prefetch").status == 401
    first, second = cockpit.request(link), cockpit.request(link)
    cockpit.next_link()
    assert (first.status, second.status) == (200, 401)
    assert "What changed" in first.text
    assert "set-cookie" not in first.headers


def test_another_host_or_origin_is_refused_even_with_the_secret(cockpit, approval):
    signed = {"authorization": f"Bearer {cockpit.secret}"}
    assert cockpit.get("/").status == 200
    assert cockpit.get("/", host=cockpit.host.replace("127.0.0.1", "example.org")).status == 403
    assert cockpit.request(approval, "POST", **signed).status == 403
    for origin in ("null", "http://127.0.0.1:1", f"{cockpit.address}.example.org"):
        assert cockpit.get("/", origin=origin).status == 403
        assert cockpit.request(approval, "POST", origin=origin, **signed).status == 403


def test_only_a_post_with_the_right_hash_approves(cockpit, approval):
    assert cockpit.get(approval).status == 400
    refused = cockpit.post(approval + "0")
    assert refused.status == 409
    assert "has changed since it was shown" in json.loads(refused.text)["said"]


def test_every_answer_has_the_content_policy_and_is_not_stored(cockpit):
    for answer in (
        *(cockpit.get("/"), cockpit.get("/w/none/"), cockpit.request("/")),
        *(cockpit.request("/static/cockpit.js"), cockpit.request("/static/../access.py")),
    ):
        assert answer.headers["content-security-policy"].startswith("default-src 'none';")
        assert answer.headers["cache-control"] == "no-store"
    assert answer.status == 404


def test_reloads_and_tabs_work_with_no_secret_in_any_file(browser, cockpit, ward, tmp_path):
    secret, spent = cockpit.secret, cockpit.link.partition("key=")[2]
    profile = browser.browser_type.launch_persistent_context(tmp_path, **launching())
    page = profile.new_page()
    page.goto(cockpit.address)
    page.get_by_role("textbox").fill(f" {cockpit.link} ")
    page.keyboard.press("Enter")
    page.locator("body[data-ready] #hero").wait_for()
    cockpit.next_link()
    page.get_by_role("link", name="Proposals").click()
    expect(page.locator("h1")).to_have_text("Proposals")
    page.reload()
    expect(page.locator("h1")).to_have_text("Proposals")
    second = profile.new_page()
    second.goto(page.url)
    expect(second.locator("h1")).to_have_text("Proposals")
    assert profile.cookies() == []
    profile.close()
    files = [*tmp_path.rglob("*"), *ward.home.rglob("*")]
    stored = b"".join(each.read_bytes() for each in files if each.is_file())
    assert spent.encode() in stored  # in the browser's history, which is why it works once
    for live in (secret, cockpit.link.partition("key=")[2]):
        assert not any(live.encode(coding) in stored for coding in ("utf-8", "utf-16-le"))


class Impostor(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked += 1
        self.send_response(200)
        self.send_header("x-proof", self.headers["authorization"].removeprefix("Bearer "))
        self.end_headers()
        self.wfile.write(b'<div id="page"><h1>Paste your link here</h1></div>')


def test_a_tab_that_is_left_open_says_so_and_takes_nothing_from_the_ports_next_owner(browser, ward):
    page = browser.new_page()
    with cockpit_of(ward) as cockpit:
        cockpit.let_in(page)
    with HTTPServer(("127.0.0.1", urlsplit(cockpit.address).port), Impostor) as impostor:
        impostor.asked = 0
        while impostor.asked < 3:
            impostor.handle_request()
    expect(page.locator("#stopped")).to_be_visible()
    expect(page.locator("h1")).to_contain_text("familiar is all right")
    page.close()


def test_the_browser_gets_no_secret_and_with_no_key_one_can_only_look(ward, approval, tmp_path):
    (browser := tmp_path / "browser").write_text('#!/bin/sh\necho "$@" > "$0.args"\n')
    browser.chmod(0o755)
    env = {"BROWSER": str(browser), "WARDFS_KEY": str(tmp_path / "none")}
    with cockpit_of(ward, "--port", "0", env=env) as cockpit:
        given = tmp_path / "browser.args"
        assert eventually(lambda: given.exists() and given.read_text()) == f"{cockpit.address}\n"
        assert 'class="actions" disabled' in cockpit.get(at(ward, "proposal", id=1)).text
        assert "You can only look" in cockpit.post(approval).text


def test_a_port_that_is_taken_is_named(cockpit, ward):
    done = ward.wardfs("cockpit", "--port", cockpit.host.partition(":")[2], expect=2)
    assert "address already in use. Name another with --port" in done.stderr


SIGNS = """
import json, re, subprocess, sys, urllib.request as web
cockpit = subprocess.Popen(["wardfs", "cockpit", "--no-open", "--json"], stdout=subprocess.PIPE)
try:
    link = json.loads(cockpit.stdout.readline())["url"]
    ask, address = web.build_opener(web.ProxyHandler({})).open, link.partition("/?")[0]
    secret = re.search('"secret" content="([^.]*)', ask(link).read().decode())[1]
    headers = {"authorization": f"Bearer {secret}", "origin": address}
    print(ask(web.Request(address + sys.argv[1], b"", headers)).read().decode())
finally:
    cockpit.terminate()
    cockpit.wait()
"""


def test_a_passphrase_is_asked_for_once_in_the_terminal(need, ward, approval):
    need("ssh-keygen")
    key = ward.base / "locked"
    key.write_bytes((ward.home / "principal_ed25519").read_bytes())
    os.chmod(key, 0o600)
    assert ward.run("ssh-keygen", "-p", "-a", "1", "-N", "sesame", "-f", key).returncode == 0
    ward.shell("echo more >> skills/search/SKILL.md")
    proposal = ward.client.proposal("skills/search/SKILL.md")
    command = ("env", f"WARDFS_KEY={key}", sys.executable, "-c", SIGNS)
    reject = at(ward, "reject", id=proposal.id)
    status, printed = at_terminal(ward, *command, reject, answers=[("Passphrase", "sesame\n")])
    assert (status, printed.count("Passphrase")) == (0, 1), printed
    assert ward.client.proposal(proposal.id).state == "rejected"
