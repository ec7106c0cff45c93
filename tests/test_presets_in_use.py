"""The presets through a real mount, with the programs that people run in such folders."""

import json
import sys
import zipfile

import pytest

from tests.wards import SAMPLE, eventually, populate

SETTINGS = ".claude/settings.json"
IDA = "git config --global user.name Ida; git config --global user.email ida@example.org"
HISTORY = f"""
git init -qb main; mkdir -p .claude/skills/a src
seq 100 > CLAUDE.md; seq 50 > src/AGENTS.md; echo skill > .claude/skills/a/SKILL.md
echo '{{"a": 1}}' > {SETTINGS}; ln -s CLAUDE.md AGENTS.md
git add -A; git commit -qm one
git switch -qc feat; echo other > CLAUDE.md; git rm -qr .claude/skills src/AGENTS.md
mkdir -p .claude/rules; echo rule > .claude/rules/a.md; git add -A; git commit -qm two
git switch -qc hooks main; echo '{{"b": 2}}' > {SETTINGS}; echo '{{}}' > .mcp.json
git add -A; git commit -qm three
git switch -q main; echo more > GEMINI.md; git add -A; git commit -qm four
"""
TREE = (
    "git status --short -- . ':!ward.toml'; find . -name .git -prune -o -name ward.toml -o -print"
    " | sort | while read -r f; do echo $f $(readlink $f) $([ -f $f ] && cksum < $f); done"
)


def sh(user, script):
    done = user.shell(f"set -e; {script}")
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_dependencies_install_with_instruction_files_and_symlinks_of_their_own(ward, need):
    need("npm")
    own = dict.fromkeys(("AGENTS.md", "CLAUDE.md", ".claude/skills/a/SKILL.md", "cli.js"), "x")
    about = json.dumps({"name": "dep", "version": "1.0.0", "bin": "cli.js"})
    populate(ward.base / "package", own | {"package.json": about})
    with zipfile.ZipFile(ward.base / "dep-1-py3-none-any.whl", "w") as wheel:
        for name in own:
            wheel.writestr(f"dep/{name}", "x")
        wheel.writestr("dep-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: dep\nVersion: 1")
        wheel.writestr("dep-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("dep-1.dist-info/RECORD", "")
    sh(
        ward,
        "tar czf ../dep.tgz -C .. package; "
        "npm install --offline --no-audit --prefix src ../dep.tgz; "
        f"{sys.executable} -m venv --without-pip env; "
        f"{sys.executable} -m pip --python env install --no-index ../dep-1-*.whl; "
        "cat src/node_modules/.bin/dep {src/node_modules,env/lib/*/site-packages}/dep/CLAUDE.md",
    )
    assert ward.proposals() == []
    assert ward.shell("mv src/node_modules/dep src/dep").returncode
    assert ward.proposed("src/dep/CLAUDE.md") == ["x"]


def test_a_nested_instruction_file_is_adopted_and_cannot_be_hidden(make_ward):
    ward = make_ward({**SAMPLE, "src/a/CLAUDE.md": "Be brief.\n"})
    for script in ("/bin/echo x > src/a/CLAUDE.md", "mv src node_modules", "chmod 0 src"):
        assert ward.shell(script).returncode, script
    ward.shell("ln -s ../free src/.claude")
    assert not (ward.dir / "src/.claude").is_symlink()
    sh(ward, "mkdir -p free/a; ln -s ../free src/link; mv free other; chmod 0 other/a")
    assert ward.read("src/a/CLAUDE.md") == "Be brief.\n"


@pytest.fixture
def repo(make_ward, user, need):
    """A ward under the preset `repo`. `user` has the same repository on a plain disk."""
    need("git")
    user.cwd = user.base / "plain"
    user.cwd.mkdir()
    sh(user, f"{IDA}; {HISTORY}")
    sh(ward := make_ward(user.cwd, "repo"), IDA)
    return ward


def test_git_gives_the_tree_that_it_gives_on_a_plain_disk(repo, user):
    for script in (
        "git checkout -q feat",
        "git rebase -q main",
        "echo draft > CLAUDE.md; rm GEMINI.md; git stash -q",
        "git stash pop -q",
        "git checkout -qf main",
        "git worktree add -q .claude/worktrees/a feat",
        "git -C .claude/worktrees/a checkout -q --detach main",
        "git worktree remove .claude/worktrees/a",
    ):
        assert sh(repo, f"{script}; {TREE}") == sh(user, f"{script}; {TREE}"), script
    assert repo.proposals() == []
    assert len([each for each in repo.client.log("CLAUDE.md") if each.writer == "familiar"]) >= 5
    sh(repo, "git checkout -q feat")
    assert "CLAUDE.md" in repo.wardfs("digest").stdout


def test_settings_wait_once_and_then_follow_the_branch(repo, user):
    repo.shell("git checkout -q hooks")
    eventually(lambda: repo.proposed(SETTINGS) == ['{"b": 2}\n'] and repo.proposed(".mcp.json"))
    assert repo.read(SETTINGS) == '{"a": 1}\n'
    for each in repo.proposals():
        repo.client.approve(each)
    for script in ("git checkout -q main", "git checkout -q hooks") * 2:
        assert sh(repo, f"{script}; {TREE}") == sh(user, f"{script}; {TREE}"), script
    assert repo.proposals() == []

    repo.wardfs("apply", "--yes", "--", "git", "checkout", "-q", "main")
    sh(repo, f"git show hooks:{SETTINGS} > ../text; cp ../text {SETTINGS}")
    repo.wardfs("as-owner", "--", "git", "checkout", "-q", "--", SETTINGS)
    sh(repo, f"cp ../text {SETTINGS}")
    repo.client.put(SETTINGS, b"{}\n")
    for branch in ("main", "hooks"):
        assert repo.shell(f"git show {branch}:{SETTINGS} > ../t; cp ../t {SETTINGS}").returncode
    assert repo.shell(f"rm {SETTINGS}").returncode
    assert repo.read(SETTINGS) == "{}\n"


def test_a_worktree_takes_only_the_settings_that_were_approved(repo):
    sh(repo, "git worktree add -q wt feat; mkdir -p other/.claude")
    assert repo.shell(f"/bin/echo '{{}}' > wt/{SETTINGS}").returncode
    assert repo.shell(f"cp {SETTINGS} other/{SETTINGS}").returncode
    assert repo.shell(f"rm {SETTINGS}").returncode


def test_a_text_that_the_owner_edits_as_they_approve_it_retires_the_earlier_ones(repo):
    assert repo.shell(f"/bin/echo '{{}}' > {SETTINGS}").returncode
    repo.env["EDITOR"] = "sed -i s/{}/[]/"
    repo.wardfs("approve", "1", "--edit")
    assert repo.read(SETTINGS) == "[]\n"
    assert repo.shell(f"git show main:{SETTINGS} > ../t; cp ../t {SETTINGS}").returncode
