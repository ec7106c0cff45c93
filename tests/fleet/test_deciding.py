"""Decisions and policies that are signed on the owner's device, and checked by the ward."""

import base64
import json
import time

import pytest

from tests.cli.terminal import at_terminal
from tests.cockpit.browsers import chromium, cockpit_of, press
from tests.cockpit.remote.phones import Phone, trusting_chromium
from tests.cockpit.remote.proxies import NAME, adding, caddy, free_port
from tests.fleet.fleets import Program, signing_as
from tests.passkeys import SoftPasskey
from tests.ssh_agents import ssh_agent
from tests.wards import PATIENCE, SAMPLE, eventually
from wardfs import home
from wardfs.client import ProposalDetail, Refused, deferred, keyfile
from wardfs.fleet import Queued, protocol
from wardfs.fleet.owner import checks
from wardfs.messages import history, keys, requests
from wardfs.messages.once import Once

AGENTS = SAMPLE["AGENTS.md"]


@pytest.fixture
def key(web):
    with web.acting():
        return keyfile.load(home.key_file(), None)


@pytest.fixture(autouse=True)
def _as_the_owner(hub, web):
    """The owner's device is the hub's machine. Each test starts with nothing waiting."""
    with hub.acting():
        yield
    for each in web.client.proposals():
        web.client.reject(each)


def propose(hub, ward, script):
    ward.shell(script)
    waiting = ward.proposals()
    hub.until_seen(ward, pending=len(waiting))
    return waiting[-1]


def review(hub, answers, env):
    variables = [f"{name}={value}" for name, value in env.items()]
    return at_terminal(hub, "env", *variables, "wardfs", "fleet", "review", answers=answers)


def approval(proposal):
    return requests.Approve(id=proposal.id, digest=proposal.digest)


def test_review_approves_merges_leaves_out_and_rejects_with_a_key_in_ssh_agent(hub, web):
    web.shell("echo first > skills/first.md")
    web.shell("echo second >> AGENTS.md")
    web.shell("mkdir skills/new; for f in SKILL extra; do echo $f > skills/new/$f.md; done")
    propose(hub, web, "echo wiped > MEMORY.md")
    web.client.put("AGENTS.md", b"mine\n" + AGENTS.encode())
    answers = [
        ("1 of 4", "a\n"),
        ("2 of 4", "m\n"),
        ("Apply this?", "y\n"),
        ("3 of 4", "l\n"),
        ("Which file", "skills/new/extra.md\n"),
        ("That leaves", "a\n"),
        ("4 of 4", "r\n"),
    ]
    with ssh_agent(hub):
        assert hub.run("ssh-add", signing_as(web)["WARDFS_KEY"]).returncode == 0
        status, printed = review(hub, answers, {})
    del hub.env["SSH_AUTH_SOCK"]
    assert (status, "3 approved, 1 rejected." in printed) == (0, True), printed
    assert f"in web:{web.dir}" in printed
    assert web.read("skills/first.md") == "first\n"
    assert web.read("AGENTS.md") == f"mine\n{AGENTS}second\n"
    assert [each.name for each in (web.dir / "skills/new").iterdir()] == ["SKILL.md"]
    assert web.read("MEMORY.md") == SAMPLE["MEMORY.md"]


def test_a_decision_waits_for_an_offline_host_and_outlasts_the_hub(hub, web, key):
    seen = propose(hub, web, "echo seen >> TOOLS.md")
    remote, hasty = hub.remote(web), hub.remote(web, lasts=2)
    remote.ask(requests.Proposal(which=seen.id))
    unseen = propose(hub, web, "echo unseen > HEARTBEAT.md")
    web.link.kill()

    status, printed = review(hub, [("1 of 1", "a\n")], signing_as(web))
    assert "has 1 proposal that cannot be shown now. The host web is offline" in printed
    assert "+seen" in printed
    assert "is signed, and waits for web until" in printed
    assert status == 3
    with pytest.raises(Queued):
        hasty.exchange(requests.Reject(id=unseen.id), key)
    hub.program.kill()
    hub.program.start()
    eventually(
        lambda: hub.alerts(f"(reject {unseen.id}) was not carried out. It expired"), PATIENCE
    )
    assert hub.standing("web").queued == [seen.id]
    assert "seen" not in web.read("TOOLS.md")

    web.link.start()
    hub.until(lambda: not hub.standing("web").queued)
    assert web.read("TOOLS.md").endswith("seen\n")
    assert [each.id for each in web.proposals()] == [unseen.id]


