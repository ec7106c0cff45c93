"""Events, health and the witness, with a real ward, link and hub."""

import json
import shutil
import subprocess

import pytest

from tests.fleet.fleets import database
from tests.shared import lengthy
from tests.wards import PATIENCE, eventually, note
from wardfs.client import BadInput, Refused
from wardfs.fleet import progress, protocol
from wardfs.messages import history, peers, requests, views
from wardfs.messages.digest import TakeDigest


def append(ward, count=1):
    for _ in range(count):
        with (ward.dir / "memory/today.md").open("a") as file:
            file.write("- one more line\n")


def finding(hub, ward, words):
    def found():
        return next((x for x in hub.standing(ward.name).summary.causes if x.words == words), None)

    return hub.until(found).detail


def test_status_and_log_show_a_ward_and_no_text_reaches_the_hub(hub, web):
    web.shell("echo quokka >> MEMORY.md; echo quokka >> AGENTS.md; echo quokka > SOUL.md")
    web.client.put("USER.md", b"quokka\n")
    hub.until_it_has_all(web)
    hub.until_seen(web, pending=1)
    (row,) = json.loads(hub.fleet_command("status", "--json").stdout)
    assert list(row.items())[:4] == [
        ("host", "web"),
        ("ward", str(web.dir)),
        ("health", "healthy"),
        ("pending", 1),
    ]
    assert row["last_seen"].endswith("Z")
    held = hub.fleet_command("log", "WEB:fam*", "--decision", "held").stdout
    assert "web:familiar" in held
    assert "AGENTS.md" in held
    assert "MEMORY.md" not in held

    assert hub.remote(web).ask(requests.Proposal(which=1))["edits"]  # it travels, and is not kept
    found = hub.run("grep", "-rlae", "quokka", "-e", "cXVva2th", hub.home / "fleet/hub")
    assert (found.returncode, found.stdout) == (1, "")
    assert hub.run("grep", "-rqa", "AGENTS.md", hub.home / "fleet/hub").returncode == 0

    def lag():
        with web.acting():
            found = progress.read()
        return found.is_connected, web.client.log()[-1].seq - found.stored[web.record.id]

    eventually(lambda: lag() == (True, 0))


def test_a_link_opens_no_port(hub, web, need):
    need("ss")
    listening = subprocess.run(["ss", "-lntuxp"], capture_output=True, text=True).stdout
    assert f":{hub.port} " in listening
    assert f"pid={web.link.process.pid}," not in listening


def test_events_wait_out_an_outage_of_the_hub_and_of_the_link(hub, web):
    hub.program.kill()
    append(web, 250)  # more than one excerpt
    web.link.kill()
    hub.program.start()
    append(web, 3)
    web.link.start()
    hub.until_it_has_all(web)
    assert not hub.alerts("ledger")


@lengthy
def test_log_follows(hub, web):
    command = ["wardfs", "fleet", "log", "-f", "-n", "1", "--json"]
    with subprocess.Popen(command, env=hub.env, stdout=subprocess.PIPE) as process:
        try:
            last = json.loads(process.stdout.readline())["seq"]
            append(web, 2)
            assert [json.loads(process.stdout.readline())["seq"] - last for _ in "12"] == [1, 2]
        finally:
            process.kill()


def test_a_host_can_forbid_texts_and_passes_on_no_suggestion(hub, web):
    remote = hub.remote(web)
    with pytest.raises(BadInput, match="no such request"):
        remote.ask(peers.Suggest.model_construct())
    assert "no texts" in web.wardfs("fleet", "link", "--no-texts").stdout
    try:
        for query in (
            history.Show(path="MEMORY.md"),
            history.Log(limit=1, grep="quokka"),
            requests.Proposal(which=1),
            requests.Proposals(previews=True),
            views.Threads(path="MEMORY.md", deep=False),
            TakeDigest(since=0),
        ):
            with pytest.raises(Refused, match="sends none"):
                remote.ask(query)
        hub.until(lambda: not hub.standing("web").sends_texts)
        shown = hub.fleet_command("review").stdout
        assert "edit AGENTS.md" in shown
        assert "quokka" not in shown
    finally:
        web.wardfs("fleet", "link", "--texts")


def test_the_hub_notices_an_older_copy_and_a_fork_and_keeps_what_was_lost(hub, web):
    def put_back():
        web.unmount()
        shutil.rmtree(web.record.state)
        subprocess.run(["cp", "-a", web.base / "copy", web.record.state], check=True)

    web.unmount()
    subprocess.run(["cp", "-a", web.record.state, web.base / "copy"], check=True)
    with database(web) as db:
        (shared,) = db.execute("SELECT max(seq) FROM events").fetchone()
    web.mount()
    (web.dir / "memory/secret.md").write_text(note("secret"))
    append(web, 20)
    hub.until_it_has_all(web)
    web.link.kill()
    put_back()
    web.mount()
    append(web, 40)  # so that it is no shorter
    assert web.client.verify().ok  # the host cannot tell
    web.link.start()

    assert f"After event {shared}, " in finding(hub, web, "ledger forked")
    hub.until(lambda: hub.newest(web) == web.client.log()[-1].seq)
    events = [each for each in hub.events(web) if each.event != "witness"]
    assert [x.seq for x in events if not x.is_lost] == [x.seq for x in web.client.log()]
    assert "memory/secret.md" in {each.path for each in events if each.is_lost}
    eventually(lambda: hub.alerts("ledger forked"), PATIENCE)
    shown = hub.fleet_command("log", "-n", "100")
    assert "wardfs fleet accept web:" in shown.stderr
    assert "lost from its host" in shown.stdout

    hub.program.kill()
    hub.program.start()
    finding(hub, web, "ledger forked")
    assert "Accepted web:" in hub.fleet_command("accept", "web").stdout
    hub.until(lambda: hub.health("web") == "healthy")
    assert len(hub.alerts("ledger")) == 1


def test_the_hub_notices_a_cut_and_an_altered_event(hub, web):
    for name in "abc":
        web.shell(f"echo {name} > skills/{name}.md; echo {name} > SOUL.md")
    head = web.client.log()[-1].seq
    hub.until(lambda: hub.newest(web) == head)
    with database(web) as db:
        cut = db.execute("SELECT * FROM events WHERE seq = ?", [head]).fetchone()
        query = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'events'"
        for (guard,) in db.execute(query).fetchall():
            db.execute(f"DROP TRIGGER {guard}")
        db.execute("DELETE FROM events WHERE seq = ?", [head])
    assert f"had {head} events, and now ends at {head - 1}" in finding(hub, web, "ledger cut")
    assert hub.fleet.ask(protocol.Accept(host="web", ward=web.record.id))
    assert "ledger cut" not in hub.health("web")

    with database(web) as db:
        altered = cut[2].replace("familiar", "somebody")
        db.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?)", [*cut[:2], altered, *cut[3:]])
    assert f"Events {head} to {head} do not fit" in finding(hub, web, "ledger altered")
    web.is_damaged = True
    web.expected_errors += ("ledger",)


def test_a_ward_that_leaves_its_host_is_missed_until_that_is_accepted(hub, web):
    (record := web.record.file).rename(aside := web.base / "ward.json")
    try:
        finding(hub, web, "gone from its host")
        assert hub.fleet.ask(protocol.Accept(host="web", ward=web.record.id))
        assert hub.standing("web").ward is None
        assert hub.events(web)
    finally:
        aside.rename(record)
