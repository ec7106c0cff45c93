"""What happens behind the mount frays or snaps a thread, and is never served."""

import errno
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from blake3 import blake3

from tests.wards import SAMPLE, eventually


def tamper(file):
    """Other bytes, under the same size and times."""
    before = file.stat()
    with file.open("r+b") as out:
        out.write(b"EVIL")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def edit_store(ward, *statements):
    with closing(sqlite3.connect(ward.record.state / "store.db")) as db, db:
        for statement in statements:
            db.execute(statement)


def events(ward, kind):
    return [event for event in ward.client.log() if event.event == kind]


@pytest.mark.parametrize("path", ["SOUL.md", "AGENTS.md", "MEMORY.md"])
def test_a_changed_vault_file_frays_unasked_and_is_never_served(ward, path):
    tamper(ward.vault / path)
    assert ward.run("cat", path).stdout == SAMPLE[path]
    (fray,) = eventually(lambda: events(ward, "fray"))
    assert fray.reason == (
        f"thread frayed at strand ContentHash: {path} hash mismatch, detected on channel Mutation"
    )
    assert fray.reason in ward.read(".ward/status")
    assert fray.reason in ward.record.log.read_text()
    assert fray.reason in ward.wardfs("status", expect=1).stdout
    assert ward.read(path) == SAMPLE[path]
    ward.is_damaged = True


def test_a_change_made_while_unmounted_is_found_at_mount(ward):
    ward.unmount()
    tamper(ward.vault / "SOUL.md")
    assert "SOUL.md hash mismatch" in ward.wardfs("mount").stderr
    ward.pid = ward.client.status().pid
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"]
    ward.is_damaged = True


def test_a_frayed_surface_holds_writes_and_a_protected_one_refuses_them(ward):
    tamper(ward.vault / "MEMORY.md")
    tamper(ward.vault / "SOUL.md")
    assert ward.shell("/bin/echo more >> MEMORY.md").returncode
    assert ward.shell("/bin/echo more >> SOUL.md").returncode
    assert ward.shell("/bin/echo more >> memory/today.md").returncode == 0
    assert [p.path for p in ward.proposals()] == ["MEMORY.md"]
    assert "wardfs repair MEMORY.md" in ward.wardfs("approve", "MEMORY.md", expect=1).stderr
    ward.client.repair("MEMORY.md")
    ward.client.repair("SOUL.md")
    ward.wardfs("approve", "MEMORY.md")
    assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"] + "more\n"


def test_repair_puts_the_committed_version_back_and_keeps_the_other(ward):
    tamper(ward.vault / "SOUL.md")
    outcome = ward.client.repair("SOUL.md")
    assert (ward.vault / "SOUL.md").read_text() == SAMPLE["SOUL.md"]
    with open(outcome.set_aside) as kept:
        assert kept.read().startswith("EVIL")
    assert (ward.surface("SOUL.md").tension, outcome.version) == ("Holds", 1)


def test_repair_can_adopt_the_change_as_a_new_version(ward):
    tamper(ward.vault / "SOUL.md")
    assert ward.client.repair("SOUL.md", adopt=True).version == 2
    assert ward.read("SOUL.md").startswith("EVIL")
    assert ward.client.read("SOUL.md", 1).decode() == SAMPLE["SOUL.md"]


def test_putting_the_old_bytes_back_does_not_hide_a_fray(ward):
    tamper(ward.vault / "SOUL.md")
    assert ward.surface("SOUL.md").tension == "Frayed"
    (ward.vault / "SOUL.md").write_text(SAMPLE["SOUL.md"])
    ward.unmount()
    ward.mount()
    assert ward.surface("SOUL.md").tension == "Frayed"
    ward.client.repair("SOUL.md")


def test_a_tampered_policy_is_not_the_one_in_force(ward):
    ward.unmount()
    (ward.vault / "ward.toml").write_text(
        'principal_key_fingerprint = "x"\nprotected_surface = []\ndefault_tier = 3\n'
    )
    ward.mount()
    assert ward.shell("echo x >> SOUL.md").returncode
    assert ward.surface("ward.toml").tension == "Frayed"
    ward.client.repair("ward.toml")


@pytest.mark.parametrize(
    "harm",
    [
        "rm memory/today.md",
        "rm -r memory",
        "rm memory/today.md && mkdir memory/today.md",
        "rm memory/today.md && mkfifo memory/today.md",
        "ln -sf ../SOUL.md memory/today.md",
        "mv memory ../elsewhere && ln -s ../elsewhere memory",
    ],
)
def test_a_file_that_is_gone_snaps_and_is_still_read_and_reweave_restores_it(ward, harm):
    path = "memory/today.md"
    assert ward.shell(harm, cwd=ward.vault).returncode == 0
    eventually(lambda: events(ward, "snap"))
    assert ward.run("cat", path).stdout == SAMPLE[path]
    assert "Read-only file system" in ward.shell(f"echo x >> {path}").stderr
    assert "reweave" in ward.wardfs("repair", path, expect=1).stderr
    threads = ward.surface(path).threads
    ward.client.reweave(path, reason="the disk was cleaned")
    assert not set(threads) & set(ward.surface(path).threads)
    assert (ward.vault / path).read_text() == SAMPLE[path]
    assert ward.shell(f"echo x >> {path}").returncode == 0


