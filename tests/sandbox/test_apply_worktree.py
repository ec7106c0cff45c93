"""`apply` in a ward that is a linked worktree, whose repository lies outside it."""

import sys

import pytest

from tests.cli.terminal import at_terminal
from tests.sandbox.test_apply_git import sh
from tests.wards import SAMPLE, populate

RECORDS = "cd ../main/.git; find . -type f | sort | xargs cksum"


@pytest.fixture
def linked(user, need, fuse):
    need("git")
    populate(user.base / "main", SAMPLE)
    sh(
        user,
        "git config --global user.name Ida; git config --global user.email ida@example.org; "
        "cd main; git init -qb main; git add -A; git commit -qm one; git clone -q . ../other; "
        "git remote add origin ../other; git worktree add -qb work ../linked; cd ../other; "
        "git checkout -qb feat; echo more | tee -a SOUL.md AGENTS.md; git commit -qam two",
    )
    user.wardfs("protect", "linked")
    user.cwd = user.base / "linked"
    return user


def apply(user, script, **options):
    return user.wardfs("apply", "--yes", "--", "sh", "-ec", script, **options)


def test_git_fetches_switches_stashes_and_rebases(linked):
    assert "0 guarded files" in apply(linked, "git fetch -q; git branch gone").stdout
    shown = apply(linked, "git switch -q feat; git branch -qD gone; git gc -q").stdout
    assert '+[branch "feat"]' in shown
    assert (linked.cwd / "SOUL.md").read_text() == SAMPLE["SOUL.md"] + "more\n"
    sh(linked, "echo learnt >> MEMORY.md")
    apply(linked, "git stash -qu; git clean -fd; git rebase -q --force-rebase main; git stash pop")
    said = sh(linked, "git fsck --no-dangling; git status -sb; git stash list; git branch -l 'g*'")
    assert said.split("\n")[1:] == [" M MEMORY.md", ""]
    assert (
        sh(linked, "git -C ../main log --format=%s feat; git -C ../main status -s") == "two\none\n"
    )


def test_a_failure_or_a_no_leaves_the_repository_as_it_was(linked):
    before, script = sh(linked, RECORDS), "git fetch -q; git switch -q feat"
    apply(linked, f"{script}; false", expect=1)
    command = ("wardfs", "apply", "--", "sh", "-c", script)
    assert at_terminal(linked, *command, answers=[("Commit all", "n\n")])[0] == 1
    assert sh(linked, RECORDS) == before


def test_a_branch_that_another_worktree_has_moved_meanwhile_is_not_overwritten(linked):
    script = (
        "import subprocess as s, sys\n"
        "run = s.Popen(sys.argv[1:], stdin=s.PIPE, stdout=s.PIPE)\n"
        "run.stdout.readline(); s.run('git branch same', shell=True); run.communicate(b'\\n')\n"
    )
    inside = "git fetch -q; git switch -qc same origin/feat; echo ready; read go"
    done = linked.run(sys.executable, "-c", script, "wardfs", "apply", "--yes", "sh", "-c", inside)
    assert "while the command ran, git changed" in done.stderr
    assert sh(linked, "git status -sb; git log --format=%s same") == "## work\none\n"


def test_hooks_and_links_are_not_carried_back(linked):
    before = sh(linked, RECORDS)
    done = apply(
        linked, "cd ../main/.git; echo x | tee hooks/post-merge worktrees/*/commondir HEAD"
    )
    assert "left out: HEAD, hooks/post-merge, worktrees/linked/commondir" in done.stderr
    assert sh(linked, RECORDS) == before


def test_a_repository_that_does_not_know_the_worktree_stays_read_only(linked):
    (linked.cwd / ".git").write_text(f"gitdir: {linked.base}/other/.git\n")
    assert "git worktree repair" in apply(linked, "git branch new", expect=1).stderr
    assert sh(linked, "git branch -l new") == ""
