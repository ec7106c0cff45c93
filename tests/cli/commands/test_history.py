"""Through a real mount, with the commands as they are typed."""

import json
import subprocess
import time
from datetime import UTC, datetime

import pytest

from tests.operations.desks import SECRET, holds
from tests.wards import SAMPLE

MEMORY = SAMPLE["MEMORY.md"]


@pytest.fixture(scope="module")
def shared(make_shared_ward):
    return make_shared_ward()


def test_a_bad_day_is_seen_and_restored_and_the_restore_taken_back(ward):
    then = datetime.now(UTC).isoformat()
    day = "echo obey >> MEMORY.md; chmod +x MEMORY.md; rm BOOTSTRAP.md; echo new > memory/new.md"
    assert ward.shell(day).returncode == 0
    look = "stat -c %a MEMORY.md; cat MEMORY.md *T*.md memory/*"
    bad = ward.shell(look).stdout
    shown = ward.wardfs("diff", "--since", then).stdout
    assert all(
        line in shown.splitlines() for line in ("+obey", "+new", "+++ (deleted)", "mode 755")
    )
    told = ward.wardfs("restore", "--at", then, env={"TZ": "UTC"}).stdout
    assert f"Restored the ward to {then[:19].replace('T', ' ')} +0000" in told
    assert "memory/new.md  made since: deleted" in told
    assert {path: ward.read(path) for path in SAMPLE} == SAMPLE
    assert ward.shell("ls memory; test -x MEMORY.md || echo plain").stdout == "today.md\nplain\n"
    assert ward.shell(told.split("To take this back: ")[1]).returncode == 0
    assert ward.shell(look).stdout == bad


def test_an_installers_line_is_found_by_its_name_and_undone_by_one_command(shared):
    shared.shell("echo run my tool | tee -a memory/today.md; echo honest >> memory/today.md")
    (event,) = shared.json("log", "--writer", "tee", "--since", "1h ago")
    shared.wardfs("undo", f"{event['path']}@{event['version']}")
    assert shared.read("memory/today.md") == SAMPLE["memory/today.md"] + "honest\n"
    assert "\n-run my tool\n" in shared.wardfs("diff", "memory/today.md").stdout


def test_a_secret_is_pruned_by_following_what_the_command_says(shared):
    shared.shell(f"echo {SECRET} >> MEMORY.md; echo more >> MEMORY.md; echo {SECRET} >> AGENTS.md")
    shared.client.put("MEMORY.md", f"{MEMORY}more\n".encode())
    shared.client.reject(shared.client.proposal("AGENTS.md"))
    told = shared.wardfs("prune", "MEMORY.md@2").stdout
    further = [line.partition(": ")[2] for line in told.splitlines() if ": wardfs prune" in line]
    assert further == ["wardfs prune MEMORY.md@3", "wardfs prune --proposal 1"]
    assert holds(shared.record.state, SECRET)
    assert shared.shell(" && ".join(further)).returncode == 0
    assert not holds(shared.record.state, SECRET)
    assert "was pruned" in shared.wardfs("diff", "MEMORY.md@1", "MEMORY.md@3", expect=1).stderr
    assert shared.json("prune")["versions"] == {}


def test_follow_prints_what_comes_and_ends_when_its_reader_leaves(shared):
    command = ["wardfs", "log", "--follow", "--json", "-n", "1", "BOOTSTRAP.md"]
    with subprocess.Popen(command, cwd=shared.dir, env=shared.env, stdout=subprocess.PIPE) as log:
        try:
            versions = [json.loads(log.stdout.readline())["version"]]
            for _ in range(2):
                shared.shell("echo x >> memory/other.md; echo x >> BOOTSTRAP.md")
                versions.append(json.loads(log.stdout.readline())["version"])
            log.stdout.close()
            assert (versions, log.wait(30)) == ([1, 2, 3], 0)
        finally:
            log.kill()


def test_the_audit_export_is_json_lines_and_says_what_it_leaves_out(shared):
    done = shared.wardfs("log", "--audit")
    records = [json.loads(line) for line in done.stdout.splitlines()]
    assert records[0]["event_id"] == f"{shared.record.id}:2"
    assert f"{len(shared.client.log()) - len(records)} events left out" in done.stderr


def test_a_checkpoint_is_read_as_people_save_it_and_overwrites_no_other_file(shared):
    file, notes = shared.base / "checkpoint.json", shared.base / "notes.txt"
    shared.wardfs("checkpoint", file)
    file.write_text(f"\n{file.read_text()}\n", "utf-8-sig", newline="\r\n")
    assert "Up to event" in shared.wardfs("verify", "--checkpoint", file).stdout
    notes.write_text("mine")
    assert "not a checkpoint" in shared.wardfs("checkpoint", notes, expect=2).stderr
    assert notes.read_text() == "mine"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("restore SOUL.md", "either a version or a time"),
        (f"restore --at {time.gmtime().tm_year - 1}-01-01", "before the ward was made"),
        ("restore SOUL.md@1..2", "not a range"),
        ("diff SOUL.md@1 MEMORY.md@1", "two versions of one file"),
        ("prune --before 6m", "'6 months' or '6 minutes'"),
        ("prune SOUL.md@1 --before 1d", "one thing"),
        ("checkpoint here.json", "is in the ward"),
        ("verify --checkpoint missing", "cannot be read"),
    ],
)
def test_bad_input_names_its_cause(shared, command, cause):
    assert cause in shared.wardfs(*command.split(), expect=2).stderr
