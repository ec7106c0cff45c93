"""What `cockpit --url` answers at its own port, and the commands around it."""

import base64
import http.client
import json
import os
import pty
import re
import subprocess

import pytest

from tests.cockpit.browsers import Answer, at
from tests.cockpit.remote.proxies import PIPES, adding_to, keyless_cockpit
from tests.daemon.socket.test_signed import key_of
from tests.passkeys import ORIGIN, PRESENT, SoftPasskey
from tests.wards import PATIENCE, SAMPLE, eventually
from wardfs import signing
from wardfs.client import BadInput, connection, invitation

FILES = SAMPLE


@pytest.fixture(scope="module")
def site(ward):
    with keyless_cockpit(ward, " HTTPS://Cockpit.Example:443/") as running:
        assert running.url == ORIGIN
        yield running


@pytest.fixture(scope="module")
def phone(ward):
    made = SoftPasskey()
    connection.exchange(ward.record, made.adding, key_of(ward), None)
    return made


def ask(site, path, body=None, **headers):
    """As the proxy would. With a body it is a POST."""
    sent = {"host": "cockpit.example", "origin": ORIGIN}
    sent |= {name.replace("_", "-"): value for name, value in headers.items()}
    link = http.client.HTTPConnection(site.host, timeout=PATIENCE)
    try:
        data = json.dumps(body) if isinstance(body, dict) else body
        link.request("GET" if body is None else "POST", path, data, sent)
        answer = link.getresponse()
        return Answer(answer.status, answer.headers, answer.read().decode())
    finally:
        link.close()


def touch(key, asked, **faults):
    signed = key.asserting(base64.b64decode(asked["challenge"]), **faults)
    raw = {"id": key.public.id, "signature": signed["signature"], **dict(signed["assertion"])}
    coded = {name: base64.b64encode(value).decode() for name, value in raw.items()}
    return coded | {"nonce": asked["nonce"], "challenge": asked["challenge"]}


def challenge(site):
    return json.loads(ask(site, "/passkey/challenge", {}).text)


@pytest.fixture(scope="module")
def bearer(site, phone):
    answer = ask(site, "/passkey/sign-in", touch(phone, challenge(site)))
    return "Bearer " + json.loads(answer.text)["secret"].partition(".")[0]


def test_a_stranger_learns_nothing_and_another_site_is_refused(site, ward, bearer):
    for path in ("/", "/wards", "/?key=", at(ward, "text", path="SOUL.md"), "/passkey/challenge"):
        answer = ask(site, path, authorization="Bearer guess")
        assert answer.status == 401
        assert not re.search(f'SOUL|Wren|{ward.record.id}|name="secret"', answer.text)
    assert ask(site, "/", authorization=bearer).status == 200
    assert ask(site, "/", authorization=bearer, host=site.host).status == 200  # as nginx sends
    assert ask(site, "/", authorization=bearer, host="other.example").status == 403
    assert ask(site, "/passkey/challenge", {}, origin=f"http://{site.host}").status == 403


def test_a_sign_in_works_once_for_a_trusted_passkey_that_verified_its_user(site, phone):
    honest = touch(phone, challenge(site))
    for body in (
        touch(SoftPasskey(), challenge(site)),
        touch(SoftPasskey(), challenge(site)) | {"id": honest["id"]},
        touch(phone, challenge(site), flags=PRESENT),
        touch(phone, challenge(site), origin="https://other.example"),
        honest | {"nonce": challenge(site)["nonce"]},
        honest | {"nonce": "none"},
    ):
        assert ask(site, "/passkey/sign-in", body).status == 403
    assert [ask(site, "/passkey/sign-in", honest).status for _ in "12"] == [200, 403]


def test_what_cannot_be_read_gets_a_message(site):
    for route in ("sign-in", "invitation", "register", "outcome"):
        for body in (b"", b"\xff", b"[" * 5000, b"{}", b'{"token": "\\ud800"}', b" " * 70_000):
            answer = ask(site, f"/passkey/{route}", body)
            assert (answer.status, bool(json.loads(answer.text)["said"])) == (400, True)


