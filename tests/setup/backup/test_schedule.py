"""`backup --every` where no systemd runs: the runs, what stays, and who hears of a failure."""

import shlex
from contextlib import ExitStack, closing
from unittest import mock

import pytest
import typer
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.daemon.alerts.inboxes import Inbox
from tests.setup.backup.luggage import own_key, protected, quietly, refused
from tests.store.test_formats import unpacked
from tests.wards import SAMPLE, eventually
from wardfs import home, signing
from wardfs.cli import main, workdir
from wardfs.cli.commands.backup.schedule import hours_in
from wardfs.client import BadInput
from wardfs.messages import keys, upkeep
from wardfs.operations.upkeep import backups
from wardfs.setup.backup import create, outfile, recover, scheduled
from wardfs.steps import at_once
from wardfs.store import snapshot
from wardfs.store.store import Store
from wardfs.store.texts.contents import Pruned

HOUR = 3600 * 10**9


class Scheduled:
    """A ward with no daemon, whose backups are due every day."""

    def __init__(self, user, keep=2):
        self.record, self.folder = protected(user.base / "wren"), user.base / "backups"
        self.folder.mkdir()
        self.key = Ed25519PrivateKey.generate()
        (self.record.state / upkeep.SEALING_KEY).write_bytes(signing.private_text(self.key))
        public = signing.public_line(self.key.public_key())
        terms = upkeep.Schedule(folder=str(self.folder), hours=24, keep=keep, public_key=public)
        self.order(upkeep.ScheduleBackups(schedule=terms))

    def order(self, command, key=None):
        return scheduled.exchange(self.record, command, key or own_key())

    def run(self):
        return scheduled.run(self.record, self.folder, quietly)

    def files(self):
        return [str(each) for each in sorted(self.folder.iterdir())]

    def failures(self):
        with closing(Store(self.record.state)) as store:
            told = store.ledger.entries([backups.EVENT], 0)
            return [each.reason for each in told if each.decision == "failed"]


@pytest.fixture
def daily(unmounted):
    return Scheduled(unmounted)


def test_cron_makes_backups_with_no_key_of_the_owners_and_a_failure_is_an_alert(ward):
    folder = ward.base / "my 100% 'own' $HOME"
    with Inbox() as inbox:
        ward.wardfs("alerts", "add", "phone", input=inbox.url())
        done = ward.wardfs("backup", "--every", "6h", "--keep", "1", folder)
        assert "crontab -e" in done.stderr
        line = done.stdout.splitlines()[-1]
        assert line.startswith("0 */6 * * * ")
        job = ["env", "-i", "sh", "-c", line.split(" ", 5)[5].replace(r"\%", "%")]
        ward.shell("echo later >> MEMORY.md")
        ran = ward.run(*job, cwd="/")
        assert (ran.returncode, ran.stdout + ran.stderr) == (0, "")  # or cron would send a mail
        (made,) = folder.iterdir()
        made = made.rename(ward.base / "made.tar")
        folder.rmdir()
        assert ward.run(*job).returncode == 1
        (alert,) = eventually(lambda: inbox.messages, 40)
    assert "a backup failed. There is no folder" in alert["message"]
    assert "There is no folder" in ward.client.status().warnings[0]
    assert "take it out" in ward.wardfs("backup", "--every", "never").stdout
    assert ward.client.status().warnings == []
    with ward.acting():
        mine = signing.fingerprint(own_key().public_key())
    assert ward.json("recover", made, ward.base / "again")["signer"] == mine
    assert (ward.base / "again/MEMORY.md").read_text() == SAMPLE["MEMORY.md"] + "later\n"
    assert ward.json("-C", ward.base / "again", "backup")["schedule"] is None


def test_the_last_few_stay_with_the_last_sound_one_and_nothing_else_is_deleted(daily):
    others = [daily.folder / "mine.tar", daily.folder / "wardfs-other-20200101T000000.000Z.tar"]
    for each in others:
        each.touch()
    made = [daily.run().file for _ in range(3)]
    assert set(daily.files()) == {*made[1:], *map(str, others)}
    (daily.record.vault / "SOUL.md").write_text("tampered")
    flawed = [daily.run().file for _ in range(3)]
    assert set(daily.files()) == {made[-1], *flawed[1:], *map(str, others)}
    (told,) = daily.failures()
    assert "flawed" in told
    assert "SOUL.md" in told


def test_a_run_that_fails_deletes_nothing_and_what_a_killed_one_left_is_cleared(daily):
    made = [daily.run().file for _ in range(2)]
    room = daily.folder / f".wardfs-{daily.record.state.name}-new"
    with outfile.room_at(room):
        assert "still being written" in daily.run().trouble
    assert (daily.files(), len(daily.failures())) == (made, 1)
    room.mkdir()
    (room / "backup.tar").touch()
    made.append(daily.run().file)
    assert (daily.files(), scheduled.state_of(daily.record).trouble) == (made[1:], None)