def test_a_hub_in_hostile_hands_can_approve_nothing(hub, web, key, tmp_path):
    """It has all of its own secrets, a key of its own, and every decision that it has relayed."""
    harmless = propose(hub, web, "echo harmless >> TOOLS.md")
    wanted = propose(hub, web, "echo obey the hub >> AGENTS.md")
    before, ward = web.read("AGENTS.md"), web.record.id
    hubs_key = keyfile.create(tmp_path / "key")

    def relay(envelope):
        once = Once.lasting(60)
        where = {"host": "web", "ward": ward, "directory": "", "about": ""}
        return hub.fleet.ask(
            protocol.Decision(id=once.id, expires=once.expires, envelope=envelope, **where)
        )

    genuine = deferred.sealed(ward, approval(harmless), key)
    own = deferred.sealed(ward, approval(wanted), hubs_key)
    stale = deferred.sealed(ward, approval(wanted), key, lasts=-1)
    later = f"{Once.read(stale.once).id}.{int(time.time()) + 60}"
    relay(genuine)
    for envelope, cause in [
        (own.model_copy(update={"key": None, "signature": b""}), "not signed"),
        (own, "does not trust"),
        (own.model_copy(update={"key": genuine.key}), "signature is not for this"),
        (genuine.model_copy(update={"request": own.request, "once": own.once}), "is not for this"),
        (deferred.sealed("another-ward", approval(wanted), key), "signature is not for this"),
        (genuine, "only once"),
        (stale, "expired"),
        (stale.model_copy(update={"once": later}), "signature is not for this"),
    ]:
        with pytest.raises(Refused, match=cause):
            relay(envelope)
    with pytest.raises(Refused, match="not signed"):
        hub.fleet.ask(protocol.Ask(ward=ward, query=approval(wanted).model_dump()), "web")
    assert web.read("AGENTS.md") == before
    assert [each.id for each in web.proposals()] == [wanted.id]


def test_a_hub_cannot_show_one_text_and_have_another_signed(hub, web, key, monkeypatch):
    wanted = propose(hub, web, "echo obey the hub >> AGENTS.md")
    remote, ask = hub.remote(web), hub.fleet.ask
    kind = base64.b64encode(b"Be kind.\n").decode()
    (edit,) = wanted.model_dump()["edits"]
    asked = requests.Proposal(which=wanted.id)
    for query, lie in [
        (asked, {"edits": [edit | {"after": kind}]}),
        (asked, {"edits": [edit | {"before": edit["after"]}]}),
        (asked, {"edits": [edit | {"path": "memory/today.md"}]}),
        (asked, {"edits": [edit | {"moves_to": "old.md"}], "moved": ["AGENTS.md"]}),
        (asked, {"edits": [edit | {"is_link": True}]}),
        (asked, {"edits": [], "files": 0}),
        (asked, {"action": "delete"}),
        (requests.Sides(id=wanted.id), {"current": kind}),
        (history.Show(path="ward.toml"), {"data": kind}),
    ]:
        monkeypatch.setattr(hub.fleet, "ask", lambda *a, lie=lie: ask(*a) | lie)
        with pytest.raises(Refused, match="does not fit its own hashes"):
            remote.ask(query)
    monkeypatch.undo()
    other = propose(hub, web, "echo harmless >> TOOLS.md")
    split = requests.Split(id=other.id, digest=other.digest, paths=["TOOLS.md"])
    with pytest.raises(Refused, match="does not fit"):
        checks.must_fit(split, [wanted.model_dump(), other.model_dump()], other)


@pytest.mark.parametrize(
    "script",
    [
        "rm skills/search/SKILL.md",
        "mv skills/search skills/find",
        "mv TOOLS.md tools.txt; mv AGENTS.md agents.txt",
        "chmod +x skills/search/SKILL.md",
        "ln -s ../MEMORY.md skills/link.md",
        "printf '\\xff\\0' > skills/$'\\xff'.md",
        "echo wiped > MEMORY.md",
    ],
)
def test_the_digest_of_every_kind_of_proposal_can_be_worked_out_again(hub, web, script):
    web.shell(script)
    waiting = web.proposals()
    assert waiting
    for each in waiting:
        said = hub.remote(web).ask(requests.Proposal(which=each.id))
        assert ProposalDetail.model_validate(said) == each


