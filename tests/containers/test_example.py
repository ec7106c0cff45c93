"""mount/compose.yaml and its entry point, run with namespaces."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.containers.engine import Host
from tests.shared import unavailable
from tests.wards import SAMPLE, eventually, populate

WARD = "/agent/workspace"
TICK_A_BOX = f"sed -i s/today0a/done/ {WARD}/memory/today.md"


@pytest.fixture
def host(fuse, need, user):
    need("unshare", "nsenter", "setpriv", "findmnt", "chattr")
    if os.geteuid() or user.run("unshare", "--mount", "--pid", "--fork", "true").returncode:
        unavailable("standing in for a container engine needs root and namespaces")
    with Host(user.base) as made:
        populate(made.agent / "workspace", SAMPLE)
        user.run("chown", "-R", "1000:1000", made.agent / "workspace")
        yield made


def ask(daemon, *command):
    done = daemon.exec("container-entry", *command, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def memory(harness):
    return harness.exec("cat", f"{WARD}/MEMORY.md").stdout


def test_the_harness_gets_the_mount_and_nothing_else(host):
    daemon = host.start("wardfs").healthy()
    harness = host.start("harness")
    assert harness.sh(TICK_A_BOX).returncode == 0
    assert harness.sh(f"cd {WARD}; echo new > memory/new.md; echo free > src/new").returncode == 0
    assert harness.sh(f"stat -c %u {WARD}/memory/new.md {WARD}/src/new").stdout == "1000\n1000\n"
    assert ask(daemon, "log", "memory/today.md")[-1]["chain"][0].startswith("sed[")

    for attempt in ("echo x >> SOUL.md", "echo x >> AGENTS.md", "umount -l .", "mkdir ../other"):
        assert harness.sh(f"cd {WARD} && {attempt}").returncode, attempt
    ask(daemon, "approve", "AGENTS.md")
    assert harness.sh(f"cat {WARD}/AGENTS.md").stdout == SAMPLE["AGENTS.md"] + "x\n"

    look = (
        "find / /dev/fuse -maxdepth 6 \\( -path /proc -o -path /usr -o -path /etc \\) -prune -o "
        "\\( -name vault -o -name 'principal_*' -o -name '*.sock' -o -name fuse \\) "
        "-printf '%f\\n'; cat /proc/[0-9]*/cmdline | grep -ao 'wardfs[.]daemon'"
    )
    hidden = {"vault", "principal_ed25519", "control.sock", "fuse", "wardfs.daemon"}
    assert (hidden <= set(daemon.sh(look).stdout.split()), harness.sh(look).stdout) == (True, "")


def test_a_running_harness_outlives_the_daemon_and_the_daemons_container(host):
    daemon = host.start("wardfs").healthy()
    harness = host.start("harness")
    script = f"""cd {WARD}; exec 3>> memory/today.md; touch src/in
    until [ -e src/go ]; do sleep 0.1; done; echo later >&3 && tail -n1 memory/today.md"""
    with ThreadPoolExecutor() as pool:
        inside = pool.submit(harness.sh, script)
        eventually(lambda: harness.sh(f"test -e {WARD}/src/in").returncode == 0, 60)
        assert daemon.sh(f"kill -9 {ask(daemon, 'restart')['pid']}").returncode == 0
        assert harness.sh(f"touch {WARD}/src/go").returncode == 0
        assert inside.result().stdout == "later\n"
    for how, status in ((signal.SIGKILL, -signal.SIGKILL), (signal.SIGTERM, 0)):
        kept = memory(harness)
        eventually(lambda: len(memory(harness)) > len(kept))  # noqa: B023
        kept = memory(harness)
        assert daemon.stop(how) == status, daemon.logs()
        for attempt in (f"echo x > {WARD}/SOUL.md", f"mv {WARD} /agent/old", f"chmod 777 {WARD}"):
            assert harness.sh(attempt).returncode, attempt
        daemon = host.start("wardfs").healthy()
        assert memory(harness).startswith(kept)
    kept = memory(harness)
    eventually(lambda: len(memory(harness)) > len(kept))
    assert harness.sh(TICK_A_BOX).returncode == 0
    assert (ask(daemon, "verify")["ok"], "stray" in daemon.logs()) == (True, False)

    daemon.stop()
    assert host.start("wardfs", "unprotect").wait() == 0
    soul = host.agent / "workspace/SOUL.md"
    assert soul.read_text() == SAMPLE["SOUL.md"]
    assert (soul.stat().st_uid, soul.parent.stat().st_uid) == (1000, 1000)


def test_a_daemon_that_cannot_see_the_harness_holds_its_edits(host):
    """Why the example has `pid: host`."""
    host.start("wardfs", pid=None).healthy()
    assert host.start("harness").sh(TICK_A_BOX).returncode


def test_a_layout_that_would_not_guard_is_refused_before_any_file_moves(host):
    state, agent = host.services["wardfs"]["volumes"]
    private = host.start("wardfs", volumes=[state, {**agent, "bind": {}}])
    assert (private.wait(), "rshared" in private.logs()) == (2, True)
    os.chown(host.agent, 1000, 1000)
    movable = host.start("wardfs")
    assert (movable.wait(), "chown root" in movable.logs()) == (2, True)
    assert (host.agent / "workspace/SOUL.md").read_text() == SAMPLE["SOUL.md"]
