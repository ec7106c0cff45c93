"""Tickets, credentials and removal, against a real hub and its own server."""

import asyncio
import json
import socket
import time
from contextlib import ExitStack

import pytest

from tests.fleet.fleets import Hub, Program, free_ports, membership_of, nats_server
from tests.shared import lengthy
from tests.wards import User, eventually
from wardfs.client import BadInput, NoDaemon, Refused
from wardfs.errors import OverLimit
from wardfs.fleet import joining, protocol, subjects, wire
from wardfs.fleet.hub import identity
from wardfs.fleet.hub.server import OwnServer
from wardfs.fleet.membership import Servers, Ticket
from wardfs.messages import Message

pytestmark = pytest.mark.slow

NOTHING = protocol.Report(wards={}, sends_texts=True)


def on_wire(member, work):
    async def run():
        async with wire.connected(member.servers, member.login) as connection:
            return await work(connection)

    return asyncio.run(run())


def asks(member, question, to=subjects.HUB):
    return on_wire(member, lambda connection: connection.ask(to, question))


def join(user, text):
    with user.acting():
        return asyncio.run(joining.join(Ticket.parse(text), sends_texts=True))


def test_a_ticket_admits_one_host_once(hub, user, tmp_path):
    ticket = hub.fleet_command("invite", "Web-1.example").stdout
    folded = "\ufeff\r\n" + "\r\n".join(ticket[at : at + 72] for at in range(0, len(ticket), 72))
    assert "joined as web-1.example" in user.wardfs("fleet", "join", input=folded).stdout
    assert (user.home / "fleet/host.json").stat().st_mode & 0o777 == 0o600
    assert hub.health("web-1.example") == "never connected"
    asks(membership_of(user), NOTHING)
    assert hub.health("web-1.example") == "healthy"
    assert membership_of(user).login.seed not in hub.run("grep", "-r", "-a", "SU", hub.home).stdout

    with pytest.raises(Refused, match="used already"):
        join(User(tmp_path / "second"), ticket)
    with pytest.raises(BadInput, match="in the fleet already"):
        hub.ticket("web-1.example")


