"""Three hosts and a cluster of three, with each kind of part killed under load.

With `-s` it prints how long the events took to catch up, and how long the writes took.
"""

import asyncio
import itertools
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest

from tests.benchmark.timing import summary
from tests.fleet.fleets import Cluster, Hub, membership_of
from tests.shared import lengthy
from wardfs.fleet import protocol, wire
from wardfs.fleet.hub import identity, storage

pytestmark = [lengthy, pytest.mark.timeout(900)]


@contextmanager
def writing(wards):
    """Append to a note of each ward, 50 times a second. A write that fails fails the test.

    Yields the seconds that each ward's writes take.
    """
    stop, failures, taken = threading.Event(), [], {each: [] for each in wards}

    def write(ward):
        try:
            for number in itertools.count():
                began = time.perf_counter()
                with (ward.dir / "memory/today.md").open("a") as file:
                    file.write(f"- line {number}\n")
                taken[ward].append(time.perf_counter() - began)
                if stop.wait(0.02):
                    return
        except OSError as error:
            failures.append(error)

    threads = [threading.Thread(target=write, args=[each]) for each in wards]
    for each in threads:
        each.start()
    try:
        yield taken
    finally:
        stop.set()
        for each in threads:
            each.join()
    assert not failures


def events_stream(hub):
    async def look(login):
        async with wire.connected(membership_of(hub, "owner").servers, login) as connection:
            with storage._failures():
                return await connection.nats.jetstream(timeout=2).stream_info(storage.EVENTS)

    with hub.acting():
        login = identity.load_or_make().own_login()
    return hub.until(lambda: (info := asyncio.run(look(login))).cluster.leader and info)


def test_no_event_is_lost_or_doubled_when_a_node_the_hub_and_a_link_are_killed(make_ward, tmp_path):
    def until_all_have_come():
        began = time.monotonic()
        for ward in wards:
            head = ward.client.log(limit=1)[0].seq
            hub.until(lambda ward=ward, head=head: hub.newest(ward) >= head)
        return time.monotonic() - began

    with ExitStack() as stack:
        cluster = Cluster(tmp_path / "cluster", stack)
        hub = Hub(tmp_path / "hub", stack, *cluster.options)
        cluster.start(hub)
        hub.connect()
        for number, ward in enumerate(wards := [make_ward() for _ in range(3)]):
            hub.add(ward, f"host-{number}")
        assert events_stream(hub).config.num_replicas == 3

        with writing([*wards, alone := make_ward()]) as taken:
            until_all_have_come()
            for name, link in zip("123", (each.link for each in wards), strict=True):
                leader = cluster.nodes[events_stream(hub).cluster.leader]
                leader.kill()
                print(f"round {name}: without the leading node {until_all_have_come():.1f} s")
                for what, part in (("hub", hub.program), ("link", link)):
                    part.kill()
                    part.start()
                    print(f"round {name}: after the {what}'s death {until_all_have_come():.1f} s")
                leader.start()
                hub.until(lambda: all(x.current for x in events_stream(hub).cluster.replicas))
        for ward in wards:
            hub.until_it_has_all(ward)
        print(sum(len(hub.events(each)) for each in wards), "events")
        linked = [seconds for each in wards for seconds in taken[each]]
        print(f"A write, median (p99): {summary(linked)}; in no fleet {summary(taken[alone])}")
        assert not hub.alerts("ledger")
        assert "Traceback" not in hub.program.printed

        # A removal reaches a node that was down at the time.
        (away := cluster.nodes["a"]).kill()
        removal = protocol.Remove(name="host-0")
        hub.until(lambda: not hub.standing("host-0") or hub.fleet.ask(removal))
        away.start()
        member = membership_of(wards[0])
        through_it = member.servers.model_copy(update={"urls": member.servers.urls[:1]})

        async def is_refused():
            try:
                async with wire.connected(through_it, member.login):
                    return False
            except wire.NotAdmitted:
                return True

        hub.until(lambda: asyncio.run(is_refused()))
        hub.until(lambda: wards[0].link.process.poll() == 1)
        assert "If it was removed" in wards[0].link.printed
