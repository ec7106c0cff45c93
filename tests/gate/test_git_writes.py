"""Real git, run in the folder as the familiar: what is said when it is stopped, and ward.toml."""

import json

import pytest

from tests.wards import SAMPLE, eventually, populate

REVERTS = "a commit would now revert"
SET_UP = "git config --global user.name Ida; git config --global user.email ida@example.org; "
FIRST = "git add -A . ':!ward.toml'; git commit -qm one"


@pytest.fixture(autouse=True)
def git(need):
    need("git")


def sh(user, script, **options):
    done = user.shell(f"set -e; {script}", **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def branch(ward, change, init=""):
    """Make the ward a repository, with a branch `feat` that a clone has changed."""
    sh(ward, f"{SET_UP} git init -qb main {init}; {FIRST}; git clone -q . ../other")
    sh(ward, f"cd ../other; {change}; git add -A; git commit -qm two; git push -q origin @:feat")


def warnings(ward):
    return [each for each in ward.client.status().warnings if REVERTS in each]


def news(ward):
    event = json.dumps({"hook_event_name": "PostToolUse", "cwd": str(ward.dir)})
    said = json.loads(ward.wardfs("hook", "claude-code", input=event).stdout)
    return said.get("hookSpecificOutput", {}).get("additionalContext", "")


@pytest.mark.parametrize("path", ["AGENTS.md", "SOUL.md", "MEMORY.md", "TOOLS.md"])
def test_after_a_checkout_all_say_that_a_commit_would_revert_it_and_how_to_finish(ward, path):
    branch(ward, f"echo other > {path}")
    ward.shell("git checkout feat")
    assert sh(ward, "git branch --show-current; git diff --name-only") == f"feat\n{path}\n"
    (warning,) = eventually(lambda: warnings(ward))
    assert path in warning
    for told in (ward.wardfs("status").stdout, ward.read(".ward/status"), news(ward)):
        assert warning in told
    assert news(ward) == ""
    sh(ward, warning.split("`")[1].replace("apply", "apply --yes"))
    assert (ward.read(path), warnings(ward)) == ("other\n", [])


def test_a_file_that_the_branch_deletes_is_warned_of_too(ward):
    branch(ward, "git rm -q AGENTS.md")
    ward.shell("git checkout feat")
    (warning,) = eventually(lambda: warnings(ward))
    sh(ward, warning.split("`")[1])
    assert (sh(ward, "git status --porcelain"), warnings(ward)) == ("", [])


@pytest.mark.parametrize("init", ["", "--object-format=sha256"])
def test_the_warning_lasts_as_long_as_it_is_true(ward, init):
    branch(ward, "echo other > AGENTS.md", init)
    ward.shell("git checkout feat; git checkout -- AGENTS.md")
    for proposal in eventually(ward.proposals):
        ward.client.reject(proposal)
    ward.unmount()
    ward.mount()
    assert len(warnings(ward)) == 1
    sh(ward, "git commit -qam reverted")
    assert warnings(ward) == []


def test_nothing_is_said_where_a_commit_would_revert_nothing(ward):
    branch(ward, "echo other > AGENTS.md")
    sh(ward, "seq 99 >> MEMORY.md; seq 500 600 > memory/new.md")
    ward.shell("git clean -fq; git checkout -- MEMORY.md")
    eventually(lambda: ward.proposed("MEMORY.md") and ward.proposed("memory/new.md"))
    assert warnings(ward) == []
    assert REVERTS not in news(ward)


def test_with_an_index_that_cannot_be_read_the_warning_says_if(ward):
    branch(ward, "echo other > AGENTS.md", "--separate-git-dir ../records")
    ward.shell("git checkout feat")
    (warning,) = eventually(lambda: warnings(ward))
    assert "If git went on" in warning


def leaves_the_policy_alone(user, folder):
    script = "echo x > junk; git stash -qu; test ! -e junk; git stash pop >&2; git clean -fdq"
    assert sh(user, f"{script}; git status --porcelain; ls ward.toml", cwd=folder) == "ward.toml\n"
    assert not [e for e in user.json("-C", folder, "log") if e["decision"] == "refused"]


@pytest.mark.parametrize("folder", ["main", "linked", "main/a[1]"])
def test_stash_and_clean_leave_the_policy_of_a_repository_that_was_there_first(user, fuse, folder):
    populate(user.base / "main", SAMPLE | {"a[1]/SOUL.md": "I am another.\n"})
    sh(user, f"{SET_UP} cd main; git init -q --template=; {FIRST}; git worktree add -q ../linked")
    user.wardfs("protect", folder)
    user.env["GIT_DISCOVERY_ACROSS_FILESYSTEM"] = "1"
    leaves_the_policy_alone(user, user.base / folder)
    assert (user.base / "main/.git/info/exclude").read_text().count("ward.toml") == 1


def test_and_of_one_that_is_made_later_which_can_still_track_it(ward):
    sh(ward, f"{SET_UP} git init -q; printf '*.log' >> .git/info/exclude; touch a.log; {FIRST}")
    leaves_the_policy_alone(ward, ward.dir)
    assert (ward.dir / "a.log").exists()
    assert "ward.toml" in sh(ward, "git add -f ward.toml; git ls-files")
    assert "ward.toml" in sh(ward, "rm -rf .git; git init -q; git add -A; git ls-files")
