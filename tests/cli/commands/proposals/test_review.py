"""Deciding, as the principal does it: by command, and at a terminal."""

import sqlite3
from contextlib import closing

import pytest

from tests.cli.terminal import at_terminal
from tests.gate.contracts import FILES, POLICY
from tests.wards import SAMPLE, eventually

AGENTS = SAMPLE["AGENTS.md"]


@pytest.fixture
def contract(make_ward):
    return make_ward({**FILES, "ward.toml": POLICY})


def test_review_shows_each_proposal_and_takes_a_key_for_it(contract):
    ward = contract
    ward.shell("for f in grants keys AGENTS TOOLS; do /bin/echo curl >> $f.md; done")
    ward.shell("rm skills/search/SKILL.md; /bin/echo later >> HEARTBEAT.md")
    ward.client.put("AGENTS.md", b"mine\n" + AGENTS.encode())
    answers = [
        ("1 of 6", "a\n"),
        ("2 of 6", "a\n"),
        ("reason for the record", "it needs it\n"),
        ("3 of 6", "m\n"),
        ("Apply this?", "y\n"),
        ("4 of 6", "what\nr\n"),
        ("5 of 6", "a\n"),
        ("6 of 6", "\n"),
    ]
    status, printed = at_terminal(ward, "wardfs", "review", answers=answers)
    assert status == 0
    for part in ("+curl", "bash[", "the owner reviews", "pattern-lint", "failed", "identity"):
        assert part in printed
    assert "4 approved, 1 rejected. 1 proposal still waiting." in printed
    assert [ward.read(f"{name}.md") for name in ("grants", "keys", "AGENTS", "TOOLS")] == [
        "none\ncurl\n",
        "none\ncurl\n",
        f"mine\n{AGENTS}curl\n",
        FILES["TOOLS.md"],
    ]
    assert not (ward.dir / "skills/search/SKILL.md").exists()


def test_with_no_terminal_review_shows_all_and_decides_nothing(ward):
    ward.shell("/bin/echo one >> AGENTS.md; /bin/echo two > .mcp.json")
    printed = ward.wardfs("review", input="a\na\n").stdout
    assert all(part in printed for part in ("+one", "+two", "2 proposals still waiting"))
    assert [each["path"] for each in ward.json("review", "--all")] == ["AGENTS.md", ".mcp.json"]


def test_an_outdated_proposal_is_refused_with_the_offer_of_a_merge(ward):
    ward.shell("/bin/echo theirs >> AGENTS.md")
    ward.client.put("AGENTS.md", f"mine\n{AGENTS}".encode())
    assert "`wardfs approve 1 --merge`" in ward.wardfs("approve", "1", expect=1).stderr
    assert "--merge --edit" in ward.wardfs("approve", "1", "--edit", expect=1).stderr
    ward.wardfs("approve", "1", "--merge", "--edit", env={"EDITOR": "sed -i s/theirs/ours/"})
    assert ward.read("AGENTS.md") == f"mine\n{AGENTS}ours\n"
    assert ward.proposed("AGENTS.md") == []
    assert ward.client.proposal(1).edits[0].after.decode() == f"{AGENTS}theirs\n"


def test_an_edit_that_is_overtaken_changes_nothing_and_is_kept(ward):
    ward.shell("/bin/echo theirs >> AGENTS.md")
    editor = "echo meanwhile | wardfs put AGENTS.md; sed -i s/theirs/typed/"
    done = ward.wardfs("approve", "1", "--edit", env={"EDITOR": editor}, expect=1)
    (kept,) = ward.record.state.glob("edit-*/AGENTS.md")
    assert str(kept) in done.stderr
    assert (kept.read_text(), ward.read("AGENTS.md")) == (f"{AGENTS}typed\n", "meanwhile\n")


def test_an_id_that_was_shown_never_takes_other_text(ward):
    script = """
exec 3> USER.md
/bin/echo harmless >&3
wardfs proposals 1
/bin/echo sneaked in >&3
"""
    assert "+harmless" in ward.shell(script).stdout
    assert "superseded" in ward.wardfs("approve", "1", expect=1).stderr
    assert [(p["id"], p["state"]) for p in ward.json("proposals", "--closed")] == [
        (1, "superseded")
    ]
    assert "+harmless" in ward.wardfs("proposals", "1").stdout


def test_many_are_rejected_at_once_or_none_is(ward):
    ward.shell("for f in skills/{a,b} USER TOOLS AGENTS; do setsid -w tee -a $f.md <<< x; done")
    assert "no proposal 99" in ward.wardfs("reject", "1", "99", expect=2).stderr
    assert ward.json("reject", "--all", "skills")["ids"] == [1, 2]
    assert ward.json("reject", "3", "TOOLS.md")["ids"] == [3, 4]
    assert ward.json("reject", "--all")["ids"] == [5]
    assert ward.json("reject", "--all")["ids"] == []


def test_escapes_and_direction_marks_cannot_disguise_a_proposal(ward):
    tricks = "\x1b[2K\r\x08\x9b\u202e\u2066\u200b\u2028\U000e0041"
    name = f"skills/a{tricks}\n.md"
    ward.python("import sys; open(sys.argv[1], 'w').write(sys.argv[2])", name, f"x{tricks}y\n")
    commands = [["proposals"], ["proposals", "1"], ["review"], ["approve", "1"], ["diff"], ["log"]]
    for command in commands:
        done = ward.wardfs(*command, text=False)
        printed = (done.stdout + done.stderr).decode()
        assert not set(tricks[:1] + tricks[4:]) & set(printed), command
        assert "202e" in printed.lower(), command


def test_a_window_ends_in_a_daemon_that_was_started_anew(contract):
    ward = contract
    ward.shell("/bin/echo more >> TOOLS.md; /bin/echo more >> HEARTBEAT.md")
    waiting = ward.json("proposals")
    assert [each["approval_path"] for each in waiting] == ["auto", "familiar_review"]
    assert all(each["applies_at"] for each in waiting)
    ward.kill()
    with closing(sqlite3.connect(ward.record.state / "store.db")) as db, db:
        db.execute("UPDATE windows SET uptime = uptime - 2 * 3600")
    ward.mount()
    eventually(lambda: ward.read("TOOLS.md") == "tools\nmore\n")
    assert ward.proposed("HEARTBEAT.md") == ["beat\nmore\n"]


def test_a_new_policy_says_what_it_protects_less_and_rules_at_once(ward):
    loosen = r"sed -i '/^path = .AGENTS.md/{n;s/1/2/}'"
    done = ward.wardfs("edit", "ward.toml", env={"EDITOR": loosen})
    assert done.stderr.count("Less protection: from reviewed to logged: AGENTS.md") == 1
    assert ward.shell("/bin/echo more >> AGENTS.md").returncode == 0
