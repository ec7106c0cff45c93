"""`fleet link` under a real systemd: the system's, for system wards, and a user's."""

import pytest

from tests.fleet.fleets import free_ports, nats_server
from tests.shared import lengthy

pytestmark = lengthy

UNIT = "wardfs-link.service"


@pytest.fixture(scope="module")
def machine(machine):
    nats_server()
    (port,) = free_ports(1)
    machine.sh(f"systemd-run --uid=agent -E HOME=/home/agent wardfs fleet serve --port {port}")
    machine.until("wardfs fleet status", "agent")
    return machine


def join(machine, name, user):
    ticket = machine.sh(f"wardfs fleet invite {name}", "agent")
    machine.sh("wardfs fleet join", user, input=ticket)
    assert f"connected, by the unit {UNIT}" in machine.sh("wardfs fleet link", user)


def test_roots_link_reports_a_system_ward_and_returns_after_a_kill(machine):
    machine.protect("/srv/wren")
    join(machine, "server", "root")
    (found,) = machine.json("fleet status server", "agent")
    assert (found["ward"], found["health"]) == ("/srv/wren", "healthy")
    machine.sh(f"kill -9 {machine.property(UNIT, 'MainPID')}")
    machine.run("echo more >> /srv/wren/AGENTS.md", "agent")
    machine.until("wardfs fleet review server | grep -F +more", "agent")
    assert "removed" in machine.sh("wardfs fleet link --off")
    assert machine.property(UNIT, "LoadState") == "not-found"


def test_a_users_link_reports_that_users_wards(machine):
    machine.sh("systemctl start user@4202")
    machine.populate("/home/ida/w", "ida")
    machine.sh("wardfs protect ~/w", "ida")
    join(machine, "desk", "ida")
    assert [x["ward"] for x in machine.json("fleet status desk", "agent")] == ["/home/ida/w"]
    assert machine.property(UNIT, "UnitFileState", "ida") == "enabled"