def test_a_ticket_works_again_for_the_same_host_if_the_answer_was_lost(hub, user, monkeypatch):
    ticket = hub.ticket("unlucky")
    with monkeypatch.context() as patch:
        patch.setattr(wire, "read", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            join(user, ticket)
    assert asks(join(user, ticket), NOTHING)["after"] == {}


def test_a_wrong_expired_or_replaced_ticket_says_so(hub, user):
    expired, replaced, good = (
        hub.ticket("late", seconds=1),
        hub.ticket("twice"),
        hub.ticket("twice"),
    )
    for text, cause in [("", "no ticket"), ("hello", "no ticket"), (good[:-9], "cut short")]:
        with pytest.raises(BadInput, match=cause):
            join(user, text)
    with pytest.raises(Refused, match="newer one"):
        join(user, replaced)
    with user.acting():
        forged = identity.load_or_make().login("_ticket-1", "ticket")  # as by another hub
    with pytest.raises(Refused, match="is not valid"):
        join(user, Ticket.parse(good).model_copy(update={"login": forged}).text())
    eventually(lambda: time.time() > Ticket.parse(expired).expires + 1)
    assert "expired at" in user.wardfs("fleet", "join", input=expired, expect=1).stderr
    assert not (user.home / "fleet/host.json").exists()
    assert join(user, good).name == "twice"


@pytest.mark.parametrize("name", ["", "a b", "a.>", "*", "_hub", "a~b", "é", "x" * 64, "a\n"])
def test_a_name_that_would_not_stay_text_in_a_subject_is_refused(name):
    with pytest.raises(BadInput, match="cannot name a host"):
        protocol.Invite(name=name, role="host", seconds=1)


def test_a_host_can_speak_and_listen_only_as_itself(hub, user):
    member = hub.admit(user, "one")
    publish = [
        subjects.question(subjects.HUB, "two", "s.1"),
        subjects.question("two", "one", "s.1"),
        subjects.answer_to(subjects.question("two", subjects.LOCAL_OWNER, "s.1")),
        subjects.events("one", "w"),
        subjects.state("member", "one"),
        "$JS.API.STREAM.INFO.wardfs_events",
    ]
    subscribe = [">", "wardfs.ask.two.>", "wardfs.ask.*.>", "wardfs.answer.>", "_INBOX.>"]

    async def attempts(connection):
        said = []
        for subject in publish + subscribe:
            act = connection.nats.publish if subject in publish else connection.nats.subscribe
            await act(subject)
            await connection.ask(subjects.HUB, NOTHING)
            said.append(str(connection.nats.last_error))
        return said

    for subject, said in zip(publish + subscribe, on_wire(member, attempts), strict=True):
        assert "permissions violation" in said
        assert f'"{subject.lower()}"' in said
    for question in (protocol.Survey(), protocol.Invite(name="x", role="owner", seconds=9)):
        with pytest.raises(Refused, match="only a fleet's owner"):
            asks(member, question)


def test_the_hub_never_answers_to_a_subject_of_the_askers_choosing(hub, user):
    member = hub.admit(user, "sly")
    with hub.acting():
        own = member.model_copy(update={"login": identity.load_or_make().own_login()})

    async def attempt(listener):
        heard = await listener.nats.subscribe("elsewhere")
        await listener.nats.flush()
        async with wire.connected(member.servers, member.login) as connection:
            subject = subjects.question(subjects.HUB, "sly", "s.1")
            await connection.nats.publish(subject, b"{}", "elsewhere")
            await connection.ask(subjects.HUB, NOTHING)
        await listener.nats.flush()
        return heard.pending_msgs

    assert on_wire(own, attempt) == 0


def test_a_removed_member_is_cut_off_for_good_and_its_name_is_free(hub, user):
    member = hub.admit(user, "laptop", "owner")
    assert user.wardfs("fleet", "status", expect=None).stdout.startswith(("HOST", "The fleet"))

    async def until_cut_off(connection):
        await asyncio.to_thread(hub.fleet_command, "remove", "laptop")
        await asyncio.wait_for(connection.until_closed(), 30)

    on_wire(member, until_cut_off)
    assert asks(hub.admit(user, "laptop", "owner"), protocol.Survey()) is not None
    hub.program.kill()
    hub.program.start()
    hub.until_up()
    with pytest.raises(wire.NotAdmitted, match="If it was removed"):
        asks(member, protocol.Survey())


def test_a_malformed_or_oversized_message_gets_an_error_and_the_hub_goes_on(hub, user):
    member = hub.admit(user, "noisy")

    class Raw(Message):
        op: object = "report"
        wards: object = {}
        sends_texts: bool = True

    async def not_json(connection):
        subject = subjects.question(subjects.HUB, "noisy", "s.1")
        answers = await connection.nats.subscribe(subjects.answer_to(subject))
        await connection.nats.publish(subject, b"\xff{")
        return json.loads((await answers.next_msg(30)).data)

    assert "not JSON" in on_wire(member, not_json)["error"][1]
    for message, cause in [
        (Raw(op="sing"), "no such operation"),
        (Raw(op=[]), "no such operation"),
        (Raw(wards=7), "wards: Input should be"),
        (Raw(wards={"a.>": {}}), "should match pattern"),
    ]:
        with pytest.raises(BadInput, match=cause):
            asks(member, message)
    with pytest.raises(OverLimit, match="at most 8 MiB"):
        asks(member, Raw(wards="x" * protocol.LARGEST))
    assert asks(member, NOTHING)["after"] == {}


def test_a_hub_that_is_down_says_so_and_the_ticket_outlasts_that(hub, user):
    ticket = hub.ticket("patient")
    assert hub.program.stop() == 0
    with pytest.raises(ConnectionRefusedError):  # its server has ended with it
        socket.create_connection(("127.0.0.1", hub.port))
    said = user.wardfs("fleet", "join", input=ticket, expect=3).stderr
    assert "cannot be reached" in said
    assert "still works" in said
    assert "`wardfs fleet serve`" in hub.fleet_command("status", expect=3).stderr
    hub.program.start()
    hub.until_up()
    assert join(user, ticket).name == "patient"


def test_a_connection_that_dies_with_data_to_send_is_given_up(hub, user):
    """nats-py fails half-way through closing such a one."""

    async def reset():
        raise ConnectionResetError

    async def die(connection):
        asking = asyncio.create_task(connection.ask(subjects.HUB, NOTHING, patience=600))
        await asyncio.sleep(0)
        connection.nats._transport.drain = reset
        connection.nats._pending_data_size = 1
        with pytest.raises(ConnectionResetError):
            await connection.nats._process_op_err(ConnectionResetError())
        connection.nats._transport.close()
        with pytest.raises(wire.Unreachable):
            await asyncio.wait_for(asking, 30)

    on_wire(hub.admit(user, "dying"), die)


def test_a_server_with_another_certificate_is_not_trusted(hub, user):
    ticket = Ticket.parse(hub.ticket("wary"))
    with user.acting():
        other = identity.load_or_make().certificate
    servers = ticket.servers.model_copy(update={"certificate": other})
    with pytest.raises(NoDaemon, match="cannot be trusted as the hub"):
        join(user, ticket.model_copy(update={"servers": servers}).text())


def test_off_loopback_tls_is_required(user):
    """No connection is made here: an address is only read."""
    for url in ("nats://hub.example:4222", "nats://192.0.2.1:4222", "nats://127.0.0.1.example:1"):
        with pytest.raises(BadInput, match="TLS is required"):
            Servers(urls=[url])
    for url in ("hub.example", "tls://hub.example", "ws://[::1]:1", "tls://a:b@hub.example:1"):
        with pytest.raises(BadInput, match="tls://NAME:PORT"):
            Servers(urls=[url])
    with user.acting():
        own = OwnServer(identity.load_or_make(), "hub.example", 7)
        assert own.servers.urls == ["tls://hub.example:7"]
        assert 'host: "0.0.0.0"\nport: 7\ntls: {' in own.settings()


@lengthy
def test_a_second_hub_or_a_taken_port_is_refused(hub, user):
    assert "--port" in user.wardfs("fleet", "serve", "--port", str(hub.port), expect=2).stderr
    (port,) = free_ports(1)
    assert "already" in hub.fleet_command("serve", "--port", str(port), expect=1).stderr


@lengthy
def test_a_server_that_lets_anyone_in_is_not_used(tmp_path):
    (port,) = free_ports(1)
    with ExitStack() as stack:
        command = [nats_server(), "-a", "127.0.0.1", "-p", str(port), "-js", "-sd", tmp_path]
        stack.callback(Program(command, tmp_path / "log").start().kill)
        hub = Hub(tmp_path / "hub", stack, "--nats", f"nats://127.0.0.1:{port}")
        eventually(lambda: "do not check the fleet's credentials" in hub.program.printed, 60)
        assert "fleet.conf" in hub.program.printed
        assert not list(tmp_path.glob("jetstream/*/streams/*"))


@lengthy
def test_without_the_extra_the_commands_say_what_to_install(user):
    script = "import sys; sys.modules['nats'] = None; from wardfs.cli.main import main; main()"
    done = user.run("python", "-c", script, "fleet", "status")
    assert (done.returncode, "pip install '.[fleet]'" in done.stderr) == (2, True), done.stderr
