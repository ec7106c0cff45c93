"""The daily digest: when it is due, and what reaches a receiver."""

import json
from datetime import datetime

import pytest

from tests.daemon.alerts.test_delivery import add, arrived
from tests.gate.benches import HOUR
from wardfs.daemon.alerts.daily import Daily, next_time
from wardfs.daemon.alerts.delivery import Deliveries
from wardfs.home import Phase, Record
from wardfs.store.files import alert_files
from wardfs.store.files.alert_files import Receiver, Subscription

DAY = 24 * HOUR


@pytest.mark.parametrize(
    ("at", "after", "due"),
    [
        ("08:00", "2026-03-04T07:59+01:00", "2026-03-04T08:00+01:00"),
        ("08:00", "2026-03-04T08:00+01:00", "2026-03-05T08:00+01:00"),
        ("08:00", "2026-03-28T08:00+01:00", "2026-03-29T08:00+02:00"),
        ("02:30", "2026-03-28T02:30+01:00", "2026-03-29T03:30+02:00"),  # which never was
        ("02:30", "2026-10-25T02:30+02:00", "2026-10-26T02:30+01:00"),  # which came twice
    ],
)
def test_it_is_due_once_a_day_by_the_local_clock(in_berlin, at, after, due):
    after, due = (int(datetime.fromisoformat(each).timestamp()) * 10**9 for each in (after, due))
    assert next_time(at, after) == due


async def test_each_digest_begins_where_the_last_ended_and_one_covers_days_of_silence(make_bench):
    bench, memory = make_bench(), alert_files.Memory()
    record = Record(bench.folder, "bench", bench.folder / "dir", Phase.PROTECTED)
    at = f"{datetime.fromtimestamp(bench.store.clock() / 1e9 + HOUR):%H:%M}"

    def subscribe(*, text):
        wish = Subscription(at=at, text=text, made=bench.store.clock())
        both = {"a": Receiver(service="", url="a", added=0, digest=wish)}
        alert_files.save_receivers(
            bench.folder, both | {"b": Receiver(service="", url="b", added=0)}
        )
        courier.reload()

    async def after(seconds):
        bench.wait(seconds)
        await daily.post()
        told, memory.outboxes["a"].notices = memory.outboxes["a"].notices, []
        return [each.text for each in told]

    courier = Deliveries(record, memory, bench.store.clock)
    daily = Daily(bench.store, bench.gate, record, memory, courier)
    subscribe(text=True)
    bench.append("MEMORY.md", "first\n")
    assert await after(HOUR - 60) == []
    assert ["first" in each for each in await after(120)] == [True]
    assert await after(HOUR) == []
    bench.append("MEMORY.md", "second\n")
    (told,) = await after(5 * DAY)
    assert ("first" in told, "second" in told) == (False, True)
    assert ["nothing was learnt" in each for each in await after(DAY)] == [True]
    assert memory.outboxes["b"].notices == []

    bench.set_clock(-30 * DAY)  # which must not silence it for a month
    assert (len(await after(0)), len(await after(DAY))) == (1, 1)
    bench.set_clock(30 * DAY)

    bench.append("MEMORY.md", "third\n")
    bench.wait(DAY)
    await daily.post()
    subscribe(text=False)  # while that one is still queued
    assert await after(0) == []


def test_it_reaches_each_receiver_as_the_owner_allowed_and_a_proposal_follows_at_once(ward, inbox):
    for name in ("names", "texts"):
        add(ward, name, inbox.url(name))
    assert "at 07:30 each day" in ward.wardfs("alerts", "digest", "--at", "7:30am").stdout
    ward.wardfs("alerts", "digest", "texts", "--text")
    keyless = {"env": {"WARDFS_KEY": "none"}, "expect": 1}
    ward.wardfs("alerts", "digest", "names", "--text", **keyless)
    assert "not a time of day" in ward.wardfs("alerts", "digest", "--at", "25:00", expect=2).stderr
    wishes = [(each["digest_at"], each["digest_text"]) for each in ward.json("alerts", "list")]
    assert wishes == [("07:30", False), ("08:00", True)]
    ward.shell("echo '- Ida likes tea' >> MEMORY.md")
    ward.unmount()
    said = json.loads((file := ward.record.state / "alerts").read_text())
    for each in said["receivers"].values():
        each["digest"]["made"] -= 2 * DAY * 10**9
    file.write_text(json.dumps(said))
    ward.mount()
    assert arrived(inbox, 2)["title"] == 'wardfs: digest in "familiar"'
    assert all("Learnt: 1 line in 1 file" in each["message"] for each in inbox.messages)
    assert sorted("likes tea" in each["message"] for each in inbox.messages) == [False, True]
    assert "likes tea" not in ward.record.log.read_text()

    ward.wardfs("alerts", "remove", "texts")
    ward.wardfs("alerts", "digest", "--off")
    ward.shell("echo more >> AGENTS.md; echo new > USER.md")
    assert '"AGENTS.md", "USER.md", by "bash". 1 proposal waiting' in arrived(inbox, 3)["message"]