def test_a_session_decides_nothing_without_a_touch_for_that_very_action(site, ward, phone, bearer):
    ward.shell("/bin/echo more >> AGENTS.md")
    (proposal,) = ward.proposals()
    approve, reject = (
        at(ward, op, id=proposal.id, digest=proposal.digest) for op in ("approve", "reject")
    )
    first = ask(site, reject, b"", authorization=bearer)
    asked = json.loads(first.headers["x-sign"])
    signed = touch(phone, asked)
    for path, given in (
        (approve, json.dumps(signed)),
        (reject, json.dumps(touch(phone, asked, flags=PRESENT))),
        (reject, json.dumps(touch(phone, challenge(site)) | {"nonce": asked["nonce"]})),
        (reject, "{"),
    ):
        assert ask(site, path, b"", authorization=bearer, x_signed=given).status == 409
    assert (first.status, ward.proposals()) == (409, [proposal])
    sent = [ask(site, reject, b"", authorization=bearer, x_signed=json.dumps(signed)) for _ in "12"]
    assert [each.status for each in sent] == [200, 409]
    assert ward.client.proposal(proposal.id).state == "rejected"


def test_a_link_dies_with_its_command_and_takes_no_damaged_passkey(site, ward, phone):
    with adding_to(ward) as (link, _):
        token = {"token": link.partition("#")[2]}
        made = dict.fromkeys(("id", "client_data", "attestation"), "AAAA")
        assert ask(site, "/passkey/register", token | {"made": made}).status == 403
        unasked = touch(phone, challenge(site))
        assert ask(site, "/passkey/register", token | {"shown": unasked}).status == 403
        assert ask(site, "/passkey/invitation", token).status == 200
    eventually(lambda: "has expired" in ask(site, "/passkey/invitation", token).text)


def test_at_a_terminal_the_owner_compares_a_code_and_may_say_no(site, ward, phone):
    ours, theirs = pty.openpty()
    command = ["wardfs", "key", "add", "--passkey", "--json"]
    pipes = PIPES | {"stdin": theirs}
    with subprocess.Popen(command, cwd=ward.cwd, env=ward.env, text=True, **pipes) as process:
        token = {"token": json.loads(process.stdout.readline())["url"].partition("#")[2]}
        shown = token | {
            "shown": touch(phone, json.loads(ask(site, "/passkey/invitation", token).text))
        }
        code = json.loads(ask(site, "/passkey/register", shown).text)["code"]
        assert ask(site, "/passkey/register", shown).status == 403
        os.write(ours, b"n\n")
        said = process.communicate(timeout=PATIENCE)[1]
    for descriptor in (ours, theirs):
        os.close(descriptor)
    assert re.search(f"the code {code}.*was not added", said, re.DOTALL)
    assert json.loads(ask(site, "/passkey/outcome", token).text) == {
        "has_ended": True,
        "is_added": False,
    }


def test_a_passkey_is_listed_and_its_line_adds_it_like_any_key(ward):
    made = SoftPasskey()
    line = f"\ufeff{signing.public_line(made.public)} tablet\r\n"
    assert ward.json("key", "add", "-", input=line)["passkey_at"] == ORIGIN
    assert f"tablet (passkey at {ORIGIN})" in ward.wardfs("key", "list").stdout
    assert ward.json("key", "remove", line[1:])["removed"]


def test_each_mistake_names_the_way_on(site, ward, user):
    for url in ("http://box.example", "https://10.0.0.1", "https://box.example/wardfs"):
        assert "Passkeys need https://" in ward.wardfs("cockpit", "--url", url, expect=2).stderr
    second = ward.wardfs("cockpit", "--url", ORIGIN, "--port", "0", expect=2)
    assert "Another `wardfs cockpit --url`" in second.stderr
    assert "--install needs --url" in ward.wardfs("cockpit", "--install", expect=2).stderr
    keyless = {"WARDFS_KEY": str(ward.base / "none")}
    assert (
        "you have none here" in ward.wardfs("key", "add", "--passkey", env=keyless, expect=1).stderr
    )
    with (
        user.acting(),
        pytest.raises(BadInput, match="Start `wardfs cockpit --url"),
        invitation.invited(),
    ):
        pass
