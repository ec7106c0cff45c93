"""Delete, then create, is one save: with the tools that do so, and call by call."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack

import pytest

from tests.shared import unavailable
from tests.wards import SAMPLE, eventually, note

MORE = "- a line from elsewhere\n"
GIT = "git -c user.name=Ida -c user.email=ida@example.org"
# It evaluates one line at a time, and prints the value or the name of the error.
PUPPET = """
import errno, os, sys
from pathlib import Path
for line in sys.stdin:
    try:
        print(repr(eval(line)), flush=True)
    except OSError as error:
        print(repr(errno.errorcode[error.errno]), flush=True)
"""


@pytest.fixture
def puppet(ward):
    """Starts processes that make the calls they are told to. Each may take a program's name."""
    with ExitStack() as stack:

        def start(name=None):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            command = [sys.executable, "-I", "-S", "-c", PUPPET]
            process = stack.enter_context(subprocess.Popen(command, cwd=ward.dir, **pipes))
            stack.callback(process.kill)

            def call(line):
                print(line, file=process.stdin, flush=True)
                return eval(process.stdout.readline())

            if name:
                call(f"Path('/proc/self/comm').write_text({name!r})")
            call.process = process
            return call

        yield start


@pytest.fixture
def elsewhere(ward):
    with tempfile.TemporaryDirectory(dir=ward.base) as folder:
        if os.stat(folder).st_dev == ward.dir.stat().st_dev:
            unavailable("it is not another filesystem")
        yield folder


def events(ward, path):
    return [(e.event, e.decision) for e in ward.client.log(path) if e.event != "adopt"]


def on_a_branch(ward, tmp_path, changes):
    """Make the branch `other` in a clone outside the ward, and fetch it."""
    script = f"""set -e; git init -q -b main; git add -A; {GIT} commit -qm one
        git clone -q . {tmp_path}/clone; cd {tmp_path}/clone; git switch -qc other
        {changes}
        git add -A; {GIT} commit -qm two
        cd {ward.dir}; git fetch -q {tmp_path}/clone other:other"""
    done = ward.shell(script)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("command", ["switch other", "checkout other", "reset --hard other"])
def test_each_file_that_git_rewrites_gets_the_verdict_of_its_text(ward, tmp_path, need, command):
    need("git")
    changes = f"""printf -- '{MORE}' | tee -a MEMORY.md AGENTS.md BOOTSTRAP.md
        echo summary > memory/today.md; chmod +x BOOTSTRAP.md"""
    on_a_branch(ward, tmp_path, changes)
    assert "unable to unlink" not in ward.shell(f"git {command}").stderr
    for path in ("MEMORY.md", "BOOTSTRAP.md"):
        assert ward.read(path) == SAMPLE[path] + MORE
        assert events(ward, path) == [("write", "permitted")]
    assert os.access(ward.dir / "BOOTSTRAP.md", os.X_OK)
    assert ward.proposed("AGENTS.md") == [SAMPLE["AGENTS.md"] + MORE]
    assert ward.proposed("memory/today.md") == ["summary\n"]
    assert len(ward.proposals()) == 2
    assert ward.shell("git status --short").stdout == " M AGENTS.md\n M memory/today.md\n"
    for proposal in ward.proposals():
        ward.client.approve(proposal)
    assert ward.shell("git status --short").stdout == ""


def test_git_stash_and_pop_save_a_kept_file(ward, need):
    need("git")
    ward.shell(f"git init -q; git add -A; {GIT} commit -qm one; printf -- '{MORE}' >> MEMORY.md")
    assert ward.shell(f"{GIT} stash").returncode == 0
    # The process that writes the older text has not read the line that it drops.
    assert ward.proposed("MEMORY.md") == [SAMPLE["MEMORY.md"]]
    ward.client.approve(ward.proposals()[0])
    assert ward.shell(f"{GIT} stash pop").returncode == 0
    assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"] + MORE
    assert ward.proposals() == []


def test_git_sees_that_a_held_text_of_the_same_size_is_not_there(ward, tmp_path, need):
    need("git")
    os.utime(ward.dir / "memory/today.md", (1e9, 1e9))
    on_a_branch(ward, tmp_path, "sed -i s/today/other/g memory/today.md")
    # So that git can go only by the size, the time of the last write and the inode.
    ward.shell("git config core.trustctime false; git switch other")
    assert ward.proposed("memory/today.md") == [note("other")]
    assert ward.shell("git status --short").stdout == " M memory/today.md\n"


def test_what_git_only_deletes_is_judged_as_soon_as_git_has_ended(ward, tmp_path, need):
    need("git")
    on_a_branch(ward, tmp_path, "git rm -qr BOOTSTRAP.md skills SOUL.md")
    ward.shell("git switch other")
    assert ward.shell("git status --short").stdout == "?? SOUL.md\n?? skills/\n"
    assert not (ward.dir / "BOOTSTRAP.md").exists()
    assert ward.proposed("skills/search/SKILL.md") == [None]
    assert events(ward, "SOUL.md") == [("delete", "refused")]


