"""How long the owner's tools take under `as-owner`, as multiples of their time in a plain folder.

python -m pytest -qs tests/gate/leases/benchmark.py
"""

import shutil
import time
from functools import partial
from statistics import median

from tests.gate.leases.shells import leased
from tests.syncthing import has
from tests.wards import eventually, note, populate

ROUNDS = 9
FILES = 20
GIT = "git -c user.name=Ida -c user.email=ida@example.org"
WORKS = {
    "vim opens, changes and saves SOUL.md": "vim -u DEFAULTS -es +'normal ox' +wq SOUL.md",
    f"git pull changes {FILES} guarded files": "git pull -q ../remote main",
}


def timed(work):
    began = time.perf_counter()
    assert work()
    return time.perf_counter() - began


def test_vim_and_git(ward):
    def sh(script, folder):
        return ward.shell(script, cwd=ward.base / folder).returncode == 0

    def upstream(turn):
        texts = {f"skills/kit/{n}.md": note(f"{turn}-{n}") for n in range(FILES)}
        populate(ward.base / "remote", texts)
        assert sh(f"git add -A; {GIT} commit -qm {turn}", "remote")

    shutil.copytree(ward.dir, ward.base / "remote")
    assert sh(f"git init -qb main; git add -A; {GIT} commit -qm one", "remote")
    assert sh("git clone -q remote plain; cp -r plain/.git familiar", ".")
    with leased(ward, "--yes") as shell:
        for name, script in WORKS.items():
            plain, inside, whole = [], [], []
            for turn in range(ROUNDS):
                upstream(f"a{turn}")
                plain.append(timed(partial(shell.works, f"(cd ../plain; {script})")))
                inside.append(timed(partial(shell.works, f"({script})")))
                upstream(f"b{turn}")
                whole.append(timed(partial(sh, f"wardfs as-owner --yes {script}", "familiar")))
            base, under, started = map(median, (plain, inside, whole))
            print(f"\n{name}: plain {base * 1000:.0f} ms, under the lease x{under / base:.1f},")
            print(f"  with as-owner's start x{started / base:.1f} (+{started - under:.2f} s)")


def test_syncthing(ward, phone):
    def arrives(source, target, path):
        (source / path).write_text(text := (source / path).read_text() + "- more\n")
        return eventually(partial(has, target / path, text), 90)

    outward, inward = [], []
    for _ in range(ROUNDS):
        outward.append(timed(partial(arrives, ward.dir, phone, "MEMORY.md")))
        inward.append(timed(partial(arrives, phone, ward.dir, "SOUL.md")))
    base, under = median(outward), median(inward)
    print(f"\nan edit arrives: in a plain folder {base:.2f} s, in the ward x{under / base:.2f}")
