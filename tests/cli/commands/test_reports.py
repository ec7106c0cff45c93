"""status, list, log, show, explain, check, and `coven-threads inspect`."""

import json
import os
import signal

import pytest

from tests.cli.terminal import at_terminal
from tests.shared import reference
from tests.wards import SAMPLE

ESCAPES = "\x1b]0;pwned\x07\x1b[2J\u202e[red]x[/]"


def test_reports_have_the_promised_json_keys(ward):
    ward.shell("/bin/echo x >> AGENTS.md; echo more >> MEMORY.md")
    status = ward.json("status")
    keys = "version mounted pid vault level pending oldest_pending store_bytes surfaces"
    assert set(keys.split()) <= set(status)
    assert (status["mounted"], status["pid"], status["pending"]) == (True, ward.pid, 1)
    assert (status["vault"], status["level"]) == (str(ward.vault), "mount")
    soul = next(each for each in status["surfaces"] if each["path"] == "SOUL.md")
    assert (soul["tier"], soul["tension"], len(soul["threads"])) == (0, "Holds", 2)
    last = ward.json("log", "MEMORY.md")[-1]
    assert {"seq", "time"} <= set(last)
    said = [last[key] for key in ("event", "path", "version", "writer", "channel", "decision")]
    assert said == ["append", "MEMORY.md", 2, "familiar", "Mutation", "permitted"]
    (held,) = ward.json("proposals")
    said = [held[key] for key in ("id", "path", "writer", "approval_path")]
    assert (said, "reviews" in held["reason"]) == (
        [1, "AGENTS.md", "familiar", "human_review"],
        True,
    )
    assert [each["directory"] for each in ward.json("list")] == [str(ward.dir)]
    assert [each["pending"] for each in ward.json("status", "--all")] == [1]
    assert ward.json("explain", "memory/next.md")["keep"] == 0.75
    assert ward.json("verify")["ok"]


def test_show_prints_exact_bytes_of_any_version_even_of_a_deleted_file(ward):
    odd = b"\xff\x00\r\n"
    ward.client.put("memory/a@1", odd)
    assert ward.wardfs("show", "memory/a@1", text=False).stdout == odd
    assert ward.wardfs("show", "memory/a@1@1", text=False).stdout == odd
    ward.shell("rm BOOTSTRAP.md")
    assert "BOOTSTRAP.md@1" in ward.wardfs("show", "BOOTSTRAP.md", expect=2).stderr
    assert ward.wardfs("show", "BOOTSTRAP.md@1").stdout == SAMPLE["BOOTSTRAP.md"]
    assert "no version 7" in ward.wardfs("show", "SOUL.md@7", expect=2).stderr
    assert "not guarded" in ward.wardfs("show", "src/main.py", expect=2).stderr


def test_the_log_gives_one_row_to_an_open_file_and_pages_through_a_long_history(ward):
    ward.python("f = open('memory/a.md', 'ab', 0)\nfor n in range(1005): f.write(b'x')")
    assert [event.version for event in ward.client.log("memory/a.md")] == list(range(1, 1006))
    _, row = ward.wardfs("log", "memory/a.md").stdout.splitlines()
    assert "memory/a.md@1..1005" in row
    assert [event["version"] for event in ward.json("log", "-n", "2", "memory")] == [1004, 1005]


def test_the_ward_is_the_named_one_or_the_working_directorys_or_at_a_terminal_the_only_one(ward):
    today = SAMPLE["memory/today.md"]
    assert ward.wardfs("show", "today.md", cwd=ward.dir / "memory").stdout == today
    assert ward.wardfs("-C", ward.dir, "show", "memory/today.md", cwd="/").stdout == today
    assert ward.wardfs("show", ward.dir / "memory/today.md").stdout == today
    assert "-C DIR" in ward.wardfs("status", cwd="/", expect=2).stderr
    assert "not in a ward" in ward.wardfs("-C", "/", "status", expect=2).stderr
    assert "not a file in the ward" in ward.wardfs("show", "../x", expect=2).stderr
    assert at_terminal(ward, "wardfs", "status", cwd="/")[0] == 0


def test_with_no_daemon_history_can_be_read_and_nothing_changed(ward):
    ward.unmount()
    assert "not mounted" in ward.wardfs("status", expect=3).stdout
    assert "not mounted" in ward.wardfs("list").stdout
    assert ward.wardfs("show", "SOUL.md").stdout == SAMPLE["SOUL.md"]
    assert ward.json("log")[-1]["event"] == "unmount"
    assert "mount`" in ward.wardfs("put", "SOUL.md", input="x", expect=3).stderr


