"""Files that are never closed in the ordinary way: killed writers, stopped daemons, and logs."""

import os
import shlex
import signal
import sys

import pytest

from tests.fs.spots import OLD, Spots, opened
from tests.wards import SAMPLE, eventually

MOST = OLD[: len(OLD) * 9 // 10]
PYTHON = f"{shlex.quote(sys.executable)} -IS"


@pytest.fixture(scope="module")
def spots(make_shared_ward):
    return Spots(make_shared_ward, 30, tiers=["logged", "kept", "reviewed"])


def writer(out, end):
    """A program that reads the note, writes most of it again to `out`, and then does `end`."""
    return shlex.quote(
        "import os, sys, threading, time\nopen('note.md').read()\n"
        f"os.write({out}, {MOST.encode()!r})\n{end}"
    )


OWN = "os.open('note.md', os.O_WRONLY | os.O_TRUNC)"
THREAD = "threading.Thread(target=lambda: {}).start(); time.sleep(60)"
DEATHS = {
    "SIGKILL": f"{PYTHON} -c {writer(OWN, 'os.kill(os.getpid(), 9)')}",
    "SIGTERM": f"{PYTHON} -c {writer(OWN, 'os.kill(os.getpid(), 15); time.sleep(60)')}",
    "abort": f"ulimit -c 0; {PYTHON} -c {writer(OWN, 'os.abort()')}",
    "with threads": f"{PYTHON} -c {writer(OWN, THREAD.format('os.kill(os.getpid(), 9)'))}",
    "opened by its shell": f"{{ {PYTHON} -c {writer(1, 'os.kill(os.getpid(), 9)')}; }} > note.md",
}


@pytest.mark.parametrize("tier", ["logged", "kept"])
@pytest.mark.parametrize("script", DEATHS.values(), ids=DEATHS)
def test_a_writer_that_is_killed_half_way_destroys_nothing(spots, tier, script):
    spot = spots(tier)
    spot.shell(script)
    spot.wait_for_releases()
    assert (spot.versions(), spot.proposals()) == ([OLD], [{"note.md": MOST}])
    assert "its writer was killed" in spot.ward.read(".ward/last").splitlines()[0]


def test_a_writer_that_is_killed_before_its_first_write_empties_nothing(spots):
    spot = spots("logged")
    spot.python(f"import os; {OWN}; os.kill(os.getpid(), 9)")
    spot.wait_for_releases()
    assert (spot.versions(), spot.proposals()) == ([OLD], [{"note.md": ""}])


@pytest.mark.parametrize("end", ["os._exit(0)", "os._exit(1)", THREAD.format("os._exit(0)")])
def test_a_writer_that_exits_without_closing_has_finished(spots, end):
    spot = spots("logged")
    spot.shell(f"{PYTHON} -c {writer(OWN, end)}")
    assert (spot.files(), spot.proposals()) == ({"note.md": MOST}, [])


def test_a_killed_writer_that_only_added_keeps_its_text(spots):
    spot = spots("kept")
    grows = "out = os.open('note.md', os.O_WRONLY); os.lseek(out, 0, 2); os.write(out, b'one\\ntw')"
    spot.python(f"import os; {grows}; os.kill(os.getpid(), 9)")
    assert (spot.files(), spot.proposals()) == ({"note.md": OLD + "one\ntw"}, [])


@pytest.mark.parametrize("how", ["unmount", "SIGTERM"])
def test_a_daemon_that_stops_holds_half_a_save_and_lands_a_log(ward, how):
    memory = ward.read("MEMORY.md")
    most, flags = memory[: len(memory) * 9 // 10], os.O_WRONLY | os.O_TRUNC | os.O_CREAT
    with (
        opened(ward.dir / "MEMORY.md", flags) as save,
        opened(ward.dir / "LOG.md", flags) as log,
        opened(ward.dir / "BOOTSTRAP.md", flags),
    ):
        os.write(save, most.encode())
        os.write(log, b"one\ntwo\n")
        if how == "unmount":
            ward.unmount()
        else:
            os.kill(ward.pid, signal.SIGTERM)
            ward._wait_for_the_end()
    ward.mount()
    assert (ward.read("MEMORY.md"), ward.proposed("MEMORY.md")) == (memory, [most])
    assert ward.read("BOOTSTRAP.md") == SAMPLE["BOOTSTRAP.md"]
    assert (ward.read("LOG.md"), ward.proposed("LOG.md")) == ("one\ntwo\n", [])
    assert "was unmounted before" in ward.client.proposal("MEMORY.md").reason


def test_the_whole_lines_of_an_idle_log_land_and_all_else_waits_for_the_close(spots):
    logged, kept, reviewed, rewritten = map(spots, ["logged", "kept", "reviewed", "logged"])
    with (
        opened(reviewed.file, os.O_WRONLY) as held,
        opened(rewritten.file, os.O_WRONLY | os.O_TRUNC) as save,
        opened(kept.file, os.O_WRONLY) as note,
        opened(logged.dir / "log.md", os.O_WRONLY | os.O_CREAT | os.O_TRUNC) as log,
    ):
        os.write(save, b"one\n")
        for out in (held, note):
            os.pwrite(out, b"one\n", len(OLD))
        os.write(log, b"one\ntw")
        on_disk = spots.ward.vault / logged.folder / "log.md"
        eventually(lambda: on_disk.exists() and on_disk.read_text() == "one\n")
        assert kept.files() == {"note.md": OLD + "one\n"}
        assert reviewed.files() == rewritten.files() == {"note.md": OLD}
        assert reviewed.proposals() == []
        os.write(log, b"o\nthr")
        eventually(lambda: on_disk.read_text() == "one\ntwo\n")
    assert logged.versions("log.md") == ["one\n", "one\ntwo\n", "one\ntwo\nthr"]
