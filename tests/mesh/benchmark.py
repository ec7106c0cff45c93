"""Send, claim and acknowledge, against three bare durable commits: python -m tests.mesh.benchmark

The contenders take turns in one run, so that a busy machine slows them alike.
"""

import argparse
import json
import secrets
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from wardfs.mesh import Client, Server, directory, mail, methods
from wardfs.mesh.coordinator import tokens
from wardfs.mesh.models.base import new_id, stamp

TURN = 20  # messages, before the next contender's turn
WARMING = 20  # rounds, until each write-ahead log has its full size


def times():
    now = time.time_ns() // 10**6
    return stamp(now), stamp(now + 3_600_000)


def prepared(file, stored):
    """Two tokens and an envelope. The stored messages have been through all three steps."""
    with closing(Server(file)) as server:
        with server._coordinator.acting(directory.OWNER) as call:
            ends = [directory.register(call, name, "benchmark") for name in ("wren", "robin")]
            directory.grant(call, *ends, ["suggest"])
            keys = [tokens.issue(call, directory.principal(each))[1] for each in ends]
            wren, robin = directory.acting_as(call, ends[0]), directory.find(call, "robin")
            sample = mail.send(wren, ends[0], robin, "suggest", "word " * 60, "A benchmark.")
        cycle = in_process(server, keys, sample)
        for done in range(0, stored, 1000):
            with server._coordinator.db.transaction():
                for _ in range(min(1000, stored - done)):
                    cycle()
    return keys, sample


def in_process(server, keys, sample):
    """From making a request's JSON to its response. Ids and keys are random."""
    said = sample.dump()

    def call(who, method, **params):
        params["idempotencyKey"] = f"idem_{secrets.token_hex(16)}"
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        return server.handle(request.encode(), f"Bearer {keys[who]}")["result"]["value"]["value"]

    def cycle():
        fresh = dict(zip(("createdAt", "expiresAt"), times(), strict=True))
        call(0, "messages.send", envelope=said | fresh | {"messageId": (id := new_id("msg"))})
        name = {"senderIncarnationId": sample.sender.incarnation_id, "messageId": id}
        token = call(1, "mailbox.claim", **name, expectedRevision=0)["claimToken"]
        done = call(
            1, "mailbox.ack", **name, expectedRevision=0, claimToken=token, decision="accepted"
        )
        assert done["decision"] == "accepted"

    return cycle


def over_socket(stack, file, keys, sample):
    command = [sys.executable, "-m", "wardfs", "mesh", "serve", "--db", file]
    server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    stack.callback(server.terminate)
    address = server.stdout.readline().strip()
    wren, robin = (stack.enter_context(closing(Client(address, key))) for key in keys)

    def cycle():
        fresh = dict(zip(("created_at", "expires_at"), times(), strict=True))
        envelope = sample.model_copy(update=fresh | {"message_id": new_id("msg")})
        wren.call(methods.Send(envelope=envelope))
        name = {"sender_incarnation_id": sample.sender.incarnation_id, "expected_revision": 0}
        name["message_id"] = envelope.message_id
        token = robin.call(methods.Claim(**name)).claim_token
        done = robin.call(methods.Ack(**name, claim_token=token, decision="accepted"))
        assert done.decision == "accepted"

    return cycle


def bare(stack, file, sample):
    """One row for each commit, with the mesh's journal and its `synchronous`."""
    db = stack.enter_context(closing(sqlite3.connect(file, isolation_level=None)))
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (body)")
    body = json.dumps(sample.dump())

    def cycle():
        for _ in range(3):
            db.execute("INSERT INTO t VALUES (?)", (body,))

    return cycle


def measure(folder, stored, rounds):
    """For each contender, its cycles a second, over all rounds: checkpoints count too."""
    with ExitStack() as stack:
        contenders = {}
        for count in (0, stored):
            keys, sample = prepared(file := folder / f"{count}.db", count)
            server = stack.enter_context(closing(Server(file)))
            contenders["server object", count] = in_process(server, keys, sample)
            contenders["Unix socket", count] = over_socket(stack, file, keys, sample)
        contenders["bare commits", 0] = bare(stack, folder / "bare.db", sample)
        spent = dict.fromkeys(contenders, 0.0)
        for number in range(-WARMING, rounds):
            for name, cycle in contenders.items():
                began = time.perf_counter()
                for _ in range(TURN):
                    cycle()
                spent[name] += (time.perf_counter() - began) * (number >= 0)
    return {name: rounds * TURN / seconds for name, seconds in spent.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=150)
    parser.add_argument("--folder", help="on the disk to measure: /tmp may be in memory")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=asked.folder) as folder:
        rates = measure(Path(folder), asked.stored, asked.rounds)
    print(f"{'':14} {'stored':>8} {'cycles/s':>9} {'of bare':>8} {'of empty':>9}")
    for (name, count), own in rates.items():
        of_bare, of_empty = own / rates["bare commits", 0], own / rates[name, 0]
        print(f"{name:14} {count:8,} {own:9,.0f} {of_bare:8.2f} {of_empty:9.2f}")


if __name__ == "__main__":
    main()