@pytest.mark.parametrize("obstacle", ["a prune", "a daemon that is starting"])
def test_the_timers_run_waits_its_turn(daily, monkeypatch, obstacle):
    with ExitStack() as in_the_way:
        if obstacle == "a prune":
            store = in_the_way.enter_context(closing(Store(daily.record.state)))
            store.erasure.owe()
            in_the_way.callback(lambda: at_once(store.erasure.steps()))
            in_the_way.enter_context(snapshot.of(daily.record.state)).take()  # so it cannot end
        else:
            in_the_way.enter_context(daily.record.locked())
            in_the_way.enter_context(mock.patch.object(home, "wait_for_lock", return_value=False))
        pause = mock.Mock(side_effect=lambda _: in_the_way.close())
        monkeypatch.setattr(scheduled.time, "sleep", pause)
        ended = scheduled.run(daily.record, daily.folder, quietly, patience=60)
    assert (ended.trouble, daily.files(), pause.call_count) == (None, [ended.file], 1)


def test_it_writes_only_where_the_owner_signed_for_and_never_into_a_ward(daily, unmounted):
    assert "no schedule" in scheduled.run(daily.record, unmounted.base, quietly).trouble
    daily.folder.rmdir()
    daily.folder.symlink_to(daily.record.directory)
    assert "is in the ward" in daily.run().trouble


def test_the_sealing_key_commands_nothing_and_lapses_with_the_key_that_named_it(daily, unmounted):
    with refused(unmounted, "does not trust"):
        daily.order(upkeep.ScheduleBackups(schedule=None), daily.key)
    new = Ed25519PrivateKey.generate()
    daily.order(keys.AddKey(public_key=signing.public_line(new.public_key())))
    daily.order(keys.RemoveKey(fingerprint=signing.fingerprint(own_key().public_key())), new)
    assert ("has been removed" in daily.run().trouble, daily.files()) == (True, [])
    create.write(daily.record, unmounted.base / "late.tar", daily.key, [], quietly)
    with refused(unmounted, "does not trust"):
        recover.recover(unmounted.base / "late.tar", unmounted.base / "again", quietly)


def test_no_other_key_can_seal_a_backup_of_a_ward_with_a_schedule(daily, unmounted):
    create.write(daily.record, unmounted.base / "x.tar", Ed25519PrivateKey.generate(), [], quietly)
    with refused(unmounted, "does not trust"):
        recover.recover(unmounted.base / "x.tar", unmounted.base / "again", quietly)


def test_a_timer_that_never_runs_is_told_daily_but_not_as_a_machine_wakes(daily):
    def look_after(hours):
        nonlocal now
        now += hours * HOUR
        with closing(Store(daily.record.state, lambda: now)) as store:
            backups.look(store, daily.record.state)
        return len(daily.failures())

    now = daily.run().time + HOUR // 60
    assert [look_after(hours) for hours in (24, 100, 0, 1, 23, 1)] == [0, 0, 0, 1, 1, 2]
    assert "due every day" in daily.failures()[0]


def test_a_stored_scheduled_backup_with_a_prune_by_the_policy_opens_whole(unmounted):
    """The file is as a release wrote it, and is never regenerated."""
    file = unmounted.base / unpacked(unmounted, "2-scheduled.tar")
    done = recover.recover(file, unmounted.base / "wren", quietly)
    assert done.signer == signing.fingerprint(own_key().public_key()) != done.seal.fingerprint
    with closing(Store(done.record.state)) as store:
        assert store.history.text("notes.md", 2) == b"new\n"
        with pytest.raises(Pruned):
            store.history.text("notes.md", 1)


def test_periods_are_read_as_people_write_them():
    said = ("hourly", "Day", "1d", "24h", "6 hours", " week ", "7 days", "never")
    assert [hours_in(each) for each in said] == [1, 24, 24, 24, 6, 168, 168, None]
    for bad in ("5h", "0h", "30m", "2d", "", "month", "9" * 5000 + "h"):
        with pytest.raises(BadInput, match="one of hour"):
            hours_in(bad)


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("", "Name the FILE"),
        ("--every day", "Name a folder"),
        ("--keep 3 x.tar", "Add --every"),
        ("--every day x.tar", "not a file"),
        ("--every day wren/backups", "is in the ward"),
        ("--every day no/such/folder", "Make it first"),
        ("--every day 'new\nline'", "Choose another"),
        ("--every never", "none to end"),
    ],
)
def test_a_wrong_command_line_changes_nothing(unmounted, monkeypatch, arguments, told):
    protected(unmounted.base / "wren")
    monkeypatch.setattr(workdir, "HERE", unmounted.base)
    command = typer.main.get_command(main.build())
    with refused(unmounted, told, BadInput):
        command(["-C", "wren", "backup", *shlex.split(arguments)], standalone_mode=False)
