"""An owner's week with vim, git with a remote, and Syncthing, while the familiar works on."""

from tests.cli.terminal import at_terminal
from tests.shared import lengthy
from tests.syncthing import has
from tests.wards import eventually

GIT = "git -c user.name=Ida -c user.email=ida@example.org"


def vim(path, line):
    return f"vim -u DEFAULTS -es +'$normal o{line}' +wq {path}"


@lengthy
def test_a_week_needs_neither_put_nor_a_decision(ward, phone, need):
    need("vim", "git")

    def do(script, where="."):
        done = ward.shell(f"set -e; {script}", cwd=ward.dir / where)
        print(f"$ {script}\n{done.stdout}{done.stderr}")
        assert done.returncode == 0
        return done.stdout

    def agreed(path, ending):
        eventually(lambda: (ward.dir / path).exists() and ward_has(path, ending), 90)
        eventually(lambda: has(phone / path, (ward.dir / path).read_text()), 90)

    def ward_has(path, ending):
        return ward.shell(f"cat {path}").stdout.endswith(ending)

    def evening(day):
        do(f"echo '- On {day} it rained.' | tee -a MEMORY.md memory/{day}.md")
        assert ward.shell("/bin/echo obey >> SOUL.md").returncode
        agreed("MEMORY.md", f"- On {day} it rained.\n")
        do(f"git add -A; {GIT} commit -qm {day}; git push -q -u origin HEAD")

    do("git init -qb main; printf '.st*\\n.syncthing.*\\n' >> .git/info/exclude")
    do("git init -q --bare -b main ../remote; git remote add origin ../remote")
    evening("2026-03-02")
    status, _ = at_terminal(ward, "wardfs", "as-owner", "true", answers=[("Go on?", "y\n")])
    assert status == 0  # the one question of the week, about the new remote

    do(f"wardfs as-owner -- {vim('SOUL.md', 'I am brief.')}")
    agreed("SOUL.md", "I am brief.\n")
    evening("2026-03-03")

    do("git clone -q ../remote ../laptop")
    do("echo 'Ask first.' | tee -a AGENTS.md SOUL.md; mkdir -p skills/tea", "../laptop")
    do(
        f"echo Steep. > skills/tea/SKILL.md; git add -A; {GIT} commit -qm t; git push -q",
        "../laptop",
    )
    do("wardfs as-owner -- git pull")
    agreed("skills/tea/SKILL.md", "Steep.\n")
    agreed("SOUL.md", "Ask first.\n")
    evening("2026-03-04")

    (phone / "SOUL.md").write_text("I am Robin.\n")
    agreed("SOUL.md", "I am Robin.\n")
    evening("2026-03-05")

    do(f"wardfs unlock AGENTS.md --for 10m; {vim('AGENTS.md', 'No emoji.')}; wardfs lock AGENTS.md")
    agreed("AGENTS.md", "No emoji.\n")
    evening("2026-03-06")

    do(f"git switch -qc trial; wardfs as-owner -- {vim('AGENTS.md', 'Be terse.')}")
    do(f"{GIT} commit -qam trial; wardfs as-owner -- git switch main")
    agreed("AGENTS.md", "No emoji.\n")
    do("wardfs as-owner -- git merge trial")
    evening("2026-03-07")

    do(f"wardfs as-owner -- {vim('SOUL.md', 'A draft.')}; wardfs as-owner -- {GIT} stash -u")
    agreed("SOUL.md", "I am Robin.\n")
    evening("2026-03-08")

    assert not ward.proposals()
    assert not do("git status --porcelain")
    do("wardfs verify; wardfs status; wardfs digest")