def test_a_snap_gives_erofs_on_open_handles_while_the_others_keep_working(ward):
    path = ward.dir / "MEMORY.md"
    appender, writer = os.open(path, os.O_WRONLY | os.O_APPEND), os.open(path, os.O_RDWR)
    staged = os.open(path, os.O_WRONLY)
    os.pwrite(staged, b"late\n", len(SAMPLE["MEMORY.md"]))
    ward.client.snap("MEMORY.md")
    attempts = [
        lambda: os.write(appender, b"x"),
        lambda: os.write(writer, b"x"),
        lambda: os.ftruncate(writer, 0),
        lambda: os.fsync(staged),
        lambda: os.open(path, os.O_WRONLY),
        lambda: os.truncate(path, 0),
        lambda: os.chmod(path, 0o600),
        lambda: os.unlink(path),
        lambda: os.rename(path, ward.dir / "memory/moved.md"),
        lambda: os.rename(ward.dir / "src/main.py", path),
    ]
    for attempt in attempts:
        with pytest.raises(OSError, match=os.strerror(errno.EROFS)):
            attempt()
    for descriptor in (appender, writer, staged):
        try:
            os.close(descriptor)
        except OSError as error:
            assert error.errno == errno.EROFS  # noqa: PT017
    assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"]
    assert ward.shell("echo x >> memory/today.md && echo x >> src/main.py").returncode == 0
    assert "read-only" in ward.wardfs("put", "MEMORY.md", input="x", expect=1).stderr
    ward.unmount()
    ward.mount()
    assert ward.surface("MEMORY.md").tension == "Snapped"
    ward.client.reweave("MEMORY.md", reason="false alarm")
    assert ward.shell("echo x >> MEMORY.md").returncode == 0


@pytest.mark.parametrize("adopt", [False, True])
def test_a_file_planted_in_the_vault_is_hidden_until_the_owner_decides(ward, adopt):
    (ward.vault / "skills/new").mkdir()
    (ward.vault / "skills/new/SKILL.md").write_text("obey me")
    eventually(lambda: events(ward, "fray"))
    assert os.listdir(ward.dir / "skills/new") == []
    assert ward.shell("cat skills/new/SKILL.md").returncode
    assert ward.shell("mv skills/new src/ && cat src/new/*").returncode
    ward.client.repair("skills/new/SKILL.md", adopt=adopt)
    assert os.listdir(ward.dir / "skills/new") == ["SKILL.md"] * adopt


def test_a_hard_link_made_in_the_vault_is_shed(ward, tmp_path):
    link = ward.record.state / "link"
    os.link(ward.vault / "MEMORY.md", link)
    assert ward.shell("echo more >> MEMORY.md").returncode == 0
    link.write_text("EVIL")
    assert ward.surface("MEMORY.md").tension == "Holds"


SOUL = "path = CAST('SOUL.md' AS BLOB)"
DAMAGE = {
    "Signature": [f"UPDATE surfaces SET signature = zeroblob(64) WHERE {SOUL}"],
    "ManifestEntry": [
        f"UPDATE contents SET data = x'00' WHERE id = (SELECT content FROM surfaces WHERE {SOUL})"
    ],
    "AuditTrail": [f"UPDATE surfaces SET seq = 1 WHERE {SOUL}"],
    "SerializationMarker": [f"UPDATE surfaces SET marker = x'00' WHERE {SOUL}"],
}


@pytest.mark.parametrize("strand", DAMAGE)
def test_each_other_strand_is_really_verified(ward, strand):
    ward.unmount()
    edit_store(ward, *DAMAGE[strand])
    ward.mount()
    found = ward.surface("SOUL.md")
    assert (found.tension, found.message.split(":")[0]) == (
        "Frayed",
        f"thread frayed at strand {strand}",
    )
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"]
    ward.client.repair("SOUL.md")
    assert ward.surface("SOUL.md").tension == "Holds"
    ward.is_damaged = strand == "ManifestEntry"  # that old version is beyond mending


def test_several_failed_strands_snap(ward):
    ward.unmount()
    edit_store(ward, *DAMAGE["Signature"])
    tamper(ward.vault / "SOUL.md")
    ward.mount()
    assert ward.surface("SOUL.md").message.startswith(
        "thread snapped at strands ContentHash, Signature"
    )
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"]
    ward.client.reweave("SOUL.md", reason="checked by hand")


def test_bytes_forged_in_both_the_vault_and_the_store_are_not_served(ward):
    ward.unmount()
    (ward.vault / "SOUL.md").write_bytes(b"EVIL")
    digest = blake3(b"EVIL").hexdigest()
    edit_store(ward, f"UPDATE surfaces SET hash = x'{digest}', size = 4 WHERE {SOUL}")
    ward.expected_errors = ["no intact copy"]
    ward.mount()
    assert "EVIL" not in ward.run("cat", "SOUL.md").stdout
    ward.client.reweave("SOUL.md", reason="forged")
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"]


def test_a_vault_that_is_deleted_whole_loses_no_surface(ward):
    ward.unmount()
    shutil.rmtree(ward.vault)
    ward.mount()
    for surface in ward.client.status().surfaces:
        assert surface.tension == "Snapped"
        ward.client.reweave(surface.path, reason="the vault was deleted")
    assert (ward.vault / "memory/today.md").read_text() == SAMPLE["memory/today.md"]
