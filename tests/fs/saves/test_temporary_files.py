"""Files that programs make for themselves among the notes."""

import pytest

from tests.fs.spots import POLICY

MAKES = "import os, tempfile\n"
ALL_LOGGED = {"ward.toml": POLICY.replace("default_tier = 3", "default_tier = 2")}


@pytest.mark.parametrize(
    "script",
    [
        "with tempfile.NamedTemporaryFile(dir='memory', suffix='.md') as f:\n"
        " f.write(b'some words'); f.seek(0); assert f.read() == b'some words'",
        "with tempfile.NamedTemporaryFile('w', dir='memory', prefix='draft-', suffix='.MD') as f:\n"
        " f.write('some words'); f.flush(); os.fsync(f.fileno())",
        "tempfile.NamedTemporaryFile(dir='memory', suffix='.md').close()",
        "os.system('f=$(mktemp -p memory --suffix .md); sleep 0.1; echo some words > $f; rm $f')",
    ],
)
def test_a_temporary_note_comes_and_goes(ward, script):
    done = ward.python(MAKES + script)
    assert (done.stderr, ward.proposals()) == ("", [])
    assert [file.name for file in (ward.dir / "memory").iterdir()] == ["today.md"]


@pytest.mark.parametrize(("name", "mode"), [("2026-03-02.md", 0o600), ("projects.md", 0o644)])
def test_a_new_note_that_is_not_made_and_named_as_a_temporary_one_stays(ward, name, mode):
    made = f"os.open('memory/{name}', os.O_WRONLY | os.O_CREAT | os.O_EXCL, {mode})"
    ward.python(MAKES + f"os.write({made}, b'some words')")
    assert "Permission denied" in ward.shell(f"rm -f memory/{name}").stderr


def test_sqlite_in_wal_mode_under_a_guarded_name_is_told_what_to_do(ward):
    script = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1])\n"
    script += "c.executescript('PRAGMA journal_mode = WAL; CREATE TABLE t (x)')"
    assert "disk I/O error" not in ward.python(script, "memory/index.store").stderr
    told = ward.read(".ward/last")
    assert "SQLite's WAL mode cannot work on a guarded file" in told
    assert "ends in .sqlite or .db" in told
    assert (ward.python(script, "memory/index.sqlite").stderr, ward.proposals()) == ("", [])


def test_two_connections_share_a_logged_database_with_a_rollback_journal(make_ward):
    ward = make_ward(ALL_LOGGED)
    script = """import sqlite3
one, other = (sqlite3.connect('index.store', isolation_level=None) for _ in range(2))
one.execute('CREATE TABLE t (x)')
for n in range(10):
    (one, other)[n % 2].execute('INSERT INTO t SELECT count(*) FROM t')
print(*one.execute('SELECT sum(x) FROM t').fetchone(), *other.execute('PRAGMA integrity_check'))
"""
    done = ward.python(script)
    assert (done.stdout, ward.proposals()) == ("45 ('ok',)\n", []), done.stderr
