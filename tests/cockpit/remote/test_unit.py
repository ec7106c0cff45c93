"""The cockpit as a unit of a real systemd: for a system ward, and for a user's own."""

import shlex
import shutil

import pytest

from tests.cockpit.remote.phones import Phone, trusting_chromium
from tests.cockpit.remote.proxies import NAME, adding, caddy
from tests.setup.service.conftest import dist, machine  # noqa: F401
from tests.shared import lengthy

pytestmark = lengthy

URL, UNIT = f"https://{NAME}", "wardfs-cockpit.service"


@pytest.fixture
def phone(machine, need, tmp_path):  # noqa: F811
    """It and the proxy are on the machine's loopback."""
    need("chromium", "caddy")
    within = [*list(machine.command("")[:2]), "--net"]
    (program := tmp_path / "chromium").write_text(
        f'#!/bin/sh\nexec {shlex.join([*within, shutil.which("chromium")])} "$@"\n'
    )
    program.chmod(0o755)
    with caddy(tmp_path, URL, "127.0.0.1:8737", within), trusting_chromium(program) as browser:
        yield Phone(browser)


def approves(machine, phone, folder, owner, agent):  # noqa: F811
    with adding(machine.command(f"wardfs -C {folder} key add --passkey", owner)) as (link, command):
        phone.enrol(link, command)
    machine.fails(f"/bin/echo more >> {folder}/AGENTS.md", agent)
    phone.tap("Open the cockpit")
    phone.page.locator("a[href*='proposal?id=']").first.tap()
    phone.tap("Approve")
    phone.sees("Approved proposal 1")
    assert machine.sh(f"tail -1 {folder}/AGENTS.md", agent) == "more"
    assert machine.json(f"-C {folder} verify", owner)["ok"]


def test_for_a_system_ward_it_runs_as_nobody_and_its_port_is_never_free(machine, phone):  # noqa: F811
    machine.protect("/srv/wren")
    assert machine.json(f"cockpit --url {URL} --install")["listens"] == "http://127.0.0.1:8737"
    uid = int(machine.sh(f"ps -o uid= -p {machine.property(UNIT, 'MainPID')}"))
    assert uid not in (0, int(machine.sh("id -u wardfs")))
    approves(machine, phone, "/srv/wren", "root", "agent")
    assert machine.json("-C /srv/wren status")["level"] == "system"
    machine.fails("ls /run/wardfs-cockpit", "agent")
    machine.sh(f"systemctl stop {UNIT}")
    assert "already in use" in machine.fails(f"wardfs cockpit --url {URL}", "agent")
    assert machine.json("cockpit --uninstall") == {"removed": True}
    assert not machine.sh("find /etc/systemd -name 'wardfs-cockpit*'; ss -Htl 'sport = 8737'")


def test_a_user_installs_it_for_their_own_wards(machine, phone):  # noqa: F811
    machine.sh("loginctl enable-linger ida")
    machine.until("systemctl --user is-system-running --wait", "ida")
    machine.populate("/home/ida/wren", "ida")
    machine.sh("wardfs protect /home/ida/wren", "ida")
    machine.sh("wardfs cockpit --url https://old.example --install", "ida")
    machine.sh(f"wardfs cockpit --url {URL} --install", "ida")
    approves(machine, phone, "/home/ida/wren", "ida", "ida")
    assert machine.sh(f"systemctl --user is-enabled {UNIT}", "ida") == "enabled"
    assert "cannot listen on port 8737" in machine.fails(f"wardfs cockpit --url {URL} --install")
    assert machine.json("cockpit --uninstall", "ida") == {"removed": True}
