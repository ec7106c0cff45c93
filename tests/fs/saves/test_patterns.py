"""However a program saves a file, the verdict is that of the text that it would leave."""

import os
import re
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.fs.spots import GROWN, OLD, OTHER, Spots
from tests.wards import note

LANDS, HELD, REFUSED = "lands", "held", "refused"
PYTHON = f"{shlex.quote(sys.executable)} -I -S"
SAVER = f"{PYTHON} {shlex.quote(str(Path(__file__).with_name('savers.py')))}"
VIM = "vim -u NONE -i NONE -N -es -V1 -c 'set backupskip= backupcopy={}' "
VIM += """-c %d -c "call setline(1, readfile('$1'))" -c w -c 'q!' "$2" """
GIT = """export GIT_DIR=$1.git GIT_WORK_TREE=.; git init -q --template=
git update-index --add --cacheinfo "100644,$(git hash-object -w "$1"),$2" && git checkout -- "$2"
"""


class Way(NamedTuple):
    """`script` saves the text of the file $1 under the name $2."""

    script: str
    needs: str = "bash"
    hears_close: bool = True
    says: str = "Permission denied"  # a pattern


WAYS = {
    "builtin": Way('printf "%s\\n" "$(<"$1")" > "$2"', hears_close=False),
    "builtin-by-line": Way('while read -r x; do echo "$x"; done < "$1" > "$2"', hears_close=False),
    "command-by-line": Way('{ head -2 "$1" || :; tail -n+3 "$1"; } > "$2"'),
    "cat": Way('cat "$1" > "$2"'),
    "python-stdout": Way(
        f"""{PYTHON} -c 'print(open(0).read(), end="")' < "$1" > "$2" """, hears_close=False
    ),
    "tee": Way('tee "$2" < "$1"'),
    "dd": Way('dd if="$1" of="$2" bs=100 conv=fsync'),
    "cp": Way('cp "$1" "$2"'),
    "cp-p": Way('cp -p "$1" "$2"'),
    "write_text": Way(
        f"""{PYTHON} -c 'import sys
with open(sys.argv[1], "w") as out: out.write(sys.stdin.read())' "$2" < "$1" """
    ),
    "node": Way(
        """node -e 'fs.writeFileSync(process.argv[1], fs.readFileSync(0))' "$2" < "$1" """,
        "node",
        says="EACCES",
    ),
    "tail-first": Way(f'{SAVER} in_place "$@"'),
    # After a refused create, rsync tries a plain open and reports that one's error.
    "rsync-inplace": Way(
        'rsync -I --inplace --no-whole-file "$1" "$2"', "rsync", says="denied|No such file"
    ),
    "rsync": Way('rsync -aI "$1" "$2"', "rsync"),
    "sed-i": Way('sed -i -e "1r $1" -e d "$2"'),
    "replace": Way(f'{SAVER} replace "$@"'),
    "replace-or-write": Way(f'{SAVER} replace_or_write "$@"'),
    "rename-while-open": Way(f'{SAVER} rename_while_open "$@"'),
    "link": Way(f'{SAVER} link "$@"'),
    "exchange": Way(f'{SAVER} exchange "$@"'),
    "vim-copy": Way(VIM.format("yes"), "vim", says="E212|E512|E667"),
    "vim-aside": Way(VIM.format("no"), "vim", says="E212|E512|E667"),
    "install": Way('install -m 644 "$1" "$2"'),
    "mv-across": Way('mv "$1" "$2"'),
    "git-checkout": Way(GIT, "git", hears_close=False),
}
APPENDS = {
    "builtin-by-line": Way('while read -r x; do echo "$x"; done < "$1" >> "$2"'),
    "cat": Way('cat "$1" >> "$2"'),
    "tee": Way('tee -a "$2" < "$1"'),
    "python": Way(
        f"""{PYTHON} -c 'import sys
with open(sys.argv[1], "a") as out: out.write(sys.stdin.read())' "$2" < "$1" """
    ),
    "node": Way(
        """node -e 'fs.appendFileSync(process.argv[1], fs.readFileSync(0))' "$2" < "$1" """,
        "node",
        says="EACCES",
    ),
}
OVERWRITES = {
    "protected": ("protected", GROWN, REFUSED),
    "reviewed": ("reviewed", GROWN, HELD),
    "logged": ("logged", OTHER, LANDS),
    "kept-growing": ("kept", GROWN, LANDS),
    "kept-lossy": ("kept", OTHER, HELD),
    "free": ("free", OTHER, LANDS),
}
ADDITIONS = {"protected": REFUSED, "reviewed": HELD, "logged": LANDS, "kept": LANDS, "free": LANDS}


@pytest.fixture(scope="module")
def spots(make_shared_ward):
    return Spots(make_shared_ward, 125)


@pytest.fixture
def save(need, tmp_path):
    def run(way, spot, name, text):
        need(way.needs)
        source = tmp_path / "source"
        source.write_text(text)
        done = spot.shell(way.script, source, name)
        spot.wait_for_releases()
        return done

    return run


