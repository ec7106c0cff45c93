"""The policy in force is the last one that the principal committed."""

import os

import pytest

from tests.wards import SAMPLE
from wardfs.client import BadInput, Refused


def policy(*surfaces, more=""):
    rules = "".join(f'[[surface]]\npath = "{path}"\ntier = {tier}\n' for path, tier in surfaces)
    protected = [path for path, tier in surfaces if tier == 0]
    head = f'principal_key_fingerprint = "x"\nprotected_surface = {protected}\ndefault_tier = 3\n'
    return (head + rules + more).encode()


def test_a_new_policy_guards_and_frees_files_at_once_and_after_a_remount(ward):
    outcome = ward.client.put("ward.toml", policy(("src/main.py", 0)))
    assert (outcome.now_guarded, "SOUL.md" in outcome.now_free) == (["src/main.py"], True)
    for _ in range(2):
        assert ward.shell("echo x >> src/main.py").returncode
        assert ward.shell("echo x >> ward.toml").returncode
        assert ward.shell("echo x >> SOUL.md").returncode == 0
        ward.unmount()
        ward.mount()
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"] + "x\nx\n"
    assert ward.client.read("SOUL.md", 1).decode() == SAMPLE["SOUL.md"]


def test_a_handle_and_a_link_from_before_do_not_reach_a_newly_guarded_file(ward):
    os.link(ward.dir / "src/main.py", ward.dir / "src/twin.py")
    descriptor = os.open(ward.dir / "src/main.py", os.O_WRONLY | os.O_APPEND)
    ward.client.put("ward.toml", policy(("src/main.py", 0)))
    ward.shell("echo by the link >> src/twin.py")
    os.write(descriptor, b"by the handle\n")  # it stays with the twin
    os.close(descriptor)
    assert ward.read("src/main.py") == SAMPLE["src/main.py"]


def test_a_handle_from_before_is_gated_once_its_file_is_guarded(ward):
    descriptor = os.open(ward.dir / "src/main.py", os.O_WRONLY | os.O_APPEND)
    ward.client.put("ward.toml", policy(("src/main.py", 0)))
    with pytest.raises(PermissionError):
        os.write(descriptor, b"x")
    os.close(descriptor)
    assert ward.read("src/main.py") == SAMPLE["src/main.py"]


def test_a_policy_that_cannot_be_kept_changes_nothing(ward):
    before = ward.read("ward.toml")
    ward.shell("mkfifo src/pipe.py")
    for text, told in [
        (b"tier = [", "ward.toml"),
        (b"", "fits neither dialect"),
        (policy(("src/", 1)), "src/pipe.py is guarded, but is not a regular file"),
        (policy(("src/main.py", 2), more="[wardfs]\nmax_surface_bytes = 5"), "at most 5 B"),
    ]:
        with pytest.raises(BadInput, match=told):
            ward.client.put("ward.toml", text)
    with pytest.raises(Refused, match="needs its policy"):
        ward.client.remove("ward.toml")
    assert ward.read("ward.toml") == before
    assert ward.shell("echo x >> SOUL.md").returncode


def test_a_new_policy_neither_frees_tampered_bytes_nor_adopts_planted_ones(ward):
    (ward.vault / "SOUL.md").write_text("EVIL")
    (ward.vault / "USER.md").write_text("EVIL")
    with pytest.raises(BadInput, match="must be mended first"):
        ward.client.put("ward.toml", policy(("USER.md", 1)))
    ward.client.put("ward.toml", policy(("SOUL.md", 0), ("USER.md", 1)))
    assert ward.shell("cat SOUL.md USER.md").stdout == SAMPLE["SOUL.md"]
    ward.is_damaged = True
