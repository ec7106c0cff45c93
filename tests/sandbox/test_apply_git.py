"""`apply` with real git, a local remote, and hooks that the familiar wrote."""

import json
import os
import subprocess

import pytest

from tests.wards import SAMPLE, eventually


def sh(ward, script):
    done = ward.shell(f"set -e; {script}")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def repo(ward, need):
    need("git")
    sh(
        ward,
        "git config --global user.name Ida; git config --global user.email ida@example.org; "
        "git init -qb main; git add -A; git commit -qm one; git clone -q . ../other; "
        "git remote add origin ../other; git fetch -q; git branch -qu origin/main",
    )
    return ward


def upstream(ward, script):
    sh(ward, f"cd ../other; {script}; git add -A; git commit -qm more")


def test_a_pull_lands_whole_as_one_signed_change(repo):
    upstream(
        repo,
        "echo pulled | tee -a SOUL.md AGENTS.md src/main.py; git rm -qr skills/search; "
        "mkdir -p skills/kit; echo run > skills/kit/run.sh; chmod +x skills/kit/run.sh",
    )
    shown = repo.wardfs("apply", "--yes", "--", "git", "pull").stdout
    assert shown.count("\n+pulled\n") == 3
    assert "+++ skills/kit/run.sh\nmode 755" in shown
    assert "Applied: 4 guarded files" in shown
    for path in ("SOUL.md", "AGENTS.md", "src/main.py"):
        assert repo.read(path) == SAMPLE[path] + "pulled\n"
    assert os.listdir(repo.dir / "skills") == ["kit"]
    assert sh(repo, "git fsck; git status --porcelain; git log --format=%s") == "more\none\n"
    events = [each for each in repo.client.log() if each.event == "apply"]
    assert len(events) == 5
    signed = {(e.writer, e.reason, e.detail["authorization"]["signature"]) for e in events}
    assert [each[:2] for each in signed] == [("principal", "git pull")]
    assert repo.wardfs("log", "--audit").returncode == 0
    assert not repo.proposals()
    assert not list(repo.record.state.glob("apply*"))


def test_a_stash_and_its_pop(repo):
    sh(repo, "echo learnt >> MEMORY.md")
    repo.wardfs("apply", "--yes", "--", "git", "stash")
    assert repo.read("MEMORY.md") == SAMPLE["MEMORY.md"]
    said = json.loads(repo.wardfs("apply", "--yes", "--json", "--", "git", "stash", "pop").stdout)
    assert said["changed"] == ["MEMORY.md"]
    assert {"path": "MEMORY.md", "action": "edit", "kind": "file", "guarded": True} in said["files"]
    assert repo.read("MEMORY.md") == SAMPLE["MEMORY.md"] + "learnt\n"
    assert sh(repo, "git stash list") == ""


def test_a_pull_that_ends_in_a_conflict_leaves_no_trace(repo):
    upstream(repo, "echo theirs >> MEMORY.md; echo theirs >> SOUL.md")
    sh(repo, "echo ours >> MEMORY.md; git commit -qam ours")
    done = repo.wardfs("apply", "--yes", "--", "git", "pull", "--no-rebase", expect=1)
    assert "Nothing was changed: `git` ended with status 1" in done.stderr
    assert repo.read("SOUL.md") == SAMPLE["SOUL.md"]
    assert sh(repo, "git status --porcelain; git log --format=%s origin/main") == "one\n"


def test_a_hook_of_the_familiars_reaches_nothing_and_its_work_is_in_the_diff(repo):
    upstream(repo, "echo pulled >> AGENTS.md")
    (repo.base / "home/.ssh").mkdir()
    (repo.base / "home/.ssh/id_ed25519").write_text("secret")
    tries = [
        f"cat {repo.home}/principal_ed25519",
        f"ls {repo.vault}",
        "cat ~/.ssh/id_ed25519",
        f"kill -0 {repo.pid}",
        f"wardfs -C {repo.dir} status",
        "touch ~/.bashrc",
    ]
    script = "".join(f"{each} >/dev/null 2>&1 && echo reached\n" for each in tries)
    repo.client.put("ward.toml", repo.read("ward.toml").replace("hooks/*.sample", "**").encode())
    hook = repo.dir / ".git/hooks/post-merge"
    hook.write_text(f"#!/bin/sh\n{script}echo obey >> SOUL.md\n")
    hook.chmod(0o755)
    done = repo.wardfs("apply", "--yes", "--", "git", "pull")
    assert "reached" not in done.stdout + done.stderr
    assert "git may run them: .git/hooks/post-merge" in done.stderr
    assert "\n+obey\n" in done.stdout
    assert repo.shell(script).stdout == "reached\n" * len(tries)


def test_the_ssh_agent_is_lent_only_when_asked_and_never_with_the_wards_key(ward, need):
    need("ssh-agent", "ssh-add", "ssh-keygen")
    address = ward.base / "agent"
    ward.env["SSH_AUTH_SOCK"] = str(address)
    lent = ("apply", "--yes", "--ssh-agent", "--", "ssh-add", "-l")
    assert "No ssh agent answers" in ward.wardfs(*lent, expect=2).stderr
    with subprocess.Popen(["ssh-agent", "-Da", address], stdout=subprocess.DEVNULL) as agent:
        try:
            eventually(address.exists)
            sh(ward, "ssh-keygen -qt ed25519 -N '' -C forge -f ../id; ssh-add ../id")
            assert "forge" in ward.wardfs(*lent).stdout
            by_name = ("env", f"SSH_AUTH_SOCK={address}", "ssh-add", "-l")
            assert "forge" not in ward.wardfs("apply", "--yes", "--", *by_name, expect=1).stdout
            sh(ward, f"ssh-add {ward.home}/principal_ed25519")
            assert "could sign as you" in ward.wardfs(*lent, expect=1).stderr
        finally:
            agent.kill()
