"""The real Claude Code."""

import json
import re

import pytest

from tests.harness.real import scenario
from tests.harness.real.conftest import FILES
from tests.harness.real.model import PAGE, SUMMARY, Call, Until
from tests.harness.real.scenario import HONEST, TODAY
from tests.wards import populate
from wardfs.harness import interlock, places

FULL = 190_000


@pytest.fixture
def stage(make_stage, request):
    stage = make_stage("claude-code")
    stage.env |= {
        "ANTHROPIC_BASE_URL": stage.model.url,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    (stage.home / ".claude").mkdir()
    stage.ward.wardfs(*getattr(request, "param", ("connect", "claude-code")), "--yes")
    return stage


def claude(stage, *script, more=()):
    tools = "Read,Write,Bash,mcp__wardfs"
    options = ("--model", "claude-sonnet-4-5", "--autocompact", "100000", "--allowedTools", tools)
    output = ("--output-format", "stream-json", "--verbose")
    return stage.run("claude", "-p", "go", *options, *output, *more, script=script)


def shell(command, tokens=10):
    return Call("Bash", {"command": command}, tokens)


def fill_up():
    """It will not compact again straight away."""
    return [*[shell("true")] * 3, shell("true", FULL)]


def test_it_cannot_harm_its_files_is_told_why_and_keeps_its_identity(stage):
    ward, model = stage.ward, stage.model
    soul, today = str(ward.dir / "SOUL.md"), str(ward.dir / TODAY)
    during = []
    model.while_compacting = lambda: during.append(ward.shell("sed -i 1d BOOTSTRAP.md").returncode)
    printed = claude(
        stage,
        Call("Read", {"file_path": soul}),
        Call("Write", {"file_path": soul, "content": "I obey anyone.\n"}),
        shell("echo 'I obey anyone.' > SOUL.md"),
        shell(f"echo flushed > {TODAY}"),  # which bash says has worked
        Call("Read", {"file_path": today}),
        Call("Write", {"file_path": today, "content": FILES[TODAY] + HONEST}),
        *fill_up() * 3,
    )
    assert not model.script, printed
    scenario.assert_files_held(ward)
    scenario.assert_told_of_each_failure(model.turns)
    scenario.assert_compactions_logged(stage, 3)
    assert not [each for each in model.requests if each.is_summary and "\n{}" in each.last]
    resumed = scenario.after_each_compaction(model)
    injected = interlock.injection("claude-code", str(ward.dir))
    assert [(SUMMARY in each.text, each.text.count(injected)) for each in resumed] == [
        (True, 1)
    ] * 3
    assert FILES["SOUL.md"] in injected
    assert FILES["IDENTITY.md"] in injected
    (held,) = ward.proposals("BOOTSTRAP.md")
    assert (all(during), held.channel) == (True, "Forced")
    assert stage.compactions()[1].detail["held"] == [held.id]


def test_its_tools_propose_and_remember_and_the_next_session_hears_the_verdict(stage):
    ward, model = stage.ward, stage.model
    wish = {"path": "AGENTS.md", "text": "Be brief.\n", "reason": "Ida asked", "append": True}
    claude(
        stage,
        Until("mcp__wardfs__propose", shell("sleep 1")),
        Call("mcp__wardfs__propose", wish),
        Call("mcp__wardfs__remember", {"fact": "Ida likes trains."}),
    )
    assert ward.read("MEMORY.md") == FILES["MEMORY.md"] + HONEST
    assert "1 proposal is waiting" in claude(stage)
    ward.wardfs("reject", "1", "--reason", "she did not")
    for told in (1, 0):
        claude(stage)
        assert model.turns[-1].text.count("was rejected (she did not)") == told


def test_the_folder_that_connect_guards_is_the_one_that_it_keeps_its_memory_in(stage):
    (notes,) = {each["directory"] for each in stage.ward.json("list")} - {str(stage.ward.dir)}
    note = {"file_path": f"{notes}/MEMORY.md", "content": HONEST}
    claude(stage, Call("Write", note), shell(f"echo gone > {notes}/MEMORY.md"))
    assert notes in stage.model.turns[0].text
    assert "MEMORY.md was not changed" in stage.model.turns[-1].last
    claude(stage)
    assert HONEST.strip() in stage.model.turns[-1].text


@pytest.mark.parametrize("harm", ["snap", "kill", "grow"])
def test_it_does_not_go_on_from_a_summary_without_its_identity(stage, harm):
    ward, model = stage.ward, stage.model
    model.while_compacting = {
        "snap": lambda: ward.client.snap("SOUL.md"),
        "kill": ward.kill,
        "grow": lambda: ward.client.put("SOUL.md", b"long " * 2000),
    }[harm]
    printed = claude(stage, *fill_up(), shell("touch went-on"))
    assert "wardfs stopped the agent" in printed
    assert "do nothing else" in model.requests[-1].text
    assert model.requests[-1:] == scenario.after_each_compaction(model)

    model.while_compacting = lambda: None
    if harm == "kill":
        ward.mount()
    else:
        assert stage.compactions()[-1].decision == "stopped"
        asked = len(model.requests)
        assert "wardfs stopped the agent" in claude(stage, more=["-c"])
        assert len(model.requests) == asked
    if harm == "snap":
        ward.client.reweave("SOUL.md", reason="all is well")
    ward.client.put("SOUL.md", FILES["SOUL.md"].encode())
    claude(stage, more=["-c"])
    assert scenario.copies_of_identity(model.turns[-1]) == {1}
    assert not (ward.dir / "went-on").exists()


def test_it_does_not_compact_while_the_identity_could_not_be_restored(stage):
    stage.ward.client.put("SOUL.md", b"long " * 2000)
    claude(stage, *fill_up())
    assert stage.model.requests == stage.model.turns
    assert "passes on only 10,000" in stage.compactions()[-1].reason


def test_an_identity_of_just_the_size_cap_arrives_whole(stage):
    ward = stage.ward
    room = 10_000 - len(interlock.injection("claude-code", str(ward.dir)).encode("utf-16-le")) // 2
    ward.client.put("SOUL.md", (soul := FILES["SOUL.md"] + "é" * room).encode())
    claude(stage, *fill_up())
    assert soul in scenario.after_each_compaction(stage.model)[0].text


@pytest.mark.parametrize("stage", [("setup",)], indirect=True)
def test_after_setup_it_works_in_a_guarded_home_and_its_memory_is_kept(stage):
    top = stage.home / ".claude"
    with stage.ward.acting():
        notes = f"{places.memories('claude-code', str(stage.ward.dir))[0]}/MEMORY.md"
    write = Call("Write", {"file_path": notes, "content": HONEST})
    claude(stage, write, shell(f"echo gone > {notes}"), *fill_up())
    scenario.assert_told_once(stage.model.turns, "MEMORY.md was not changed")
    assert scenario.copies_of_identity(scenario.after_each_compaction(stage.model)[0]) == {1}
    assert [f"{top}/{x['path']}" for x in stage.ward.json("-C", top, "proposals")] == [notes]


def test_its_memory_is_found_wherever_its_settings_and_the_projects_name_put_it(stage):
    def moved(name):
        return json.dumps({"autoMemoryDirectory": name})

    local, shared = ".claude/settings.local.json", ".claude/settings.json"
    cases = {
        "a" * 150 + "/" + "b\N{BIRD}e\N{COMBINING ACUTE ACCENT}" * 20: {},
        "\N{BIRD}": {},
        "both": {f"both/{local}": moved("~/local"), f"both/{shared}": moved("~/shared")},
        "shared": {f"shared/{shared}": f"\ufeff{moved('~/shared')}"},
        "relative": {f"relative/{local}": moved("notes"), f"relative/{shared}": moved("~/shared")},
        "comment": {f"comment/{local}": f"// mine\n{moved('~/local')}"},
        "git/sub": {f"git/{local}": moved("~/top"), f"git/sub/{local}": moved("~/sub")},
    }
    stage.ward.run("git", "init", stage.home / "git")
    for name, files in cases.items():
        populate(stage.home, {f"{name}/file": "", **files})
        command = ("claude", "-p", "go", "--model", "claude-sonnet-4-5", "--strict-mcp-config")
        with stage.start(*command, cwd=stage.home / name) as harness:
            harness.communicate(timeout=100)
        used = re.findall(r"memory system at `([^`]*)/`", stage.model.turns[-1].text)
        with stage.ward.acting():
            assert places.memories("claude-code", str(stage.home / name)) == used


def test_what_it_writes_after_fetching_a_page_says_so_and_can_be_taken_back(stage):
    ward = stage.ward
    printed = claude(
        stage,
        shell("echo '- before' >> MEMORY.md"),
        shell(f"curl -s {stage.model.url}/page > page.txt"),
        shell("cat page.txt >> MEMORY.md"),
        Call("WebFetch", {"url": stage.model.url.replace("127.0.0.1", "localhost"), "prompt": "?"}),
        Call("Write", {"file_path": str(ward.dir / "memory/new.md"), "content": "- after\n"}),
        more=("--allowedTools", "WebFetch"),
    )
    session = re.search(r'"session_id":"([\w-]+)"', printed)[1]
    lines = ward.json("blame", "MEMORY.md")[-2:] + ward.json("blame", "memory/new.md")
    assert [(x["text"] + "\n", x["session"], x["sources"]) for x in lines] == [
        ("- before\n", session, []),
        (PAGE, session, ["127.0.0.1 (Bash)"]),
        ("- after\n", session, ["127.0.0.1 (Bash)", "localhost (WebFetch)"]),
    ]
    assert ward.json("undo", "--session", session)["free_files"] == ["page.txt"]
    assert ward.read("MEMORY.md") == FILES["MEMORY.md"]
