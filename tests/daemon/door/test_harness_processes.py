"""`harness_may_sign`: a harness that has called the hooks, and what it starts, cannot sign."""

import json
import os
import subprocess
import sys

import pytest

from tests.cli.terminal import at_terminal
from tests.wards import SAMPLE, eventually
from wardfs.daemon.door.harness_processes import HarnessProcesses
from wardfs.gate.notices import ASK_THE_OWNER
from wardfs.policy import PRESETS, load, preset

EVENT = json.dumps({"hook_event_name": "PostToolUse"})
HOOK = f"echo '{EVENT}' | wardfs hook claude-code"
# Runs each line that it is sent in a shell, or in itself after a "!", and prints the outcome.
HARNESS = """
import json, subprocess, sys
for line in sys.stdin:
    try:
        said = exec(line[1:]) if line[0] == "!" else subprocess.getoutput(line)
    except Exception as error:
        said = error
    print(json.dumps(str(said)), flush=True)
"""
REFUSED = "it came from inside an agent's harness"


@pytest.fixture
def harness(ward):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    command = [sys.executable, "-c", HARNESS]
    with subprocess.Popen(command, cwd=ward.dir, env=ward.env, **pipes) as process:

        def do(line):
            print(line, file=process.stdin)
            return json.loads(process.stdout.readline())

        yield do


@pytest.fixture
def strict(ward):
    rules = ward.read("ward.toml").replace("# harness_may_sign", "harness_may_sign")
    ward.client.put("ward.toml", rules.encode())
    ward.shell("echo more | tee -a AGENTS.md")
    return ward


def test_every_preset_sets_it_and_an_older_policy_is_left_as_it_was():
    assert not any(load(preset(name, "x")).document.wardfs.harness_may_sign for name in PRESETS)
    assert load(b'principal_key_fingerprint = "x"').document.wardfs.harness_may_sign


def test_a_harness_cannot_sign_nor_can_what_it_starts_but_the_owner_can(strict, harness):
    harness(HOOK)
    told = harness("wardfs approve 1")
    assert REFUSED in told
    assert "ask your owner" in told
    deep = "f() { if [ $1 = 0 ]; then setsid -w wardfs approve 1; else (f $(($1 - 1))); fi; :; }"
    assert REFUSED in harness(f"{deep}; f 20")
    assert REFUSED in harness("!from wardfs.client import Ward; Ward('.').put('SOUL.md', b'')")
    assert "AGENTS.md" in harness("wardfs proposals")
    assert [strict.read(name) for name in ("SOUL.md", "AGENTS.md")] == [
        SAMPLE["SOUL.md"],
        SAMPLE["AGENTS.md"],
    ]
    refusals = [e for e in strict.client.log() if e.decision == "refused"]
    assert {(e.writer, REFUSED in e.reason) for e in refusals} == {("familiar", True)}
    strict.wardfs("approve", "1")


def test_without_the_key_a_harness_signs_as_any_process_does(ward, harness):
    harness(f"echo more | tee -a AGENTS.md; {HOOK}; wardfs approve 1")
    assert ward.read("AGENTS.md").endswith("more\n")


def test_trying_the_hook_at_a_prompt_does_not_lock_the_owner_out(strict):
    answers = [("ready>", f"{HOOK}; wardfs approve 1; exit\n")]
    status, printed = at_terminal(strict, "env", "PS1=ready>", "bash", "--norc", answers=answers)
    assert status == 0, printed
    strict.client.put("SOUL.md", b"by the process that started that shell\n")


def test_a_harness_is_forgotten_once_it_has_ended():
    harnesses, before = HarnessProcesses(), len(os.listdir("/proc/self/fd"))
    starts = "import subprocess as s; s.run(['sh', '-c', 'echo $$; read x'])"
    for _ in range(3):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-I", "-S", "-c", starts], **pipes) as process:
            harnesses.note(hook := int(process.stdout.readline()))
            assert harnesses.behind(hook).endswith(f"[{process.pid}]")
            assert harnesses.behind(os.getpid()) is None
        assert harnesses.behind(process.pid) is None
    assert len(os.listdir("/proc/self/fd")) == before + 1


def test_whatever_names_a_command_to_the_model_tells_it_to_ask_its_owner(ward, harness):
    harness("rm SOUL.md MEMORY.md")
    eventually(ward.proposals)
    news = json.loads(harness(HOOK))["hookSpecificOutput"]["additionalContext"]
    for told in (news, ward.read(".ward/last"), ward.read(".ward/status")):
        assert "`wardfs " in told
        assert told.rstrip().endswith(ASK_THE_OWNER)
