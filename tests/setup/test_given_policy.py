"""`protect --policy FILE`."""

import pytest

from tests.wards import SAMPLE, populate

TEAM = """principal_key_fingerprint = "SHA256:someone else's"
default_tier = 3

[[surface]]
path = "src/"
tier = 1
"""


@pytest.fixture
def folder(user):
    populate(user.base, {"team.toml": TEAM, "other.toml": TEAM.replace("tier = 1", "tier = 2")})
    populate(user.base / "familiar", SAMPLE)
    return user.base / "familiar"


def test_the_file_becomes_the_wards_policy_and_the_command_can_be_repeated(fuse, user, folder):
    as_saved = b"\xef\xbb\xbf" + TEAM.replace("\n", "\r\n").encode()
    (user.base / "team.toml").write_bytes(as_saved)
    shown = user.wardfs("protect", folder, "--policy", "/dev/stdin", input=as_saved, text=False)
    assert b"Rules: a copy of /dev/stdin" in shown.stdout
    assert (folder / "ward.toml").read_bytes() == as_saved
    user.shell("echo more >> src/main.py; echo more >> SOUL.md", cwd=folder)
    (held,) = user.json("-C", folder, "proposals")
    assert (held["path"], (folder / "SOUL.md").read_text()[-5:]) == ("src/main.py", "more\n")
    user.wardfs("-C", folder, "approve", str(held["id"]))  # by our key, whichever the file names

    assert "already" not in user.wardfs("protect", folder, "--policy", "team.toml").stderr
    said = user.wardfs("protect", folder, "--policy", "other.toml", expect=1).stderr
    assert "keeps its ward.toml" in said
    assert (folder / "ward.toml").read_bytes() == as_saved


@pytest.mark.slow
def test_a_dry_run_shows_its_tiers_and_a_folder_may_have_the_same_file_but_no_other(user, folder):
    for _ in range(2):
        found = user.json("protect", folder, "--policy", "team.toml", "--dry-run")
        guarded = [(each["path"], each["tier"]) for each in found["files"] if each["tier"] < 3]
        assert (found["preset"], guarded) == (None, [("src/main.py", 1), ("ward.toml", 0)])
        (folder / "ward.toml").write_text(TEAM)
    said = user.wardfs("protect", folder, "--policy", "other.toml", expect=2).stderr
    assert "its own ward.toml, which differs from" in said


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["missing.toml"], "missing.toml cannot be read: No such file"),
        (["familiar/SOUL.md"], "SOUL.md is not a valid policy"),
        (["/dev/zero"], "larger than the limit"),
        (["team.toml", "--preset", "strict"], "only one of them"),
    ],
)
@pytest.mark.slow
def test_a_policy_that_cannot_be_used_changes_nothing(user, folder, arguments, told):
    before = sorted(user.base.rglob("*"))
    assert told in user.wardfs("protect", folder, "--policy", *arguments, expect=2).stderr
    assert sorted(user.base.rglob("*")) == before