@pytest.mark.parametrize(
    "command",
    ["install -m 644 $1 $2", "mv $1 $2", "cp --remove-destination $1 $2", "tar xf $1.tar"],
)
def test_a_copy_from_another_filesystem_gets_the_verdict_of_its_text(ward, elsewhere, command):
    def save(path, text):
        script = f"""cd {elsewhere}; mkdir -p memory; cat > {path}; tar cf {path}.tar {path}
            cd {ward.dir}; set -- {elsewhere}/{path} {path}; {command}"""
        return ward.shell(script, input=text).returncode

    assert save("MEMORY.md", SAMPLE["MEMORY.md"] + MORE) == 0
    assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"] + MORE
    for path in ("AGENTS.md", "memory/today.md", "SOUL.md"):
        assert save(path, "summary\n") != 0
        assert ward.read(path) == SAMPLE[path]
        assert ward.proposed(path) == ([] if path == "SOUL.md" else ["summary\n"])


def test_rm_and_a_move_out_of_the_ward_fail_at_once(ward, elsewhere):
    for command in ("rm MEMORY.md", f"mv memory/today.md {elsewhere}", "rm -f SOUL.md"):
        assert "Permission denied" in ward.shell(command).stderr
    assert ward.proposed("MEMORY.md") == ward.proposed("memory/today.md") == [None]


def test_only_the_caller_sees_the_name_hidden_whoever_looks_in_between(ward, puppet):
    tool, other = puppet("git"), puppet("git")
    sight = "os.path.exists('MEMORY.md'), 'MEMORY.md' in os.listdir()"
    with open(ward.dir / "MEMORY.md", "a", buffering=1) as log:
        assert tool(sight) == (True, True)
        assert tool("os.unlink('MEMORY.md')") is None
        for _ in range(2):
            assert other(sight) == (True, True)
            assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"]
            assert tool(sight) == (False, False)
        assert tool("os.system('test -e MEMORY.md')") == 0
        assert tool("os.unlink('MEMORY.md')") == "ENOENT"
        assert other("open('MEMORY.md', 'x')") == "EEXIST"
        tool("(new := open('MEMORY.md', 'xb', 0)).fileno()")
        tool(f"new.write({(SAMPLE['MEMORY.md'] + MORE).encode()!r})")
        assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"]
        assert tool("os.path.samestat(os.fstat(new.fileno()), os.stat('MEMORY.md'))")
        assert tool("new.close()") is None
        log.write("- and one from a log that was open all along\n")
    assert ward.read("MEMORY.md").startswith(SAMPLE["MEMORY.md"] + MORE + "- and one from")
    assert ward.proposals() == []


def test_a_process_that_has_just_written_a_draft_is_replacing_the_file(ward, puppet):
    tool = puppet()
    for draft in ("unrelated.tmp", "NOT-MEMORY.md", ".MEMORY.md.gone.tmp"):
        tool(f"Path({draft!r}).write_text('x')")
    tool("os.unlink('.MEMORY.md.gone.tmp')")
    puppet()("Path('.MEMORY.md.others.tmp').write_text('x')")
    assert tool("os.unlink('MEMORY.md')") == "EACCES"
    tool(f"Path('.sync.MEMORY.md.tmp').write_text({SAMPLE['MEMORY.md'] + MORE!r})")
    assert tool("os.unlink('MEMORY.md')") is None
    assert tool("os.rename('.sync.MEMORY.md.tmp', 'MEMORY.md')") is None
    assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"] + MORE
    assert ward.proposals() == []


def test_if_nothing_comes_the_deletion_is_judged(ward, puppet):
    tool = puppet("syncthing")
    for path in ("BOOTSTRAP.md", "SOUL.md", "MEMORY.md"):
        assert tool(f"os.unlink({path!r})") is None
    assert ward.proposals() == []
    assert eventually(lambda: ward.proposed("MEMORY.md"), 20) == [None]
    assert events(ward, "BOOTSTRAP.md") == [("delete", "permitted")]
    assert events(ward, "SOUL.md") == [("delete", "refused")]
    there = "[os.path.exists(name) for name in ('BOOTSTRAP.md', 'SOUL.md', 'MEMORY.md')]"
    assert tool(there) == puppet()(there) == [False, True, True]


def test_a_late_deletion_does_not_take_what_another_has_written_since(ward, puppet):
    tool = puppet("git")
    tool("os.unlink('BOOTSTRAP.md')")
    ward.shell(f"printf -- '{MORE}' >> BOOTSTRAP.md")
    tool.process.kill()
    tool.process.wait()
    assert ward.read("BOOTSTRAP.md") == SAMPLE["BOOTSTRAP.md"] + MORE
    assert ward.proposed("BOOTSTRAP.md") == [None]


def test_a_folder_can_take_a_hidden_name_only_if_the_deletion_lands(ward, puppet):
    tool = puppet("git")
    tool("os.makedirs('memory/old'), Path('memory/old/empty.md').touch()")
    eventually(lambda: ward.surface("memory/old/empty.md"))
    assert tool("os.unlink('memory/old/empty.md'), os.rmdir('memory/old')") == (None, None)
    assert tool("os.unlink('memory/today.md'), os.rmdir('memory')") == "ENOTEMPTY"
    assert tool("os.unlink('BOOTSTRAP.md'), os.mkdir('BOOTSTRAP.md')") == (None, None)
    assert tool("os.unlink('AGENTS.md'), os.mkdir('AGENTS.md')") == "EACCES"
    assert ward.read("AGENTS.md") == SAMPLE["AGENTS.md"]
    assert ward.proposed("AGENTS.md") == ward.proposed("memory/today.md") == [None]


def test_a_deletion_that_waits_is_judged_when_the_daemon_stops(ward, puppet):
    tool = puppet("git")
    tool("os.unlink('MEMORY.md'), os.chdir('/')")
    ward.unmount()
    ward.mount()
    assert ward.proposed("MEMORY.md") == [None]