def test_a_daemon_that_hangs_is_exit_3(ward):
    os.kill(ward.pid, signal.SIGSTOP)
    try:
        done = ward.wardfs("-C", ward.dir, "status", cwd="/", expect=3)
    finally:
        os.kill(ward.pid, signal.SIGCONT)
    assert "does not answer" in done.stderr


def test_names_and_texts_from_the_familiar_stay_text_at_a_terminal(ward):
    name = f"skills/{ESCAPES.replace('/', '')}\n\udcff.md"
    script = "import sys; f = open(sys.argv[1], 'wb'); f.write(sys.argv[2].encode()); f.close()"
    ward.python(script, name, ESCAPES)
    for command in (["proposals"], ["proposals", "1"], ["approve", "1"], ["log"], ["status"]):
        status, printed = at_terminal(ward, "wardfs", *command)
        assert (status, "\\x1b]0;pwned" in printed, "[red]" in printed) == (0, True, True)
        assert not any(bad in printed for bad in ("\x1b]", "\x07", "\x1b[2J", "\u202e"))
    assert at_terminal(ward, "wardfs", "show", name)[1].startswith("\\x1b]0;pwned\\x07")


def test_inspect_prints_a_live_threads_tension_and_strands(ward):
    thread = ward.surface("SOUL.md").threads[0]
    printed = ward.run("coven-threads", "inspect", thread, cwd="/").stdout
    for word in ("Holds", "ContentHash", "Signature", "ManifestEntry", "AuditTrail", "Marker"):
        assert word in printed
    (ward.vault / "SOUL.md").write_text("EVIL")
    said = json.loads(ward.run("coven-threads", "inspect", thread, "--json").stdout)
    assert said["tension"]["Frayed"]["strand"] == said["strands"][0]["ContentHash"]["id"]
    for wrong in ("junk", "0" * 32):
        done = ward.run("coven-threads", "inspect", wrong)
        assert (done.returncode, "status --json" in done.stderr) == (2, True)
    ward.client.repair("SOUL.md")


@pytest.mark.slow
def test_inspect_reads_a_weave_file(user):
    file = reference("coven-threads", "vectors", "weave", "frayed-and-snapped.weave")
    for thread in json.loads(file.read_bytes())["record"]["threads"]:
        done = user.run("coven-threads", "inspect", thread["id"], "--weave", file)
        tension = thread["tension"]
        assert (tension if isinstance(tension, str) else next(iter(tension))) in done.stdout
    forged = reference("coven-threads", "vectors", "weave-invalid", "fray-erased.weave")
    done = user.run("coven-threads", "inspect", thread["id"], "--weave", forged)
    assert (done.returncode, "cannot be read" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("more", "flags", "status", "told"),
    [
        ("", ["--strict"], 0, "valid policy in dialect B"),
        ("kep = 0.5", [], 0, "did you mean keep?"),
        ("kep = 0.5", ["--strict"], 2, "surface[1].kep"),
        ("[telemetry]", [], 0, "valid policy in dialect B."),
        ("[telemetry]", ["--strict"], 2, "telemetry: is no key of dialect B"),
        ("keep = 7", ["--json"], 2, '"valid": false'),
    ],
)
def test_check_names_the_key_and_the_cause(user, more, flags, status, told):
    head = 'principal_key_fingerprint = "x"\nprotected_surface = []\n'
    (user.base / "w.toml").write_text(f'{head}[[surface]]\npath = "a"\ntier = 2\n{more}')
    done = user.wardfs("check", "w.toml", *flags, expect=status)
    assert told in done.stdout + done.stderr


@pytest.mark.parametrize("file", ["missing.toml", "/", "/dev/zero"])
def test_check_refuses_what_is_no_policy_file(user, file):
    assert file in user.wardfs("check", file, expect=2).stderr


def test_completion_offers_commands_and_the_wards_files(ward):
    def complete(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1)}
        return ward.wardfs(env={"_WARDFS_COMPLETE": "complete_bash", **words}).stdout.split()

    assert complete("wardfs pro") == ["protect", "proposals"]
    assert complete("wardfs edit mem") == ["memory/today.md"]


def test_a_folder_is_explained_by_the_files_in_it(ward):
    assert [ward.json("explain", path)["tier"] for path in ("skills", "memory/", "src")] == [
        1,
        2,
        3,
    ]
    assert "is a folder" in ward.wardfs("snap", "memory", expect=2).stderr


def test_output_that_finds_no_room_is_one_error(ward):
    done = ward.shell("wardfs show SOUL.md > /dev/full")
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
