"""The principal's commands on a system ward: with sudo, and as a member of the group wardfs."""

import re
import subprocess

import pytest

from tests.shared import REPO, lengthy
from tests.wards import SAMPLE
from wardfs import mountpoint

DIR = "/srv/wren"
INBOX = """
import http.server as h
class Handler(h.BaseHTTPRequestHandler):
    def do_POST(self):
        print(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.send_response(200); self.end_headers()
server = h.HTTPServer(("127.0.0.1", 8080), Handler)
server.timeout = 50
print(flush=True)
server.handle_request()
"""


@pytest.fixture(scope="module")
def machine(machine):
    machine.sh("echo 'ida ALL=(ALL) NOPASSWD:SETENV: ALL' > /etc/sudoers.d/ida")
    machine.populate("/home/agent/workspace")
    page = (REPO / "docs/how-to/run-as-a-service.md").read_text()
    steps = re.search("```sh\n(.*?)```", page, re.DOTALL)[1]
    assert "Level    system:" in machine.sh(f"umask 077; {steps}", "ida")
    return machine


def test_editing_and_deciding_leave_files_that_the_familiar_and_the_daemon_can_use(machine):
    machine.fails(f"cd {DIR}; /bin/echo blind > MEMORY.md", "agent")
    machine.sh(
        f"""cd {DIR}; umask 077
        sudo EDITOR='sed -i s/Wren/Robin/' wardfs edit SOUL.md
        echo note | sudo wardfs put memory/deep/new.md
        sudo wardfs approve MEMORY.md
        sudo wardfs restore MEMORY.md@1
        sudo wardfs unmount; cd /
        sudo wardfs -C {DIR} log; sudo wardfs mount {DIR}""",
        "ida",
    )
    machine.sh(
        f"cd {DIR}; echo more | tee -a MEMORY.md memory/deep/new.md; grep Robin SOUL.md", "agent"
    )
    assert machine.json(f"-C {DIR} verify")["ok"]


def test_apply_runs_as_the_familiar_and_its_work_is_committed(machine):
    script = "id -un | tee -a AGENTS.md free.txt"
    machine.sh(f"cd {DIR}; sudo wardfs apply --yes -- sh -c '{script}'", "ida")
    said = machine.sh(f"cd {DIR}; echo more >> free.txt; tail -n1 AGENTS.md; cat free.txt", "agent")
    assert said.split() == ["agent", "agent", "more"]


def test_a_writer_that_run_has_named_is_known_inside_the_confinement(machine):
    machine.sh(f"cd {DIR}; sudo wardfs run --as cron -- sh -c 'echo woke >> MEMORY.md'", "ida")
    last = machine.json(f"-C {DIR} log MEMORY.md")[-1]
    assert (last["writer"], last["uid"]) == ("cron", 4201)


def test_a_change_by_the_principal_wakes_the_familiars_file_watchers(machine):
    watch = (
        "import inotify_simple as i; w = i.INotify(); w.add_watch('.', i.flags.MODIFY); "
        "print(flush=True); print(w.read(50_000)[0].name)"
    )
    command = machine.command(f'cd {DIR}; /opt/wardfs/bin/python -c "{watch}"', "agent")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watcher:
        watcher.stdout.readline()
        machine.sh(f"echo name: Lark | wardfs -C {DIR} put IDENTITY.md")
        assert watcher.stdout.read() == "IDENTITY.md\n"


def test_an_alert_gets_out_of_the_confinement(machine):
    command = machine.command(f"/opt/wardfs/bin/python -c '{INBOX}'")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as inbox:
        inbox.stdout.readline()
        machine.sh(
            f"cd {DIR}; echo json://localhost:8080 | wardfs alerts add a; wardfs alerts test"
        )
        assert b"This is a test" in inbox.stdout.read()
    machine.sh(f"wardfs -C {DIR} alerts remove a")


@lengthy
def test_a_member_of_the_group_with_a_trusted_key_needs_sudo_only_for_the_store(machine):
    machine.sh("usermod -aG wardfs ida")
    assert "was not signed" in machine.fails(f"echo x | wardfs -C {DIR} put SOUL.md", "ida")
    machine.sh(
        f"""mkdir -p ~/.config/wardfs; cd ~/.config/wardfs
        ssh-keygen -q -t ed25519 -N '' -f principal_ed25519
        sudo wardfs -C {DIR} key add principal_ed25519.pub
        cd {DIR}; EDITOR='sed -i s/truth/facts/' wardfs edit SOUL.md; grep facts SOUL.md""",
        "ida",
    )
    assert [each["level"] for each in machine.json("list", "ida")] == ["system"]
    assert machine.findings("", "ida") == {}
    for command in ("backup ~/b.tar", "unprotect", "key recover"):
        assert "with sudo" in machine.fails(f"wardfs -C {DIR} {command}", "ida")
    machine.sh(f"wardfs unmount {DIR}; ! mountpoint {DIR}", "ida")
    assert f"`sudo wardfs -C {DIR} mount`" in machine.fails(f"wardfs -C {DIR} status", "ida")
    machine.sh(f"sudo wardfs mount {DIR}", "ida")


@lengthy
def test_it_is_carried_to_other_system_wards(machine):
    machine.sh(f"cd /root; wardfs -C {DIR} backup b.tar; wardfs -C {DIR} export w.weave")
    assert "belongs to root" in machine.fails("wardfs import /root/w.weave /srv/new --system")
    machine.sh("test ! -e /srv/new; install -d -o agent -g agent /srv/new")
    for command in ("recover /root/b.tar /srv/old", "import /root/w.weave /srv/new"):
        found = machine.json(f"{command} --system")
        name = found["directory"].removeprefix("/srv/")
        assert (found["level"], found["warnings"]) == ("system", [])
        assert machine.sh(f"systemctl is-enabled wardfs@srv-{name}") == "enabled"
        machine.sh(f"echo more >> /srv/{name}/MEMORY.md", "agent")
    machine.sh("wardfs unprotect /srv/old; test -x /sbin/mount.wardfs")
    machine.sh(f"systemctl restart wardfs@srv-wren; cmp {DIR}/SOUL.md /srv/new/SOUL.md")


@lengthy
def test_a_lost_key_is_recovered(machine):
    machine.sh("rm /root/.config/wardfs/*")
    pid = machine.json(f"-C {DIR} status")["pid"]
    assert f"kill {pid}" in machine.fails(f"wardfs -C {DIR} key recover")
    machine.sh(f"kill {pid}")
    machine.until(f"! mountpoint {DIR} && wardfs -C {DIR} key recover")
    machine.sh(f"wardfs mount {DIR}; wardfs -C {DIR} put SOUL.md", input=SAMPLE["SOUL.md"])


@lengthy
def test_a_damaged_store_fails_the_unit_and_is_rebuilt(machine):
    state = machine.json(f"-C {DIR} status")["vault"].removesuffix("/vault")
    machine.sh(f"systemctl stop wardfs@srv-wren; rm -f {state}/*-wal; echo x > {state}/store.db")
    assert "rebuild" in machine.fails(f"wardfs mount {DIR}")
    assert machine.sh(f"ls {DIR}", "agent") == mountpoint.NOTE
    assert machine.json(f"-C {DIR} rebuild --yes")["level"] == "system"
    machine.sh(f"echo more >> {DIR}/MEMORY.md; ! echo x >> {DIR}/SOUL.md", "agent")
