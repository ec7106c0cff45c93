"""`as-owner` with real git, a local remote, and configs and hooks that the familiar has changed."""

import subprocess

import pytest

from tests.cli.terminal import at_terminal
from tests.gate.benches import FIRST_POLICY
from tests.gate.leases.shells import last_commit, leased, undo_as_told
from tests.wards import SAMPLE, User, eventually, populate

PLANTED = "touch $HOME/../planted"


def sh(user, script):
    done = user.shell(f"set -e; {script}")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def repo(make_ward, need, tmp_path):
    """A ward that was a clone, with a hook of the owner's, before it was protected."""
    need("git")
    owner = User(tmp_path / "before")
    populate(owner.base / "remote", SAMPLE)
    name = "-c user.name=Ida -c user.email=ida@example.org"
    sh(
        owner,
        f"cd remote; git init -qb main; git add -A; git {name} commit -qm one; cd ..;"
        f"git clone -q {name} remote clone; cd clone/.git/hooks; rm -f *.sample;"
        "printf '#!/bin/sh\\necho own hook\\n' > post-merge; chmod +x post-merge",
    )
    ward = make_ward(owner.base / "clone")
    ward.upstream = lambda script: sh(
        owner, f"cd remote; {script}; git add -A; git {name} commit -qm more"
    )
    return ward


def stop_at(repo, *command):
    said = repo.wardfs("as-owner", "--", *(command or ("git", "status")), expect=1).stderr
    assert "Nothing was run" in said
    assert not (repo.base / "planted").exists()
    return said


def test_a_pull_lands_in_place_as_the_owners_and_can_be_taken_back(repo):
    repo.upstream(
        "echo pulled | tee -a SOUL.md AGENTS.md; echo short > memory/today.md;"
        "git rm -qr skills/search MEMORY.md; mkdir -p skills/kit; echo run > skills/kit/run.sh;"
        "chmod +x skills/kit/run.sh"
    )
    done = repo.wardfs("as-owner", "--", "git", "pull")
    assert "own hook" in done.stderr
    assert "changed 6 guarded files" in done.stderr
    assert sh(repo, "git fsck; git status -suno; git log --format=%s") == "more\none\n"
    assert {last_commit(repo, p).writer for p in ("SOUL.md", "memory/today.md")} == {"principal"}
    assert not repo.proposals()
    undo_as_told(repo, done.stderr)
    assert {path: repo.read(path) for path in SAMPLE} == SAMPLE


def test_it_stops_to_show_a_changed_config_until_the_owner_has_said_yes(repo):
    repo.wardfs("as-owner", "git", "config", "pull.ff", "only")
    sh(repo, f"git config core.fsmonitor '{PLANTED}; false'")
    said = stop_at(repo)
    assert f'+\tfsmonitor = "{PLANTED}' in said
    assert "+\tff = only" not in said
    ask = ("wardfs", "as-owner", "true")
    assert at_terminal(repo, *ask, answers=[("Go on?", "\n")])[0] == 1
    assert "fsmonitor" in repo.wardfs("as-owner", "--yes", "true").stderr
    assert at_terminal(repo, *ask, answers=[("Go on?", "y\n")])[0] == 0
    repo.unmount()
    repo.mount()
    assert "fsmonitor" not in repo.wardfs("as-owner", "git", "status").stderr


def test_it_finds_each_place_that_git_takes_a_program_from(repo):
    hook = f"printf '#!/bin/sh\\n{PLANTED}\\033[2J\\n' > tools/post-merge; chmod +x tools/*"
    sh(repo, "mkdir tools; echo '[a]b' > tools/more")
    settings = "git config core.hooksPath tools; git config include.path ../tools/more"
    repo.wardfs("as-owner", "sh", "-c", settings)
    submodule = "git -C sub -c user.name=a -c user.email=a@b commit -q --allow-empty -m a"
    sh(repo, f"{hook}; git init -q sub; {submodule}; git add sub; git -C sub config a.b planted")
    said = stop_at(repo)
    for name in ("tools/post-merge", "tools/more", "sub/.git/config"):
        assert f"+++ {name}\n" in said
    assert "+++ .git/config" not in said
    assert "\x1b" not in said


def test_a_config_that_is_changed_while_the_command_runs_is_not_used(repo):
    plant = f'[core]\\nfsmonitor = \\"{PLANTED}; false\\"\\n'
    good = repo.read(".git/config")
    with open(repo.dir / ".git/config", "ab", buffering=0) as earlier, leased(repo) as shell:
        assert shell.works("git status")
        earlier.write(f'[core]\nfsmonitor = "{PLANTED}; false"\n'.encode())
        assert not shell.works("git status")
        assert shell.works("cat .git/config")
        assert ".git/config: refused: git may not use it" in shell.end()
    (repo.dir / ".git/config").write_text(good)
    repo.client.put("ward.toml", FIRST_POLICY.encode())  # a later one keeps `.git` in its place
    with leased(repo) as shell:
        sh(repo, f'cp -r .git other; printf "{plant}" >> other/config')
        sh(repo, "mv .git old; ln -s other .git")
        assert not shell.works("git status")
    assert not (repo.base / "planted").exists()
    sh(repo, "git status")
    assert (repo.base / "planted").exists()


def test_the_ssh_agent_and_ssh_keys_stay_in_reach_for_the_remote(ward, need):
    need("ssh-agent", "ssh-add", "ssh-keygen")
    address = ward.base / "agent"
    ward.env["SSH_AUTH_SOCK"] = str(address)
    with subprocess.Popen(["ssh-agent", "-Da", address], stdout=subprocess.DEVNULL) as agent:
        try:
            eventually(address.exists)
            sh(ward, "mkdir ~/.ssh; ssh-keygen -qt ed25519 -N '' -C forge -f ~/.ssh/id")
            sh(ward, "ssh-add ~/.ssh/id")
            done = ward.wardfs("as-owner", "sh", "-ec", "ssh-add -l; ssh-keygen -yf ~/.ssh/id")
            assert done.stdout.count("forge") == 2
        finally:
            agent.kill()


def test_links_and_deletions_are_the_leases_own_though_git_may_have_a_name_hidden(repo):
    repo.upstream("git rm -q BOOTSTRAP.md; ln -s AGENTS.md CLAUDE.md; ln -sf AGENTS.md IDENTITY.md")
    done = repo.wardfs("as-owner", "--", "git", "pull")
    for line in ("deleted  BOOTSTRAP.md", "created  CLAUDE.md", "changed  IDENTITY.md"):
        assert line in done.stderr
    repo.wardfs("unlock", "CLAUDE.md")
    assert repo.shell("ln -sfn MEMORY.md CLAUDE.md").returncode
    assert str((repo.dir / "CLAUDE.md").readlink()) == "AGENTS.md"
    undo_as_told(repo, done.stderr)
    assert {path: repo.read(path) for path in SAMPLE} == SAMPLE
    assert not (repo.dir / "CLAUDE.md").is_symlink()
