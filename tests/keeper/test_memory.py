"""What the gate knows only in memory goes on under the next daemon."""

import os
import subprocess
import sys

import pytest

from tests.daemon.door.test_harness_processes import HOOK, REFUSED, harness  # noqa: F401
from tests.gate.leases.shells import last_commit, leased
from tests.keeper.daemons import crash, restart
from tests.sandbox.conftest import bubblewrap  # noqa: F401
from tests.wards import SAMPLE, eventually
from wardfs.harness import door

SAID = {"harness": "test", "session": "one", "trigger": "auto"}


def test_a_leased_command_keeps_its_lease_and_nobody_gains_it(ward, bubblewrap):  # noqa: F811
    with leased(ward) as shell:
        assert shell.works("exec 5>> SOUL.md; echo mine > draft; echo mine > spoilt")
        assert ward.shell("echo theirs >> spoilt").returncode == 0
        for change in (restart, crash):
            change(ward)
            assert shell.works("/bin/echo open >&5; /bin/echo new >> IDENTITY.md")
            assert ward.shell("/bin/echo no >> SOUL.md").returncode
        assert not shell.works("mv spoilt AGENTS.md")
        assert shell.works("mv draft AGENTS.md")
        told = shell.end()
    assert all(f"changed  {name}" in told for name in ("SOUL.md", "IDENTITY.md", "AGENTS.md")), told
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"] + "open\n" * 2
    assert last_commit(ward, "IDENTITY.md").writer == "principal"


def test_an_unlock_goes_on_and_one_that_was_ended_does_not_return(ward, change):
    ward.wardfs("unlock", "SOUL.md")
    change(ward)
    assert ward.shell("/bin/echo one >> SOUL.md").returncode == 0
    ward.wardfs("lock")
    change(ward)
    assert ward.shell("/bin/echo two >> SOUL.md").returncode


def test_a_compaction_stays_open_and_its_session_labels_writes(ward, change):
    def hook(op, **said):
        script = f"from wardfs.harness import door; door.ask({str(ward.dir)!r}, {op!r}, **{said!r})"
        subprocess.run([sys.executable, "-c", script], check=True)

    hook("session", session="one", phase="turn")
    door.ask(str(ward.dir), "open", **SAID)
    change(ward)
    with pytest.raises(PermissionError):
        (ward.dir / "MEMORY.md").write_text(ward.read("MEMORY.md").replace("memory3a", ""))
    held = ward.json("log", "MEMORY.md")[-1]
    assert (held["channel"].lower(), held["session"]) == ("forced", "one")
    door.ask(str(ward.dir), "close", **SAID)
    opened, closed = (each for each in ward.json("log", "--event", "compaction"))
    assert closed["detail"]["opened"] == opened["seq"]


def test_a_harness_still_cannot_sign_and_is_still_told_its_news(ward, harness, change):  # noqa: F811
    rules = ward.read("ward.toml").replace("# harness_may_sign", "harness_may_sign")
    ward.client.put("ward.toml", rules.encode())
    harness(HOOK)
    harness("echo x >> SOUL.md")
    change(ward)
    assert REFUSED in harness("echo x | wardfs put SOUL.md")
    if change is restart:
        assert "SOUL.md was not changed" in harness(HOOK)


def test_a_request_at_the_door_is_answered_by_the_next_daemon(ward, change):
    with open(ward.dir / ".ward/door", "r+b", buffering=0) as asked:
        asked.write(b'{"op": "explain", "path": "SOUL.md"}')
        change(ward)
        start = asked.read(15)
        change(ward)
        assert (start + asked.read()).lstrip().startswith(b'{"result": "SOUL.md is protected.')


def test_a_name_that_git_has_deleted_to_write_it_anew_stays_hidden_from_it_alone(ward, change):
    script = """import ctypes, os, sys
ctypes.CDLL(None).prctl(15, b"git")
text = open("MEMORY.md").read()
os.unlink("MEMORY.md")
print(flush=True), input()
open("MEMORY.md", "x").write(text + "more\\n")"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], cwd=ward.dir, **pipes) as git:
        git.stdout.readline()
        change(ward)
        assert os.path.exists(ward.dir / "MEMORY.md")
        git.communicate("\n")
    assert git.returncode == 0
    eventually(lambda: ward.read("MEMORY.md") == SAMPLE["MEMORY.md"] + "more\n")
