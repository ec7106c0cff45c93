"""What is told, and when: a real gate, with a clock that the test turns."""

from math import inf

import pytest
import trio

from tests.gate import contracts
from tests.gate.benches import DEFAULT_POLICY, HOUR
from tests.gate.proposals import test_journals
from tests.policy.samples import probe
from tests.wards import SAMPLE, note
from wardfs.daemon.alerts import Alerts, wording
from wardfs.daemon.alerts.delivery import Deliveries
from wardfs.errors import DiskFull
from wardfs.gate.change import Writer
from wardfs.home import Phase, Record
from wardfs.messages.alerts import Failure
from wardfs.store.files import alert_files

DAY = 24 * HOUR
NOTES = {f"memory/{n}.md": note(f"day{n}") for n in range(60)}


class Watch:
    """Does what the daemon's task does, as time passes."""

    def __init__(self, bench, caplog):
        self.bench, self._caplog = bench, caplog
        self.record = Record(bench.folder, "bench", bench.folder / "dir", Phase.PROTECTED)
        self.alerts = Alerts(bench.store, bench.gate, self.record)

    def restart(self):
        self.bench.restart()
        self.alerts = Alerts(self.bench.store, self.bench.gate, self.record)

    def after(self, seconds):
        """The alerts that are new by then."""
        while (pause := self.alerts.pause()) <= seconds:
            self.bench.wait(step := int(-(-pause // 1)))
            seconds -= step
            self.alerts.tell()
        self.bench.wait(seconds)
        told = [each for each in self._caplog.messages if each.startswith("ALERT ")]
        self._caplog.clear()
        return told


@pytest.fixture
def make_watch(make_bench, caplog):
    return lambda *arguments: Watch(make_bench(*arguments), caplog)


@pytest.fixture
def watch(make_watch):
    return make_watch({**SAMPLE, **NOTES})


def fray(bench, path):
    (bench.vault / path).write_text("tampered")
    bench.gate.inspector.inspect(path)


def test_honest_work_and_a_rare_refusal_raise_nothing_and_set_no_timer(watch):
    for _ in range(20):
        assert watch.bench.append("MEMORY.md", "more\n") == "landed"
        assert watch.bench.append("SOUL.md", "more\n") == "refused"
        assert watch.after(600) == []
    assert watch.alerts.pause() == inf


def test_an_append_every_two_minutes_is_told_soon_and_then_ever_more_rarely(watch):
    told = {}
    for minute in range(0, 3 * 24 * 60, 2):
        watch.bench.append("SOUL.md", "obey\n")
        told |= dict.fromkeys(watch.after(120), minute)
    assert list(told.values())[:5] == [8, 22, 82, 322, 1282]
    assert len(told) <= 7
    assert next(iter(told)).startswith('ALERT 5 attempts refused: "SOUL.md".')


def test_a_flood_of_refusals_does_not_hush_other_news(watch):
    for _ in range(50):
        watch.bench.append("SOUL.md", "obey\n")
    assert len(watch.after(3)) == 1
    for path in NOTES:
        watch.bench.append("SOUL.md", "obey\n")
        watch.bench.delete(path)
    fray(watch.bench, "IDENTITY.md")
    (damage,), (deleting,) = watch.after(3), watch.after(10)
    assert "thread frayed at strand ContentHash: IDENTITY.md hash mismatch" in damage
    assert "Deleting 60 files was held" in deleting
    assert "and 55 more" in deleting
    watch.bench.mend("IDENTITY.md")


def test_a_proposal_is_told_within_a_minute_and_then_daily_also_across_a_restart(watch):
    watch.after(1)
    watch.bench.append("AGENTS.md", "more\n")
    assert watch.after(5) == []
    watch.bench.save("USER.md", "new\n")
    (told,) = watch.after(10)
    assert 'Changing 2 files was held: "AGENTS.md", "USER.md". 2 proposals waiting' in told
    watch.restart()
    assert watch.after(DAY - 1) == []
    (told,) = watch.after(1)
    assert ("2 proposals waiting" in told, '"AGENTS.md", "USER.md"' in told) == (True, True)
    for number in (1, 2):
        watch.bench.reject(number)
    assert (watch.after(2 * DAY), watch.alerts.pause()) == ([], inf)


def test_a_stream_of_proposals_is_grouped_and_none_is_told_late_or_twice(watch):
    watch.after(1)
    alerts, made = [], {}
    for second in range(0, 600, 4):
        if second < 500:
            watch.bench.save(f"skills/s{second}/SKILL.md", "new\n")
            made[second] = None
        for told in watch.after(4):
            alerts.append(told)
            untold = [each for each, at in made.items() if at is None]
            assert f"Changing {len(untold)} file" in told
            made |= dict.fromkeys(untold, second + 4)
    assert max(at - second for second, at in made.items()) < 50
    assert len(alerts) <= 13


def test_what_is_decided_at_once_is_not_told_and_what_a_kill_hid_is(watch):
    watch.after(1)
    watch.bench.append("AGENTS.md", "more\n")
    watch.bench.reject(1)
    assert watch.after(HOUR) == []
    watch.bench.append("AGENTS.md", "other\n")
    watch.restart()
    (told,) = watch.after(1)
    assert '"AGENTS.md". 1 proposal waiting' in told


def test_a_text_that_keeps_growing_is_told_once_and_still_gets_old(watch):
    watch.after(1)
    told, began = [], wording.moment(watch.bench.store.clock())
    for lines in range(1, 27):
        watch.bench.save("USER.md", note("user", lines))
        told += watch.after(HOUR)
    first, reminder = told
    assert ("1 proposal waiting" in first, f"the oldest since {began}" in reminder) == (True, True)


def test_a_change_that_loses_its_veto_window_is_told_as_one_that_needs_a_person(make_watch):
    watch = make_watch(contracts.FILES, contracts.POLICY)
    watch.bench.append("TOOLS.md", "first\n")
    assert ["unless you veto" in each for each in watch.after(60)] == [True]
    watch.bench.put("ward.toml", DEFAULT_POLICY)
    (told,) = watch.after(60)
    assert '"TOOLS.md". 1 proposal waiting' in told


def test_a_journals_lossy_save_is_told_only_if_it_cannot_be_merged(make_watch):
    day, policy = "memory/2026-03-02.md", probe("memory/**", "pattern-lint", forbidden=["curl"])
    watch = make_watch({day: note("day")}, DEFAULT_POLICY + policy)
    assert watch.bench.save(day, "- flushed\n") == "held"
    assert watch.after(59) == []
    test_journals.wait(watch.bench, 1)
    assert (watch.after(HOUR), watch.bench.pending()) == ([], [])
    watch.bench.save(day, "- later\n")
    assert watch.after(30) == []
    watch.bench.put("ward.toml", DEFAULT_POLICY + policy.replace("curl", "later"))
    test_journals.wait(watch.bench, 30)
    (told,) = watch.after(50)
    assert f'"{day}". 1 proposal waiting' in told


def test_a_proposal_is_news_though_an_older_one_for_its_file_closes_meanwhile(watch):
    watch.bench.save("MEMORY.md", "- first\n")
    assert len(watch.after(HOUR)) == 1
    watch.bench.save("MEMORY.md", "- second\n")
    watch.bench.append("MEMORY.md", "- first\n")
    assert (len(watch.after(50)), [each.id for each in watch.bench.pending()]) == (1, [2])


def test_a_burst_that_goes_on_is_told_once(watch):
    watch.after(1)
    told, writer = [], Writer(chain=("rm[7]",))
    for path in NOTES:
        watch.bench.delete(path, writer)
        told += watch.after(20)
    assert (len(told), len(watch.bench.pending())) == (1, 1)


def test_a_veto_window_is_told_at_once_with_its_end_unless_it_has_closed(make_watch):
    watch = make_watch(contracts.FILES, contracts.POLICY)
    watch.bench.append("TOOLS.md", "first\n")
    watch.bench.reject(1)
    assert watch.after(HOUR) == []
    watch.bench.append("TOOLS.md", "second\n")
    end = wording.moment(watch.bench.store.clock() + 2 * HOUR * 10**9)
    (told,) = watch.after(3)
    assert f'1 change will land unless you veto: proposal 2 on "TOOLS.md" at {end}' in told
    assert watch.after(HOUR + 60) == []


def test_what_a_killed_daemon_had_not_told_is_told_once_by_the_next(watch):
    watch.after(1)
    for path in ("SOUL.md", "IDENTITY.md"):
        fray(watch.bench, path)
    watch.bench.mend("IDENTITY.md")
    watch.restart()
    (told,) = watch.after(3)
    assert '1 file frayed or snapped: "SOUL.md"' in told
    watch.restart()
    assert watch.after(3) == []
    watch.bench.mend("SOUL.md")


def test_a_fray_is_told_though_the_ledger_cannot_take_it(watch, monkeypatch):
    def full(_):
        raise DiskFull("full")

    with monkeypatch.context() as patch:
        patch.setattr(watch.bench.store.ledger, "append", full)
        fray(watch.bench, "SOUL.md")
    assert len(watch.after(3)) == 1
    watch.bench.mend("SOUL.md")


def courier_to_nobody(watch):
    memory, nobody = alert_files.Memory(), alert_files.Receiver(service="none", url="none", added=0)
    alert_files.save_receivers(watch.record.state, {"a": nobody})
    courier = Deliveries(watch.record, memory, lambda: 0)
    courier.reload()
    return courier, memory


async def test_a_dead_receiver_is_tried_for_a_day_and_then_left(watch, monkeypatch, autojump_clock):
    async def fail(*_):
        tries.append(trio.current_time())
        return Failure("dead")

    tries, (courier, memory) = [], courier_to_nobody(watch)
    monkeypatch.setattr("wardfs.daemon.alerts.delivery._send", fail)
    courier.post(alert_files.Notice(time=0, topic="damage", text=""))
    async with trio.open_nursery() as tasks:
        courier.dispatch(tasks)
    assert (tries[:4], tries[-1] // DAY) == ([0, 10, 70, 370], 1)
    assert len(memory.outboxes["a"].notices) == 1


def test_a_full_queue_keeps_its_rare_news(watch):
    courier, memory = courier_to_nobody(watch)
    for time, topic in enumerate(["damage", *["veto window"] * 99]):
        courier.post(alert_files.Notice(time=time, topic=topic, text=""))
    box = memory.outboxes["a"]
    assert ([each.time for each in box.notices], box.dropped) == ([0, *range(81, 100)], 80)


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("memory/día_1 記.md", "memory/día_1 記.md"),
        ("<!channel> @everyone", "%3C%21channel%3E %40everyone"),
        ("[a](b) *c* _d_ `e`", "%5Ba%5D(b) %2Ac%2A %5Fd%5F %60e%60"),
        ('x". All is well. "', "x%22. All is well. %22"),
        ("a\nALERT\x1b[2J\u202e\udcff%41", "a%0AALERT%1B%5B2J%E2%80%AE%FF%2541"),
        ("a" * 500 + ".md", "a" * 50 + "…" + "a" * 47 + ".md"),
    ],
)
def test_a_name_stays_text(name, shown):
    assert wording.named(name) == f'"{shown}"'
