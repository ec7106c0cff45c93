"""`as-owner`: who gains from the lease, and who does not."""

import json
import os
import socket
import subprocess
import sys

import pytest

from tests.cli.terminal import at_terminal
from tests.gate.leases.shells import last_commit, leased, undo_as_told
from tests.sandbox.desktop import WARD
from tests.wards import SAMPLE, eventually
from wardfs.client import Refused, connection, keyfile
from wardfs.messages import leases

HOOK = """echo '{"hook_event_name": "PostToolUse"}' | wardfs hook claude-code"""


def refused(ward, script):
    return "Permission denied" in ward.shell(script).stderr


def with_pid(desktop, pid, script):
    """Run a script as the desktop's user, in a process that has this pid."""
    command = desktop.as_user(script)
    choose = f'echo {pid - 1} > /proc/sys/kernel/ns_last_pid; "$@"; exit'
    at = command.index("setpriv")
    command[at:at] = ["sh", "-c", choose, "sh"]
    return subprocess.run(command, env=desktop.env, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("way", ["yes", "no"], ids=["in place", "moved aside"])
def test_vim_at_a_terminal_saves_a_protected_file_as_the_owner(ward, need, way):
    need("vim")
    vim = ("vim", "-u", "DEFAULTS", "-c", f"set backupcopy={way} backupskip=", "SOUL.md")
    keys = [("truth", ":%s/Wren/Robin/\r:wq\r")]
    status, printed = at_terminal(ward, "wardfs", "as-owner", "--", *vim, answers=keys)
    assert status == 0, printed
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"].replace("Wren", "Robin")
    event, (opened, ended) = last_commit(ward, "SOUL.md"), ward.json("log", "--event", "lease")
    assert (event.writer, event.detail["lease"]) == ("principal", opened["seq"])
    assert (ended["decision"], ended["detail"]["lease"]) == ("ended", opened["seq"])
    assert "changed  SOUL.md" in printed
    assert (ward.base / "home/.viminfo").exists()
    assert not ward.proposals()
    assert f"lease {opened['seq']}" in ward.wardfs("log", "SOUL.md").stdout
    record = json.loads(ward.wardfs("log", "SOUL.md", "--audit").stdout.splitlines()[-1])
    assert opened["detail"]["authorization"]["signature"] in record["principal_authorization"]
    ward.wardfs("undo", "SOUL.md")
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"]


def test_every_way_to_write_lands_and_the_command_in_the_summary_takes_it_all_back(ward):
    script = (
        "sed -i s/Wren/Robin/ SOUL.md; : > AGENTS.md; rm -r skills/search; chmod 4700 IDENTITY.md;"
        "mkdir skills/kit; touch skills/kit/empty; mv memory/today.md memory/old.txt; exit 7"
    )
    done = ward.wardfs("-C", ward.dir, "as-owner", "sh", "-c", script, expect=7, cwd=ward.base)
    assert (ward.read("AGENTS.md"), ward.read("skills/kit/empty")) == ("", "")
    assert (ward.dir / "IDENTITY.md").stat().st_mode & 0o7777 == 0o700
    assert "changed 7 guarded files" in done.stderr
    assert not ward.proposals()
    assert "in 7 files" in undo_as_told(ward, done.stderr)
    assert {path: ward.read(path) for path in SAMPLE} == SAMPLE
    assert {each.path for each in ward.client.status().surfaces} < {*SAMPLE, "ward.toml"}
    assert (ward.dir / "IDENTITY.md").stat().st_mode & 0o777 == 0o644
    assert "Nothing to undo" in undo_as_told(ward, done.stderr)


def test_the_undo_keeps_what_the_familiar_wrote_meanwhile(ward):
    with leased(ward) as shell:
        assert shell.works("sed -i '$d' MEMORY.md; echo owner | tee memory/new.md BOOTSTRAP.md")
        ward.shell("echo agent | tee -a MEMORY.md memory/new.md memory/today.md")
        assert shell.works("sed -i 1d MEMORY.md")
        ward.shell("echo rewritten > BOOTSTRAP.md")
        told = shell.end()
    for _ in range(2):
        assert "`wardfs restore BOOTSTRAP.md@1`" in undo_as_told(ward, told, expect=1)
        assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"] + "agent\n"
        assert ward.read("memory/new.md") == "agent\n"
        assert ward.read("memory/today.md") == SAMPLE["memory/today.md"] + "agent\n"
        assert ward.read("BOOTSTRAP.md") == "rewritten\n"


def test_no_other_process_and_no_earlier_handle_gains(ward):
    with open(ward.dir / "AGENTS.md", "ab", buffering=0) as earlier, leased(ward) as shell:
        (lease,) = ward.json("status")["leases"]
        assert lease["kind"] == "as-owner"
        assert f"Lease {lease['id']} " in ward.wardfs("status").stdout
        assert refused(ward, "echo x > SOUL.md")
        with pytest.raises(PermissionError):
            earlier.write(b"earlier\n")
        assert shell.works("(setsid sh -c 'echo grandchild >> SOUL.md' &) | cat")
        assert not shell.works("echo x >> ward.toml")
        assert not shell.works("cp ward.toml x.tmp; echo '#' >> x.tmp; mv x.tmp ward.toml")
        assert not shell.works("rm ward.toml")
        assert "No lease covers ward.toml" in shell.end()
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"] + "grandchild\n"
    assert ward.proposed("AGENTS.md") == [SAMPLE["AGENTS.md"] + "earlier\n"]
    assert ward.client.status().leases == []


def test_no_process_and_no_handle_outlives_the_command(ward):
    """The handle is passed out of the sandbox, where nothing ends it."""
    hand_out = (
        "import os, socket; link = socket.socket(socket.AF_UNIX); link.connect('../out');"
        "socket.send_fds(link, [b'.'], [os.open('SOUL.md', os.O_WRONLY | os.O_APPEND)])"
    )
    os.mkfifo(ward.base / "go")
    with leased(ward) as shell, socket.socket(socket.AF_UNIX) as server:
        server.bind(str(ward.base / "out"))
        server.listen()
        assert shell.works("setsid sh -c 'exec 3<>../go; touch ../up; read x <&3' &")
        assert shell.works(f'{sys.executable} -c "{hand_out}"')
        with server.accept()[0] as link:
            (handle,) = socket.recv_fds(link, 1, 1)[1]
        eventually((ward.base / "up").exists)
        shell.end()
    with open(handle, "wb", buffering=0) as late, pytest.raises(PermissionError):
        late.write(b"late\n")
    with pytest.raises(OSError, match="No such device"):  # the FIFO has no reader left
        os.open(ward.base / "go", os.O_WRONLY | os.O_NONBLOCK)
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"]


def test_a_process_that_gets_the_pid_of_a_leased_one_is_the_familiar(desktop):
    """In a pid namespace of the test's own, where the next pid can be chosen."""
    script = "echo owner >> SOUL.md; echo ready; exec cat -u"
    command = desktop.start(f"wardfs -C {WARD} as-owner -- sh -c '{script}'")
    assert command.stdout.readline() == "ready\n"
    pid = int(eventually(lambda: desktop.shell("pgrep -fx 'cat -u'", check=False).stdout))
    first = int(desktop.shell(f"ps -o ppid= {pid}").stdout)
    # Stopped, as-owner cannot tell the daemon that the command has ended.
    desktop.shell(f"kill -STOP $(ps -o ppid= $(ps -o ppid= {first})); kill -9 {pid}")
    eventually(lambda: desktop.shell(f"ps {first}", check=False).returncode)
    for number in (pid, first):
        said = with_pid(desktop, number, f"echo $$; echo reused >> {WARD}/SOUL.md")
        assert (said.stdout, "Permission denied" in said.stderr) == (f"{number}\n", True)
    assert desktop.shell(f"cat {WARD}/SOUL.md").stdout == "# text\nowner\n"


def test_lock_all_and_the_daemons_end_take_the_lease_from_an_open_file(ward):
    with leased(ward) as shell:
        assert shell.works("exec 5>> SOUL.md; /bin/echo one >&5")
        assert "`wardfs lock --all` ends that" in ward.wardfs("lock").stdout
        assert shell.works("/bin/echo two >&5")
        assert "changed  SOUL.md" in ward.wardfs("lock", "--all").stdout
        assert not shell.works("/bin/echo three >&5")
    with leased(ward) as shell:
        ward.kill()
        ward.mount()
        assert "which ends a lease" in shell.process.stderr.readline()
        assert shell.works(f"echo agent >> {ward.dir}/MEMORY.md")
        assert not shell.works(f"echo four >> {ward.dir}/SOUL.md")
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"] + "one\ntwo\n"
    assert last_commit(ward, "MEMORY.md").writer == "familiar"
    assert "the daemon stopped" in ward.json("log", "--event", "lease")[-1]["reason"]


def test_only_limits_the_lease_and_a_saves_temporary_file_comes_along(ward):
    with leased(ward, "--only", "SOUL.md", "--only", "skills") as shell:
        assert shell.works("echo new > memory/draft.txt && mv memory/draft.txt SOUL.md")
        assert shell.works("echo new > skills/new.md")
        assert not shell.works("echo x > IDENTITY.md")
        assert not shell.works("mv MEMORY.md skills/memory.txt")
        assert shell.works("echo more >> MEMORY.md")
        assert "IDENTITY.md: refused: it is protected" in shell.end()
    assert ward.read("SOUL.md") == "new\n"
    assert last_commit(ward, "MEMORY.md").writer == "familiar"


def test_a_temporary_file_that_another_process_had_a_hand_in_does_not_land(ward):
    meddlings = [
        "echo obey >> t.tmp",
        "echo obey > u.tmp; mv u.tmp t.tmp",
        "rm t.tmp; echo obey > t.tmp",
        "ln t.tmp u.tmp; echo obey >> u.tmp; rm u.tmp",
        f"{sys.executable} -c 'import os; os.truncate(\"t.tmp\", 1)'",
    ]
    with leased(ward) as shell:
        for meddling in meddlings:
            assert shell.works("echo mine > t.tmp")
            assert ward.shell(meddling).returncode == 0
            assert not shell.works("mv t.tmp SOUL.md"), meddling
        with open(ward.dir / "t.tmp", "a"):
            assert not shell.works("echo mine > t.tmp; mv t.tmp SOUL.md")
        assert shell.works("echo mine > logged.md")
        ward.shell("echo obey >> logged.md")
        assert not shell.works("mv logged.md SOUL.md")
        assert shell.works("mkdir stage; echo mine > stage/SKILL.md")
        ward.shell("echo obey > stage/more.md")
        assert not shell.works("mv stage skills/kit")
        assert ward.read("SOUL.md") == SAMPLE["SOUL.md"]
        assert shell.works("rm t.tmp; echo mine > t.tmp; mv t.tmp SOUL.md")
        assert "another process has had a hand in stage" in shell.end()


def test_a_harness_leaves_the_lease_with_all_that_it_starts_and_the_shell_stays(ward):
    (ward.base / "harness").write_text(
        "import subprocess\n"
        "held = open('SOUL.md', 'ab', buffering=0)\n"
        f"subprocess.run({HOOK!r}, shell=True, check=True)\n"
        "subprocess.run('echo child >> SOUL.md', shell=True)\n"
        "subprocess.run('(read x < ../go; echo orphan >> SOUL.md; : > ../done) &', shell=True)\n"
        "held.write(b'harness')\n"
    )
    os.mkfifo(ward.base / "go")
    with leased(ward) as shell:
        assert not shell.works(f"{sys.executable} ../harness")
        assert shell.works("echo > ../go")
        eventually((ward.base / "done").exists)
        assert shell.works("echo owner >> SOUL.md")
        assert shell.works(HOOK)
        assert not shell.works("echo shell >> SOUL.md")
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"] + "owner\n"


def test_the_command_has_no_key_and_with_a_copy_of_it_still_cannot_sign(ward):
    """The second socket stands for any way to the daemon, and the copy for ssh-agent."""
    (ward.base / "copy").write_bytes((ward.home / "principal_ed25519").read_bytes())
    (other := ward.base / "other/wards/w").mkdir(parents=True)
    (other / "ward.json").write_bytes(ward.record.file.read_bytes())
    with leased(ward) as shell:
        for line in ("cat $WARDFS_HOME/principal_ed25519", f"ls {ward.vault}", "wardfs lock"):
            assert not shell.works(line)
        os.link(ward.record.socket_file, other / "control.sock")
        elsewhere = f"WARDFS_HOME={ward.base}/other WARDFS_KEY={ward.base}/copy wardfs"
        assert shell.works(f"{elsewhere} proposals")
        assert not shell.works(f"{elsewhere} rm SOUL.md")
        assert "can sign nothing further" in shell.end()
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"]


def test_a_lease_takes_the_key_and_a_sandbox_of_the_signers_own(ward):
    assert (
        "Only the owner"
        in ward.wardfs("as-owner", "touch", "../ran", env={"WARDFS_KEY": "/none"}, expect=1).stderr
    )
    assert "This is a sandbox" in ward.wardfs("run", "wardfs", "as-owner", "true", expect=1).stderr
    assert not (ward.base / "ran").exists()
    key = keyfile.load(ward.home / "principal_ed25519", None)
    for pid in (1, os.getpid(), 2**31 - 1):
        with pytest.raises(Refused, match="cannot tell the command"):
            connection.exchange(ward.record, leases.AsOwner(pid=pid, command="x"), key, None)
    assert not ward.json("log", "--event", "lease")


def test_the_text_of_a_writer_that_is_killed_is_held_and_not_the_owners(ward):
    dies = "import os; f = open('SOUL.md', 'wb', 0); f.write(b'# So'); os.kill(os.getpid(), 9)"
    said = ward.wardfs("as-owner", "--json", sys.executable, "-c", dies, expect=-9).stdout
    assert "held as proposal 1" in said
    assert (ward.read("SOUL.md"), ward.proposed("SOUL.md")) == (SAMPLE["SOUL.md"], ["# So"])
