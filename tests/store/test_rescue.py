"""The store's files are taken away under a mounted ward, and no acknowledged version is lost."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.store import stores
from tests.store.test_failures import small_ward  # noqa: F401
from tests.wards import SAMPLE, eventually
from wardfs.errors import StoreBroken
from wardfs.gate.change import Append
from wardfs.store.failures import Unsaved
from wardfs.store.rescue import Rescue
from wardfs.store.store import Store

TOLD = "while the ward was mounted"
HARMS = {
    "all deleted": "rm -f store.db*",
    "the database deleted": "rm store.db",
    "the log deleted": "rm store.db-wal",
    "the index deleted": "rm store.db-shm",
    "the key deleted": "rm ledger.key",
    "renamed": "mv store.db elsewhere.db",
    "an older copy moved in": "mv ../../older.db store.db",
    "the key overwritten": "echo junk > ledger.key",
    "the folder moved": 'mv "$PWD" ../../moved',
}


def harm(ward, command):
    assert ward.shell(command, cwd=ward.record.state).returncode == 0


def append(ward, text):
    return ward.shell(f"/bin/echo {text} >> MEMORY.md").returncode == 0


def alerted(ward):
    log = ward.record.log
    return log.exists() and any("ALERT" in x and TOLD in x for x in log.read_text().splitlines())


@pytest.fixture
def used(ward):
    """It has a version that only the write-ahead log holds, and an older copy of its store."""
    ward.expected_errors = [TOLD]
    shutil.copy(ward.record.state / "store.db", ward.home / "older.db")
    assert append(ward, "before")
    return ward


@pytest.mark.parametrize("command", HARMS.values(), ids=HARMS)
def test_an_idle_daemon_saves_the_store_unasked_and_goes_on(used, command):
    harm(used, command)
    eventually(lambda: alerted(used))
    assert append(used, "after")
    used.kill()
    used.mount()
    texts = [SAMPLE["MEMORY.md"] + more for more in ("", "before\n", "before\nafter\n")]
    assert [used.client.read("MEMORY.md", n).decode() for n in (1, 2, 3)] == texts
    assert any(event.event == "rescue" for event in used.client.log())
    assert used.client.status().healthy


def test_the_history_outlives_an_rm_that_races_with_the_daemon(used):
    used.shell(f"rm -rf {used.record.state}", cwd="/")
    eventually(lambda: used.record.socket_file.exists() and alerted(used))
    for each in used.client.status().surfaces:  # those that were seen to be gone
        if each.tension != "Holds":
            used.client.reweave(each.path, reason="it was deleted")
    assert append(used, "after")
    used.kill()
    used.mount()
    assert "no copy of the free ones" in used.client.status().warnings[0]
    assert used.client.read("MEMORY.md", 2).endswith(b"before\n")
    assert used.read("MEMORY.md").endswith("before\nafter\n")


def test_a_folder_above_that_is_moved_is_noticed_at_the_next_write(used):
    (used.home / "wards").rename(used.home / "moved")
    assert append(used, "after")
    eventually(used.record.socket_file.exists)
    used.kill()
    used.mount()
    assert used.read("MEMORY.md").endswith("before\nafter\n")


def test_status_verify_and_doctor_say_so_and_the_strangers_file_is_kept(used):
    older = (used.home / "older.db").read_bytes()
    harm(used, HARMS["an older copy moved in"])
    for command in ("status", "verify", "doctor"):
        said = used.wardfs(command, expect=None).stdout
        assert f"store.db was replaced {TOLD}" in " ".join(said.split())
    (kept,) = used.record.state.glob("set-aside/*/*")
    assert (kept.name, kept.read_bytes()) == ("store.db", older)
    assert str(kept.parent) in used.json("verify")["warnings"][0]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_every_append_that_a_busy_daemon_acknowledged_outlives_it(used, stop):
    def write():
        with (used.dir / "MEMORY.md").open("ab", buffering=0) as log:
            for number in range(300):
                log.write(b"%d\n" % number)

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        eventually(lambda: used.surface("MEMORY.md").version > 5)
        harm(used, "rm -f store.db*")
        writing.result()
    assert append(used, "after")
    used.kill() if stop == signal.SIGKILL else os.kill(used.pid, stop)
    with used.record.locked():
        pass
    used.mount()
    lines = ["before", *map(str, range(300)), "after"]
    assert used.read("MEMORY.md") == SAMPLE["MEMORY.md"] + "\n".join(lines) + "\n"
    assert used.surface("MEMORY.md").version == 1 + len(lines)


def test_a_daemon_that_is_told_to_stop_before_it_has_noticed_saves_first(used):
    os.kill(used.pid, signal.SIGSTOP)
    harm(used, "rm -f store.db* ledger.key")
    os.kill(used.pid, signal.SIGTERM)
    os.kill(used.pid, signal.SIGCONT)
    with used.record.locked():
        pass
    used.mount()
    assert used.client.read("MEMORY.md", 2).endswith(b"before\n")


def test_with_no_room_to_save_nothing_is_acknowledged_until_there_is(small_ward):  # noqa: F811
    ward, filler = small_ward, small_ward.base / "filler"
    ward.expected_errors = [TOLD]
    assert append(ward, "before")
    eventually(lambda: not ward.client.status().warnings)
    assert "No space left" in ward.shell(f"cat /dev/zero > {filler}").stderr
    harm(ward, "rm store.db")
    assert not append(ward, "lost")
    assert "Do not stop the daemon" in ward.read(".ward/last")
    assert "healthy" not in ward.wardfs("status", expect=1).stdout
    for command in ("verify", "doctor", "unmount"):
        said = ward.wardfs(command, expect=1)
        assert "no room" in " ".join((said.stdout + said.stderr).split())
    filler.unlink()
    eventually(lambda: (ward.record.state / "store.db").exists(), seconds=30)
    assert append(ward, "after")
    ward.kill()
    ward.mount()
    assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"] + "before\nafter\n"


@pytest.mark.parametrize("command", ["cp ../../older.db store.db", ": > store.db-wal"])
def test_a_store_that_is_written_over_in_place_loses_no_later_write(used, command):
    used.client.put("SOUL.md", b"second")
    used.wardfs("prune", "SOUL.md@1")  # which empties the log into store.db
    assert append(used, "more")
    harm(used, command)
    (warning,) = used.client.status().warnings
    assert f"was overwritten {TOLD}" in warning
    is_saved = used.client.status().healthy  # it is, if the daemon had all that is gone in memory
    assert append(used, "after") == is_saved
    if is_saved:
        used.kill()
        used.mount()
        assert used.read("MEMORY.md").endswith("before\nmore\nafter\n")
    else:
        assert "`wardfs rebuild`" in warning
        used.expected_errors = [TOLD, "cannot be used"]
        used.is_damaged = True


def test_files_that_go_in_the_middle_of_a_commit_are_saved_before_it_returns(tmp_path):
    folder = stores.make(tmp_path / "state")
    with stores.opened(folder) as gate:
        Rescue(gate.store, lambda: None)
        with gate.store.db.transaction():
            stores.commit(gate, Append("MEMORY.md", b"late\n"))
            (folder / "store.db-wal").unlink()
        shutil.copytree(folder, tmp_path / "as after a kill")
    with stores.opened(tmp_path / "as after a kill") as gate:
        assert stores.committed(gate)["MEMORY.md"].endswith(b"late\n")


def test_an_overwrite_in_the_middle_of_a_commit_is_not_taken_for_our_own(tmp_path):
    folder = stores.make(tmp_path / "state")
    older = (folder / "store.db").read_bytes()
    with stores.opened(folder) as gate:
        rescue = Rescue(gate.store, lambda: None)
        for _ in range(3):
            stores.commit(gate, Append("MEMORY.md", os.urandom(3 << 20)))
        assert gate.store.db.checkpoint()
        assert not rescue.has_acted
        with pytest.raises(StoreBroken, match="was overwritten"), gate.store.db.transaction():  # noqa: PT012
            stores.commit(gate, Append("MEMORY.md", b"late\n"))
            (folder / "store.db").write_bytes(older)


def test_a_save_that_was_cut_off_is_finished_by_the_next_start(tmp_path, monkeypatch):
    def cut_off(source, target, real=os.rename):
        if os.path.basename(target) == "store.db":
            raise PermissionError(13, "Permission denied")
        real(source, target)

    folder = stores.make(tmp_path / "state")
    with stores.opened(folder) as gate, monkeypatch.context() as patch:
        rescue = Rescue(gate.store, lambda: None)
        stores.commit(gate, Append("MEMORY.md", b"late\n"))
        (folder / "store.db-shm").unlink()
        patch.setattr(os, "rename", cut_off)
        with pytest.raises(Unsaved, match="Permission denied"):
            rescue.check()
        shutil.copytree(folder, tmp_path / "as after a kill")
    store = Store(tmp_path / "as after a kill")
    assert store.catalog.get("MEMORY.md").version == 2
    store.close()