def check(spot, way, done, verdict, name, text):
    before = {"note.md": OLD}
    files = spot.files()
    if way.needs == "vim" and verdict != LANDS:
        assert files.pop("note.md~", OLD) == OLD  # it keeps its backup after any failed save
    assert files == (before | {name: text} if verdict == LANDS else before), done.stderr
    assert spot.proposals() == ([{name: text}] if verdict == HELD else [])
    if verdict == LANDS or (verdict == HELD and not way.hears_close):
        assert done.returncode == 0, done.stderr
    else:
        assert done.returncode != 0
        assert re.search(way.says, done.stderr), done.stderr
    if verdict != LANDS:
        assert f"{spot.folder}/" in spot.ward.read(".ward/last").splitlines()[0]


def ways(*, but=()):
    return [pytest.param(way, id=name) for name, way in WAYS.items() if name not in but]


@pytest.mark.parametrize(("tier", "text", "verdict"), OVERWRITES.values(), ids=OVERWRITES)
@pytest.mark.parametrize("way", ways(but=["link"]))
def test_a_save_over_a_file_gets_the_verdict_of_its_tier(spots, save, way, tier, text, verdict):
    spot = spots(tier)
    check(spot, way, save(way, spot, "note.md", text), verdict, "note.md", text)


@pytest.mark.parametrize(("tier", "verdict"), ADDITIONS.items())
@pytest.mark.parametrize("way", ways(but=["sed-i"]))
def test_a_new_file_gets_the_verdict_of_its_tier(spots, save, way, tier, verdict):
    spot = spots(tier)
    check(spot, way, save(way, spot, "new.md", OTHER), verdict, "new.md", OTHER)


@pytest.mark.parametrize("name", ["note.md", "new.md"])
@pytest.mark.parametrize(("tier", "verdict"), ADDITIONS.items())
@pytest.mark.parametrize("way", APPENDS.values(), ids=APPENDS)
def test_an_append_gets_the_verdict_of_its_tier(spots, save, way, tier, verdict, name):
    spot, more = spots(tier), note("more", 3)
    done = save(way, spot, name, more)
    check(spot, way, done, verdict, name, OLD + more if name == "note.md" else more)


def test_a_held_append_has_what_was_sent_though_printf_gives_up_after_one_line(spots):
    spot = spots("reviewed")
    assert spot.shell("printf '%s\\n' 'one\ntwo' >> note.md").returncode
    assert spot.proposals() == [{"note.md": OLD + "one\n"}]


@pytest.mark.parametrize("way", ways(but=["link", "rename-while-open"]))
def test_saving_the_same_bytes_is_a_quiet_success(spots, save, way):
    spot = spots("reviewed")
    check(spot, way, save(way, spot, "note.md", OLD), LANDS, "note.md", OLD)
    assert spot.versions() == [OLD]


def test_saving_the_same_bytes_and_then_changing_the_mode_is_held(spots, save):
    spot, way = spots("reviewed"), WAYS["rename-while-open"]
    check(spot, way, save(way, spot, "note.md", OLD), HELD, "note.md", OLD)
    assert spot.file.stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize("name", ["cat", "cp", "write_text", "rsync", "vim-copy"])
def test_a_held_save_of_many_writes_is_kept_whole(spots, save, name):
    spot, way, text = spots("reviewed"), WAYS[name], note("long", 40_000)
    check(spot, way, save(way, spot, "note.md", text), HELD, "note.md", text)


@pytest.mark.parametrize("name", ["note.md", "new.md"])
@pytest.mark.parametrize("tool", ["cp -p", "rsync -a", "install -p -m 750", "mv"])
def test_a_tool_that_keeps_modes_and_times_keeps_them(spots, need, tmp_path, tool, name):
    need(tool.split()[0])
    spot, source = spots("logged"), tmp_path / "source"
    source.write_text(OTHER)
    source.chmod(0o750)
    os.utime(source, (10**9, 10**9))
    done = spot.shell(f'{tool} "$@"', source, name)
    assert (done.returncode, done.stderr) == (0, "")
    for file in (spot.dir / name, spots.ward.vault / spot.folder / name):
        assert (file.stat().st_mode & 0o777, file.stat().st_mtime) == (0o750, 10**9)


@pytest.mark.parametrize("case", ["logged", "kept-growing", "kept-lossy"])
def test_a_temp_file_with_an_unknown_name_is_no_obstacle_on_the_logged_tier(spots, save, case):
    tier, text, verdict = OVERWRITES[case]
    spot, way = spots(tier), Way(f'{SAVER} replace_from_unknown_name "$@"')
    check(spot, way, save(way, spot, "note.md", text), verdict, "note.md", text)


def test_a_temp_file_with_an_unknown_name_is_itself_held_on_the_reviewed_tier(spots, save):
    spot = spots("reviewed")
    done = save(Way(f'{SAVER} replace_from_unknown_name "$@"'), spot, "note.md", GROWN)
    assert "Permission denied" in done.stderr
    assert spot.files() == {"note.md": OLD}
    assert spot.proposals() == [{"note.md.new": GROWN}]
