"""Real hubs, links and NATS clusters, on loopback and on ports of their own."""

import asyncio
import json
import re
import shutil
import socket
import sqlite3
import subprocess
from contextlib import ExitStack, closing, contextmanager, suppress

from tests.shared import REPO, unavailable
from tests.wards import PATIENCE, User, eventually
from wardfs import home
from wardfs.client import WardError
from wardfs.fleet import joining, membership, protocol
from wardfs.fleet.membership import Ticket
from wardfs.fleet.owner import client
from wardfs.fleet.owner.log import Reader
from wardfs.fleet.owner.remote import RemoteWard

_WITH_US = ("setpriv", "--pdeathsig=KILL")  # a test run that is killed leaves nothing behind


def nats_server():
    found = shutil.which("nats-server") or shutil.which("nats-server", path="/usr/sbin")
    return found or unavailable("nats-server is not installed")


def free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class Program:
    """One that keeps running, and can be killed and started again."""

    def __init__(self, command, log, **options):
        self.command, self._log, self._options = list(command), log, options
        self.process = None

    def start(self):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                [*_WITH_US, *self.command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self._options,
            )
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait(PATIENCE)

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)

    @property
    def printed(self):
        return self._log.read_text()


class Hub(User):
    """A machine that runs `fleet serve`, and is the owner's device too."""

    def __init__(self, base, stack, *options):
        super().__init__(base)
        nats_server()
        self._stack = stack
        if "--nats" not in options:
            (self.port,) = free_ports(1)
            options = (*options, "--port", str(self.port))
        self.program = self._program(self, "hub", "serve", *options)
        self.program.start()

    def _program(self, user, name, *arguments):
        command = ["wardfs", "fleet", *arguments]
        program = Program(command, user.base / f"{name}.log", env=user.env, cwd=user.base)
        self._stack.callback(program.kill)
        return program

    def connect(self):
        """Wait for the hub, and keep a client of it as `fleet`."""
        self.until((self.home / "fleet/owner.json").exists)
        with self.acting():
            self.fleet = self._stack.enter_context(client.opened())
        self.until_up()
        return self

    def until_up(self):
        self.until(lambda: self.survey() is not None)

    def until(self, check):
        """As `eventually`, while the hub or its storage may be away."""

        def attempt():
            assert self.program.process.poll() is None, self.program.printed
            with suppress(WardError):
                return check()

        return eventually(attempt, PATIENCE)

    def survey(self):
        with self.acting():
            return self.fleet.survey()

    def standing(self, host):
        return next((each for each in self.survey() if each.host == host), None)

    def health(self, host):
        return self.standing(host).summary.health

    def ticket(self, name, role="host", seconds=600):
        return self.fleet.ask(protocol.Invite(name=name, role=role, seconds=seconds))

    def admit(self, user, name, role="host", *, sends_texts=True):
        """Join, in this process, which saves starting two."""
        ticket = Ticket.parse(self.ticket(name, role))
        with user.acting():
            return asyncio.run(joining.join(ticket, sends_texts=sends_texts))

    def link(self, user):
        return self._program(user, "link", "link").start()

    def add(self, ward, name):
        """Make a ward's machine a host, with its link running as `ward.link`."""
        self.admit(ward, name)
        ward.name, ward.link = name, self.link(ward)

    def until_seen(self, ward, pending=None):
        def is_seen():
            found = self.standing(ward.name)
            return found.ward and pending in (None, found.summary.pending) and found

        return self.until(is_seen)

    def remote(self, ward, **options):
        standing = self.until_seen(ward)
        with self.acting():
            return RemoteWard(self.fleet, standing, **options)

    def events(self, ward):
        """All that the hub has of a ward, in the order in which it is stored."""
        return list(Reader(self.fleet, [(ward.name, ward.record.id)]).news())[::-1]

    def newest(self, ward):
        """The number of the last event that the hub has of a ward."""
        news = Reader(self.fleet, [(ward.name, ward.record.id)]).news()
        return next((each.seq for each in news), 0)

    def until_it_has_all(self, ward):
        """Wait for the ward's last event, and check that each is there once, in order."""
        self.until(lambda: self.newest(ward) == ward.client.log(limit=1)[0].seq)
        assert [_said(e) for e in self.events(ward)] == [_said(e) for e in ward.client.log()]

    def alerts(self, part=""):
        lines = (json.loads(x) for x in self.program.printed.splitlines() if x.startswith("{"))
        return [x for x in lines if x["message"].startswith("ALERT") and part in x["message"]]

    def fleet_command(self, *arguments, key_of=None, **options):
        return self.wardfs("fleet", *arguments, env=key_of and signing_as(key_of), **options)


def _said(event):
    return event.seq, event.time, event.event, event.path, event.hash


def signing_as(ward):
    with ward.acting():
        return {"WARDFS_KEY": str(home.key_file())}


def membership_of(user, role="host"):
    with user.acting():
        return membership.required(role)


@contextmanager
def database(ward):
    with closing(sqlite3.connect(ward.record.state / "store.db")) as db, db:
        yield db


class Cluster:
    """Three NATS servers with TLS, from the manual's own configuration, but on loopback."""

    def __init__(self, base, stack):
        self._base, self._stack = base, stack
        ports = free_ports(6)
        self._ports, self._routes = ports[:3], ports[3:]
        base.mkdir()
        request = "openssl req -x509 -newkey ed25519 -nodes -keyout a.key -out a.pem -subj /CN=test"
        command = [*request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(command, cwd=base, check=True, capture_output=True)
        self.options = ["--ca", str(shutil.copy(base / "a.pem", base / "authority.pem"))]
        for port in self._ports:
            self.options += ["--nats", f"tls://127.0.0.1:{port}"]

    def start(self, hub):
        hub.until((shared := hub.home / "fleet/hub/fleet.conf").exists)
        manual = (REPO / "docs/how-to/run-a-fleet.md").read_text()
        text = re.search(r'    include "fleet.conf".*?\n    }\n', manual, re.DOTALL)[0]
        for name, route in zip("abc", self._routes, strict=True):
            text = text.replace(f"{name}.example.org:6222", f"127.0.0.1:{route}")
        self.nodes = {}
        for name, port, route in zip("abc", self._ports, self._routes, strict=True):
            (folder := self._base / name).mkdir()
            for file in (shared, *self._base.glob("*.*")):
                shutil.copy(file, folder)
            own = text.replace("server_name: a", f"server_name: {name}")
            own = own.replace("0.0.0.0:4222", f"127.0.0.1:{port}")
            own = own.replace("0.0.0.0:6222", f"127.0.0.1:{route}")
            assert not re.search(r"example|0\.0\.0\.0|[46]222\b(?<!\d{5})", own)
            (folder / "server.conf").write_text(own)
            node = Program([nats_server(), "-c", "server.conf"], folder / "log", cwd=folder)
            self._stack.callback(node.kill)
            self.nodes[name] = node.start()
