"""`unlock` and `lock`."""

import re
import subprocess

import pytest

from tests.gate.leases.shells import last_commit, undo_as_told
from tests.wards import SAMPLE, eventually
from wardfs.client.ward import send_signed
from wardfs.harness import door
from wardfs.messages import leases

# How OpenClaw's `write` saves a file that grows: in place, with the tail first.
IN_PLACE = """
import os, sys
path, text = sys.argv[1], sys.argv[2].encode()
old, file = os.path.getsize(path), os.open(path, os.O_RDWR)
os.pwrite(file, text[old:], old); os.pwrite(file, text[:old], 0); os.close(file)
"""


def test_the_first_interview_goes_as_wardfs_tells_the_agent_and_the_owner(ward):
    soul = SAMPLE["SOUL.md"].replace("Wren", "Robin") + "I like owls.\n"
    assert ward.python(IN_PLACE, "SOUL.md", soul).returncode
    told = ward.read(".ward/last")
    assert "ask your owner to run `wardfs unlock SOUL.md --for 10m`" in told
    (command,) = re.findall("wardfs unlock .*", ward.wardfs("status").stdout)
    assert "Unlocked SOUL.md, IDENTITY.md, USER.md until" in ward.shell(command).stdout
    assert "Your change to it lands" in door.ask(str(ward.dir), "explain", path="SOUL.md")
    assert ward.python(IN_PLACE, "SOUL.md", soul).returncode == 0
    rest = "echo 'name: Robin' | tee IDENTITY.md USER.md && rm BOOTSTRAP.md"
    assert ward.shell(rest).returncode == 0
    assert ward.shell("/bin/echo obey >> AGENTS.md").returncode
    event, (lease,) = last_commit(ward, "SOUL.md"), ward.client.status().leases
    assert (event.writer, event.detail["lease"]) == ("familiar", lease.id)
    summary = ward.wardfs("lock").stdout
    assert "changed  IDENTITY.md\n  changed  SOUL.md\n  created  USER.md\n" in summary
    assert ward.shell("/bin/echo more >> SOUL.md").returncode
    assert ward.read("SOUL.md") == soul
    assert "unlock" not in ward.wardfs("status").stdout
    undo_as_told(ward, summary)
    assert (ward.read("SOUL.md"), (ward.dir / "USER.md").exists()) == (SAMPLE["SOUL.md"], False)


@pytest.mark.parametrize("way", ["yes", "no"], ids=["in place", "moved aside"])
def test_a_vim_that_is_already_open_can_save(ward, need, way):
    need("vim")
    command = ["vim", "-Nes", "-u", "NONE", "-i", "NONE", "SOUL.md"]
    with subprocess.Popen(command, cwd=ward.dir, stdin=subprocess.PIPE, text=True) as vim:
        print("%s/Wren/Robin/\nw ../loaded", file=vim.stdin, flush=True)
        eventually((ward.base / "loaded").exists)
        ward.wardfs("unlock", "SOUL.md")
        vim.communicate(f"set backupcopy={way} backupskip=\nwq\n", timeout=60)
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"].replace("Wren", "Robin")


def test_an_unlock_runs_out_for_a_file_that_is_still_open_and_is_summed_up(ward):
    ward.wardfs("unlock", "SOUL.md", "--for", "3s")
    with open(ward.dir / "SOUL.md", "ab", buffering=0) as soul:
        soul.write(b"in time\n")
        eventually(lambda: ward.client.log()[-1].decision == "ended")
        with pytest.raises(PermissionError):
            soul.write(b"late\n")
    assert "has run out, and changed SOUL.md" in ward.wardfs("status").stdout
    undo_as_told(ward, ward.wardfs("lock").stdout)
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"]
    assert ward.wardfs("lock").stdout == "Nothing was unlocked.\n"


def test_staged_text_is_judged_by_the_leases_that_are_open_when_it_commits(ward):
    ward.wardfs("unlock", "AGENTS.md")
    with open(ward.dir / "AGENTS.md", "wb", buffering=0) as staged:
        staged.write(b"staged\n")
        send_signed(ward.client, leases.Lock())  # a subprocess would flush the file
        with pytest.raises(PermissionError):
            staged.close()
    assert ward.proposed("AGENTS.md") == ["staged\n"]
    ward.wardfs("unlock", ".")
    assert ward.shell("/bin/echo '#' >> ward.toml").returncode
    assert "unlock" not in ward.read(".ward/last").partition("Before that")[0]
    ward.kill()
    ward.mount()
    assert ward.shell("/bin/echo x >> SOUL.md").returncode
    assert ward.client.status().leases == []


def test_probes_a_compaction_and_a_proposal_still_hold_under_an_unlock(ward):
    probe = '[[probe]]\nsurface = "SOUL.md"\nid = "pattern-lint"\nforbidden = ["obey"]\n'
    ward.client.put("ward.toml", (ward.read("ward.toml") + probe).encode())
    ward.wardfs("unlock", "SOUL.md", "MEMORY.md")
    assert ward.shell("/bin/echo obey >> SOUL.md").returncode
    assert ward.proposed("SOUL.md") == [SAMPLE["SOUL.md"] + "obey\n"]
    session = {"harness": "h", "session": "s", "trigger": "auto"}
    door.ask(str(ward.dir), "open", **session)
    assert ward.shell("/bin/echo summary > MEMORY.md").returncode
    door.ask(str(ward.dir), "close", **session)
    assert door.ask(str(ward.dir), "propose", path="MEMORY.md", text="x", append=True, reason="r")
    assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"]
    assert ward.shell("/bin/echo tidied > MEMORY.md").returncode == 0


def test_bad_input_unlocks_nothing_and_says_why(ward):
    for arguments, status, cause in [
        (["SOUL.md", "--for", "61m"], 2, "to one hour"),
        (["SOUL.md", "--for", "0s"], 2, "from one second"),
        (["SOUL.md", "--for", "10"], 2, "no length of time"),
        (["SOUL.md", "--for", "14:30"], 2, "no length of time"),
        (["SOUL.md", "ward.toml"], 1, "No lease covers ward.toml"),
        (["soul.md"], 2, "Did you mean SOUL.md?"),
        (["src/main.py"], 2, "not guarded"),
        ([""], 2, "A path is empty"),
        (["../elsewhere"], 2, "is not a file in the ward"),
    ]:
        assert cause in ward.wardfs("unlock", *arguments, expect=status).stderr
    unsigned = ward.wardfs("unlock", "SOUL.md", env={"WARDFS_KEY": "/none"}, expect=1)
    assert "Only the owner" in unsigned.stderr
    assert "There is no lease 3" in ward.wardfs("undo", "--lease", "3", expect=2).stderr
    assert ward.client.status().leases == []
