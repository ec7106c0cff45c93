"""Named writers, and the level that a sandbox earns."""

import json
import os
import subprocess
from contextlib import contextmanager

import pytest

from tests.wards import SAMPLE, eventually
from wardfs.policy import PolicyError, load

RULES = """principal_key_fingerprint = "x"
[[surface]]
path = "MEMORY.md"
tier = 2
writers = ["chat"]
[[surface]]
path = "BOOTSTRAP.md"
tier = 2
writers = ["familiar"]
"""
APPEND = "/bin/echo x >>"


@pytest.fixture
def ward(make_ward):
    return make_ward(SAMPLE | {"ward.toml": RULES})


def run_as(ward, writer, script, **options):
    return ward.wardfs("run", "--as", writer, "--", "bash", "-c", script, **options)


def writers(ward, path):
    return [each.writer for each in ward.client.log(path) if each.event == "append"]


def test_writers_narrows_who_may_change_a_file_and_each_has_a_thread(ward):
    run_as(ward, "chat", f"{APPEND} MEMORY.md; {APPEND} memory/today.md")
    routes = [f"{APPEND} MEMORY.md", "rm MEMORY.md", "echo a > a.tmp; mv a.tmp MEMORY.md"]
    tries = "".join(f"{route} && echo changed; " for route in routes)
    done = run_as(ward, "cron", f"{tries}{APPEND} memory/today.md; cat .ward/last")
    assert "only other writers" in done.stdout
    assert "changed\n" not in done.stdout + ward.shell(tries).stdout
    assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"] + "x\n"
    assert writers(ward, "memory/today.md") == ["chat", "cron"]
    threads = ward.surface("memory/today.md").threads
    ward.unmount()
    ward.mount()
    assert ward.surface("memory/today.md").threads == threads
    told = "".join(ward.run("coven-threads", "inspect", each).stdout for each in threads)
    assert all(name in told for name in ("principal", "familiar", "chat", "cron"))
    assert (len(threads), len(ward.surface("MEMORY.md").threads)) == (4, 2)
    assert "Did you mean chat" in run_as(ward, "Chat", "true", expect=2).stderr


def test_a_process_cannot_shed_or_change_its_name(ward):
    write = f"{APPEND} MEMORY.md; {APPEND} BOOTSTRAP.md; {APPEND} memory/today.md"
    (ward.dir / "src/write").write_text(write)
    ways = [
        """sh -c 'setsid sh -c "while kill -0 $$; do :; done 2>&-; sh src/write" &' | cat""",
        "unshare -Upf sh src/write",
        "unshare -Upf sh -c '(sh src/write &) | cat'",
        "env -i WARDFS_WRITER=chat sh src/write",
        "exec -a chat bash src/write",
    ]
    again = [
        "wardfs run --as chat -- sh src/write",
        "env -u WARDFS_SANDBOX wardfs run -- sh src/write",
        f"mkdir -p {ward.home}/sandboxes",
    ]
    script = "".join(f"({way}) && echo ok; " for way in (*ways, *again))
    assert run_as(ward, "cron", script, expect=None).stdout == "ok\n" * len(ways)
    assert writers(ward, "memory/today.md") == ["cron"] * len(ways)
    assert [ward.read(p) == SAMPLE[p] for p in ("MEMORY.md", "BOOTSTRAP.md")] == [True, True]


def test_a_name_holds_while_parents_die_during_the_write(ward):
    orphans = f"for n in $(seq 150); do ( ( ({APPEND} memory/today.md &) &) &); done 2>&1 | cat"
    run_as(ward, "cron", orphans)
    assert writers(ward, "memory/today.md") == ["cron"] * 150


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_a_uid_names_its_writer_and_no_other_uid_is_the_familiar(ward):
    ward.shell("chmod 666 BOOTSTRAP.md memory/today.md")
    run_as(ward, "chat", "chmod 666 MEMORY.md")
    outcome = ward.client.put("ward.toml", f"{RULES}[wardfs.writer_uids]\nchat = 4242\n".encode())
    assert "uid 4242 writes as chat" in "".join(outcome.warnings)
    script = "for f in MEMORY.md BOOTSTRAP.md memory/today.md; do echo x >> $f && echo $f; done"
    landed = [
        ward.run("setpriv", f"--reuid={uid}", "sh", "-c", script).stdout.split()
        for uid in (4242, 4243, 0)
    ]
    today = "memory/today.md"
    assert landed == [["MEMORY.md", today], [today], ["BOOTSTRAP.md", today]]
    assert writers(ward, today) == ["chat", "uid-4243", "familiar"]
    ward.client.put("ward.toml", f"{RULES}[wardfs.writer_uids]\ncron = 0\n".encode())
    assert "the writer cron" in run_as(ward, "chat", "true", expect=1).stderr


@pytest.mark.parametrize(
    ("table", "told"),
    [
        ("principal = 5", "keeps for itself"),
        ("a = 5\nb = 5", "more than one name"),
        ('a = "backup"', "a whole number"),
    ],
)
def test_a_wrong_table_of_uids_is_explained(table, told):
    with pytest.raises(PolicyError, match=told):
        load(f"{RULES}[wardfs.writer_uids]\n{table}\n".encode())


@contextmanager
def sandbox(ward):
    command = ["wardfs", "run", "sh", "-c", f"{APPEND} memory/today.md; echo; cat"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ward.dir, env=ward.env, **pipes) as running:
        running.stdout.readline()
        yield running


def test_the_level_is_sandbox_only_while_the_familiar_is_in_one(ward):
    def level():
        return ward.client.status().level

    ward.shell(f"{APPEND} memory/today.md")
    assert level() == "mount"
    with sandbox(ward):
        ward.client.put("SOUL.md", b"the owner's")
        assert level() == "sandbox"
        ward.shell(f"{APPEND} memory/today.md")
        assert level() == "mount"
        assert "from outside" in "".join(ward.client.status().warnings)
    with sandbox(ward) as running:
        assert level() == "sandbox"
        running.kill()
        eventually(lambda: level() == "mount")


def test_a_sandbox_with_a_gap_or_a_stale_file_earns_no_level(ward):
    with sandbox(ward):
        (file,) = (ward.home / "sandboxes").iterdir()
        entry = json.loads(file.read_text())
        file.write_text(json.dumps(entry | {"gaps": ["its kernel is old"]}))
        found = ward.client.status()
        assert (found.level, found.warnings) == (
            "mount",
            ["A sandbox runs, but its kernel is old."],
        )
    assert not file.exists()
    file.with_name(str(os.getpid())).write_text(json.dumps(entry | {"writer": "chat"}))
    assert ward.client.status().level == "mount"
    assert ward.shell(f"{APPEND} MEMORY.md").returncode


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_root_runs_the_harness_as_the_folders_owner(ward):
    ward.unmount()
    os.chown(ward.vault, 4242, 4242)
    ward.mount()
    script = "id -u; grep CapEff /proc/self/status; touch /tmp/a; echo a > NOTES.md"
    assert run_as(ward, "cron", script).stdout == "4242\nCapEff:\t0000000000000000\n"
    assert ward.client.log("NOTES.md")[-1].writer == "cron"
