"""A fleet of 1,000 simulated wards on ten hosts, with a real hub, server and the link's sender.

python -m tests.fleet.benchmark [WARDS]
"""

import asyncio
import logging
import statistics
import sys
import tempfile
import time
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path

from tests.benchmark import timing
from tests.fleet.fleets import Hub
from tests.fleet.ledgers import Host, Ledger
from tests.wards import User
from wardfs.fleet import wire
from wardfs.fleet.host.link import Sender
from wardfs.fleet.hub import identity
from wardfs.fleet.owner.log import Reader

HOSTS, ROUNDS, BACKLOG, BARE = 10, 5, 50, 10_000


class Simulation:
    def __init__(self, base, stack, wards):
        self.hub = Hub(base / "hub", stack, "--silent-after", "1h").connect()
        self.members = [self.hub.admit(User(base / str(n)), f"host-{n}") for n in range(HOSTS)]
        self.ledgers = [Ledger() for _ in range(wards)]
        self.hosts = [Host(self.ledgers[n::HOSTS]) for n in range(HOSTS)]
        asyncio.run(self.rate(1))

    async def rate(self, count):
        """Give each ward so many new events, and return how many are stored a second."""
        for each in self.ledgers:
            each.grow(count)

        async def send(connection, host):
            sender = Sender(connection, host)
            while await sender.send(sends_texts=True) and sender.wanted:
                pass

        async with AsyncExitStack() as stack:
            connections = [
                await stack.enter_async_context(wire.connected(each.servers, each.login))
                for each in self.members
            ]
            began = time.perf_counter()
            await asyncio.gather(*map(send, connections, self.hosts))
            return count * len(self.ledgers) / (time.perf_counter() - began)

    async def bare_rates(self):
        """Publishes a second of one such event each, by nats-py alone, to the same server."""
        with self.hub.acting():
            login = identity.load_or_make().own_login()
        body = self.ledgers[0].bodies[0].encode()
        async with wire.connected(self.members[0].servers, login) as connection:
            client, js = connection.nats, connection.nats.jetstream()
            await js.add_stream(name="bare", subjects=["bare"])

            async def one_by_one():
                for _ in range(BARE):
                    await js.publish("bare", body)

            async def pipelined():
                await asyncio.gather(*[await js.publish_async("bare", body) for _ in range(BARE)])

            async def unstored():
                for _ in range(BARE):
                    await client.publish("nowhere", body)
                await client.flush()

            rates = {}
            for work in (one_by_one, pipelined, unstored):
                began = time.perf_counter()
                await work()
                rates[work.__name__.replace("_", " ")] = BARE / (time.perf_counter() - began)
            return rates

    def status(self):
        assert self.hub.fleet_command("status").stdout.count("healthy") == len(self.ledgers)


def main(wards=1000):
    logging.getLogger("asyncio").setLevel(logging.ERROR)  # as in `fleet.running`
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        few, many = (Simulation(Path(folder, str(n)), stack, n) for n in (10, int(wards)))
        print(timing.HEADER)
        taken = timing.interleaved({"wardfs": many.status, "10 wards": few.status}, 2 * ROUNDS)
        print(timing.compared(f"`fleet status`, {int(wards):,} wards", taken, "10 wards", 3))

        rounds = []
        for _ in range(ROUNDS):
            ours = {count: asyncio.run(many.rate(count)) for count in (1, BACKLOG)}
            rounds.append(ours | asyncio.run(many.bare_rates()))
        rates = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
        for count in (BACKLOG, 1):
            for bare in ("one by one", "pipelined", "unstored"):
                ratio, beside = rates[count] / rates[bare], f"{bare}: {rates[bare]:,.0f}/s"
                work, ours = f"Store events, {count} for each ward", f"{rates[count]:,.0f}/s"
                print(timing.line(work, ours, beside, f"{ratio:.2f}", "0.25", ratio >= 0.25))
        stored = sum(1 for _ in Reader(many.hub.fleet, None).news())
        assert stored == sum(each.head for each in many.ledgers), stored


if __name__ == "__main__":
    main(*sys.argv[1:])