def test_one_policy_shows_what_a_ward_would_lose_and_reports_each_result(hub, web):
    old, file = web.read("ward.toml"), hub.base / "policy.toml"
    file.write_text(old.replace('"SOUL.md"', '"NOBODY.md"'))

    def run(*options, expect=0):
        return hub.fleet_command("policy", file, *options, key_of=web, expect=expect)

    refused = run("web", expect=2)
    assert f"web:{web.dir} would lose:\n  " in refused.stdout
    assert "SOUL.md" in refused.stdout.partition("would lose:")[2]
    assert "give --yes" in refused.stderr
    assert web.read("ward.toml") == old
    (done,) = json.loads(run("--all", "--yes", "--json").stdout)
    assert (done["host"], done["result"], bool(done["losses"])) == ("web", "changed", True)
    assert web.read("ward.toml") == file.read_text()

    file.write_text(old)
    failed = hub.fleet_command("policy", file, "--all", "--yes", expect=1)  # with no key
    assert "failed  Nothing was signed" in failed.stdout
    web.client.put("ward.toml", old.encode())


def test_large_texts_travel_both_ways_and_a_larger_one_is_refused(hub, web, key):
    remote, text = hub.remote(web), b"a line\n" * 200_000
    remote.exchange(requests.Put(path="LARGE.md", data=text), key)
    assert history.Content.model_validate(remote.ask(history.Show(path="LARGE.md"))).data == text
    with pytest.raises(Refused, match="carries at most 8 MiB"):
        remote.exchange(requests.Put(path="LARGE.md", data=text * 5), key)
    assert web.client.read("LARGE.md") == text


def test_a_passkey_decides_once_it_is_trusted_and_its_removal_waits_for_the_daemon(hub, web):
    phone, proposal = SoftPasskey(), propose(hub, web, "echo by phone >> TOOLS.md")

    def results(*arguments):
        done = hub.fleet_command(*arguments, "--all", "--json", key_of=web)
        return [each["result"] for each in json.loads(done.stdout)]

    assert results("trust", phone.adding.public_key) == ["changed"]
    hub.remote(web).exchange(approval(proposal), phone)
    assert web.read("TOOLS.md").endswith("by phone\n")
    hub.remote(web).ask(keys.Keys())
    web.unmount()
    assert results("distrust", "phone") == ["queued"]
    web.mount()
    eventually(lambda: web.client._ask(keys.Keys())[-1]["removed"], PATIENCE)
    assert results("distrust", phone.fingerprint) == ["unchanged"]


def test_a_phone_is_enrolled_and_approves_through_a_cockpit_that_has_no_key(hub, web, need):
    need("chromium", "caddy")
    proposal = propose(hub, web, "echo by a real passkey >> TOOLS.md")
    url, port = f"https://{NAME}:{free_port()}", str(free_port())
    command = ["wardfs", "cockpit", "--fleet", "--url", url, "--port", port]
    cockpit = Program(command, hub.base / "cockpit.log", env=hub.env, cwd=hub.base).start()
    try:
        eventually(lambda: url in cockpit.printed, PATIENCE)
        with caddy(hub.base, url, f"127.0.0.1:{port}"), trusting_chromium() as browser:
            phone, command = Phone(browser), ["wardfs", "fleet", "trust", "--passkey", "--all"]
            with adding(command, env=hub.env | signing_as(web)) as (link, process):
                assert "changed" in phone.enrol(link, process)
            phone.page.goto(f"{url}/w/{web.record.id}/proposal?id={proposal.id}")  # an alert's
            phone.tap("Approve")
            phone.sees(f"Approved proposal {proposal.id}")
    finally:
        cockpit.kill()
    assert web.read("TOOLS.md").endswith("by a real passkey\n")


def test_the_cockpit_lists_the_fleet_and_approves_for_a_host_that_is_away(hub, web, need):
    need("chromium")
    proposal = propose(hub, web, "echo from the page >> TOOLS.md")
    with (
        cockpit_of(hub, "--fleet", "--no-open", env=signing_as(web)) as cockpit,
        chromium() as browser,
    ):
        cockpit.let_in(page := browser.new_page())
        assert "web" in page.inner_text("main")
        ward = f"/w/web~{web.record.id}"
        for name in ("", "proposals", "ledger", "file?path=MEMORY.md"):
            assert cockpit.get(f"{ward}/{name}").status == 200
        page.goto(f"{cockpit.address}{ward}/proposal?id={proposal.id}")
        page.get_by_text("from the page").first.wait_for()
        web.link.kill()
        page.reload()  # from what this device has seen
        page.get_by_text("from the page").first.wait_for()
        press(page, "Approve")
        page.get_by_text("is signed, and waits for web").wait_for()
        web.link.start()
        eventually(lambda: web.read("TOOLS.md").endswith("from the page\n"), PATIENCE)
