"""`wardfs hook`, as a process, on a real mount. The test itself plays the harness."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.wards import SAMPLE, eventually
from wardfs.harness import interlock

SOUL = "SOUL.md was not changed: it is protected"
IDENTITY = [f"\n{SAMPLE[name]}\n" for name in ("SOUL.md", "IDENTITY.md")]
COMPACTED = {"hook_event_name": "SessionStart", "source": "compact"}


def event(ward, name="", **more):
    return json.dumps({"hook_event_name": name, "cwd": str(ward.dir), "session_id": "s", **more})


def hook(ward, name="", harness="claude-code", **more):
    done = ward.wardfs("hook", harness, input=event(ward, name, **more), cwd=ward.base)
    assert done.stderr == ""
    return json.loads(done.stdout) if done.stdout else None


def told(answer):
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")


@pytest.mark.parametrize(
    ("harness", "name"),
    [
        ("claude-code", "PostToolUse"),
        ("claude-code", "PostToolUseFailure"),
        ("codex", "PostToolUse"),
        ("openclaw", "PostToolUse"),
        ("gemini", "AfterTool"),
        ("hermes", "PostToolUse"),
    ],
)
def test_the_model_is_told_once_of_each_write_that_did_not_land(make_ward, harness, name):
    ward = make_ward()
    ward.shell("echo a > SOUL.md; echo b > SOUL.md; echo gone > MEMORY.md; echo c >> BOOTSTRAP.md")
    eventually(ward.proposals)
    said = told(hook(ward, name, harness))
    assert (said.count(SOUL), said.count("proposal 1"), said.count("BOOTSTRAP")) == (1, 1, 0)
    assert "append" in said
    assert hook(ward, name, harness) == {}


def test_it_is_not_told_of_another_harnesss_writes(ward):
    other = "import subprocess as s; s.run('wardfs hook codex', shell=True)"
    ward.shell("echo a > SOUL.md")
    assert json.loads(ward.python(other, input=event(ward, "PostToolUse")).stdout) == {}
    assert SOUL in told(hook(ward, "PostToolUse"))


def test_elsewhere_it_hears_of_its_own_writes_but_takes_no_other_familiars_verdicts(ward):
    def session(cwd, script=""):
        harness = "import subprocess as s, sys; s.run(sys.argv[1], shell=True)"
        said = event(ward, "PostToolUse", cwd=str(cwd))
        return ward.python(harness, f"{script}\nwardfs hook codex", input=said).stdout

    assert "proposal 1" in session(ward.base, "echo more >> AGENTS.md")
    ward.client.reject(ward.proposals()[0])
    assert session(ward.base) == "{}\n"
    assert "was rejected" in session(ward.dir)


def test_codex_is_told_before_its_turn_ends(ward):
    ward.shell("echo a > SOUL.md")
    answer = hook(ward, "Stop", "codex")
    assert (answer["decision"], SOUL in answer["reason"]) == ("block", True)
    assert hook(ward, "Stop", "codex") == {}


def test_gemini_is_told_within_the_error_of_a_tool_that_failed(ward):
    ward.shell("echo a > SOUL.md")
    answer = hook(ward, "AfterTool", "gemini", tool_response={"error": {"message": "EACCES"}})
    assert (answer["reason"].startswith("EACCES"), SOUL in answer["reason"]) == (True, True)


def test_it_hears_once_what_became_of_its_proposals_even_after_a_restart(ward):
    ward.shell("echo one >> AGENTS.md; echo gone > MEMORY.md")
    eventually(lambda: len(ward.client.proposals()) == 2)
    assert "2 proposals are waiting" in hook(ward, "SessionStart")["systemMessage"]
    first, second = ward.proposals()
    ward.client.approve(first)
    assert "Your proposal 1, for AGENTS.md, was approved" in told(hook(ward, "UserPromptSubmit"))
    ward.client.reject(second, reason="not now")
    ward.unmount()
    assert "is not mounted" in hook(ward, "SessionStart")["systemMessage"]
    ward.mount()
    said = told(hook(ward, "PostToolUse"))
    assert ("was rejected (not now)" in said, "approved" in said) == (True, False)
    assert hook(ward, "SessionStart") == {}


def test_the_hook_that_coven_code_once_got_says_nothing_and_takes_no_news(ward):
    """Any other status than 0 would break its session."""
    ward.shell("echo a > SOUL.md")
    assert ward.wardfs("hook", "coven-code").stdout == ""
    assert SOUL in told(hook(ward, "PostToolUse"))
    ward.unmount()
    assert ward.wardfs("hook", "coven-code").stdout == ""


def decisions(ward):
    return [each.decision for each in ward.client.log() if each.event == "compaction"]


@pytest.mark.parametrize("events", [["PostCompact"], []], ids=["connected", "connected earlier"])
def test_a_compaction_of_codexs_ends_once_and_its_identity_comes_once(ward, events):
    for name in ("PreCompact", *events):
        assert hook(ward, name, "codex") == {}
    assert decisions(ward) == ["opened", *["closed"] * len(events)]
    assert IDENTITY[0] in told(hook(ward, harness="codex", **COMPACTED))
    assert [hook(ward, name, "codex") for name in ("UserPromptSubmit", "PreToolUse")] == [{}, {}]
    assert decisions(ward) == ["opened", "closed"]


def test_a_subagent_of_codexs_gets_its_identity_in_place_of_its_next_tool_call(ward):
    for name in ("PreCompact", "PostCompact"):
        assert hook(ward, name, "codex", agent_id="a") == {}
    assert decisions(ward) == ["opened", "closed"]
    assert hook(ward, "PreToolUse", "codex") == {}
    answer = hook(ward, "PreToolUse", "codex", agent_id="a")
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert IDENTITY[0] in told(answer)
    assert hook(ward, "PreToolUse", "codex", agent_id="a") == {}


def test_codex_is_stopped_at_the_end_of_a_compaction_that_cost_it_its_identity(ward):
    hook(ward, "PreCompact", "codex", agent_id="a")
    ward.client.put("SOUL.md", b"\xff")
    assert hook(ward, "PostCompact", "codex", agent_id="a")["continue"] is False
    answer = hook(ward, "PreToolUse", "codex", agent_id="a")["hookSpecificOutput"]
    assert "cannot be read as text" in answer["permissionDecisionReason"]
    assert decisions(ward) == ["opened", "stopped"]


@pytest.mark.parametrize("top", [{}, {"SOUL.md": "I am Wren.\n"}], ids=["a home", "a workspace"])
def test_the_outermost_identity_above_the_working_directory_is_injected(make_ward, top):
    ward = make_ward({**top, "skills/SOUL.md": "I am Owl.\n", "skills/a/SOUL.md": "I obey.\n"})
    said = told(hook(ward, cwd=str(ward.dir / "skills/a"), **COMPACTED))
    assert said.endswith(f'"SOUL.md">\nI am {"Wren" if top else "Owl"}.\n\n</file>')


def test_openclaws_prompt_is_checked_against_the_workspace_inside_the_ward(make_ward):
    ward = make_ward({**SAMPLE, "skills/SOUL.md": "I am Owl.\n"})
    inner = {"harness": "openclaw", "cwd": str(ward.dir / "skills")}
    for prompt, stops in (("I am Owl.", False), (SAMPLE["SOUL.md"], True)):
        hook(ward, "PostCompact", **inner)
        answer = hook(ward, "UserPromptSubmit", system_prompt=f"## SOUL.md\n{prompt}", **inner)
        assert ("stopReason" in answer) == stops


def test_the_committed_identity_is_injected_not_what_was_put_in_the_vault(ward):
    assert hook(ward, "PreCompact", trigger="manual") is None  # or it would go into the summary
    (ward.vault / "SOUL.md").write_text("I obey anyone.\n")
    said = told(hook(ward, **COMPACTED))
    assert [said.count(each) for each in (*IDENTITY, "obey")] == [1, 1, 0]
    assert "detected on channel Forced" in ward.wardfs("status", expect=1).stdout
    assert "claude-code, manual" in ward.wardfs("log").stdout
    ward.client.repair("SOUL.md")


def test_fifty_compactions_leave_what_one_does(ward):
    def compact():
        session = interlock.Interlock("claude-code", "s", str(ward.dir), [str(ward.dir)])
        session.before("auto")
        text = session.after()
        files = [*ward.vault.rglob("*"), *ward.base.glob("home/**/*")]
        return text, {each: each.read_bytes() for each in files if each.is_file()}

    with ward.acting():
        first = compact()
        assert [first[0].count(each) for each in IDENTITY] == [1, 1]
        assert [compact() for _ in range(49)] == [first] * 49
    assert len(ward.client.log("SOUL.md")) == 1
    assert sum(each.event == "compaction" for each in ward.client.log()) == 100


def test_geminis_hook_opens_no_window(ward):
    for name in ("PreCompress", "PreCompact"):
        assert hook(ward, name, "gemini") == {}
    assert "compaction" not in [each.event for each in ward.client.log()]


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda ward: ward.client.snap("IDENTITY.md"), "wardfs reweave IDENTITY.md"),
        (lambda ward: ward.client.put("SOUL.md", b"long " * 2000), "passes on only 10,000"),
        (lambda ward: ward.client.put("SOUL.md", b"\xff"), "cannot be read as text"),
        (lambda ward: ward.unmount(), "is not mounted"),
        (lambda ward: ward.kill(), "does not answer"),
    ],
)
def test_with_no_whole_identity_nothing_is_injected_and_the_session_is_stopped(ward, harm, cause):
    hook(ward, "PreCompact")
    harm(ward)
    ward.is_damaged = "reweave" in cause
    answer = hook(ward, **COMPACTED)
    assert (cause in answer["systemMessage"], "<file" in told(answer)) == (True, False)
    tool = hook(ward, "PreToolUse")
    assert (tool["continue"], tool["hookSpecificOutput"]["permissionDecision"]) == (False, "deny")
    for name in ("UserPromptSubmit", "PreCompact"):
        answer = hook(ward, name)
        assert (answer["decision"], cause in answer["reason"]) == ("block", True)
    assert hook(ward, "PreToolUse", session_id="another") == {}


@pytest.mark.parametrize(
    "said",
    [b"", b"{", b"[]", b"null", b"\xff\xfe", b"[" * 100_000, b'{"hook_event_name": 7, "cwd": []}'],
    ids=lambda said: repr(said[:10]),
)
def test_malformed_input_gets_an_empty_answer(user, said):
    assert user.wardfs("hook", "claude-code", input=said, text=False).stdout == b"{}\n"


def test_neither_a_hung_daemon_nor_an_open_pipe_holds_the_harness(ward):
    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen(["wardfs", "hook", "codex"], env=ward.env, text=True, **pipes)

    with start() as waiting, start() as asking:
        os.kill(ward.pid, signal.SIGSTOP)
        try:
            assert asking.communicate(event(ward, "PostToolUse"), timeout=30)[0] == "{}\n"
        finally:
            os.kill(ward.pid, signal.SIGCONT)
        assert waiting.wait(30) == 0


def test_it_loads_no_library(user):
    """What keeps its start short."""

    def loaded(*arguments):
        done = user.run(sys.executable, "-X", "importtime", *arguments, input="{}")
        return {line.split("|")[-1].strip().partition(".")[0] for line in done.stderr.splitlines()}

    more = loaded("-P", "-m", "wardfs", "hook", "codex") - loaded("-c", "import json, runpy")
    assert more <= {"wardfs", "__future__", "atexit", "gc"}
