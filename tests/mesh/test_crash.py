"""kill -9 at any moment loses no message, and hands none over twice."""

import random
import threading
from collections import Counter
from contextlib import closing, suppress

import pytest

from tests.mesh.processes import serving
from wardfs.client import NoDaemon
from wardfs.mesh import Client, Server, directory, mail, methods
from wardfs.mesh.coordinator import tokens
from wardfs.mesh.models import Receipt

KILLS = 4


@pytest.mark.slow
def test_a_server_that_is_killed_again_and_again(user):
    file = user.base / "mesh.db"
    with closing(Server(file)) as server, server._coordinator.acting(directory.OWNER) as call:
        ends = [directory.register(call, name, "test") for name in ("wren", "robin")]
        directory.grant(call, *ends, ["suggest"])
        keys = [tokens.issue(call, directory.principal(each))[1] for each in ends]
        mail.attach(call, ends[1], {"kind": "test"})
        robin = directory.find(call, "robin")
        sample = mail.send(directory.acting_as(call, ends[0]), ends[0], robin, "suggest", "x", "y")
    answered, handed, finished = [], Counter(), []

    def name_of(number):
        return {"sender_incarnation_id": ends[0].incarnation_id, "message_id": f"msg_{number:07}"}

    def carry(wren, robin, number):
        """Starts again from the top after a crash, with the same keys."""
        name, key = name_of(number), f"idem_{number:07}"
        envelope = sample.model_copy(update={"message_id": name["message_id"]})
        wren.call(methods.Send(envelope=envelope), key=key)
        answered.append(number)
        robin.call(methods.Respond(**name, decision="accepted", expected_revision=0), key=key)
        prepared = robin.call(methods.PrepareSubmission(**name, expected_revision=1), key=key)
        which = {"submission_id": prepared.submission.submission_id, "expected_revision": 1}
        if robin.call(methods.BeginSubmission(**which), key=key).dispatch:
            handed[number] += 1
        if handed[number]:
            receipt = Receipt(adapter_operation_id=key, accepted_at=sample.created_at)
            robin.call(methods.RecordReceipt(**which, receipt=receipt), key=key)
        finished.append(number)

    chance = random.Random(8)
    for life in range(KILLS + 1):
        with (
            serving(user, "--db", file) as server,
            closing(Client(server.address, keys[0])) as wren,
            closing(Client(server.address, keys[1])) as robin,
        ):
            for number in answered:
                assert wren.call(methods.GetDisposition(**name_of(number)))
            carry(wren, robin, len(finished))
            if life < KILLS:
                threading.Timer(chance.uniform(0.01, 0.1), server.kill).start()
                with suppress(NoDaemon):
                    while True:
                        carry(wren, robin, len(finished))
                continue
            for number in finished:
                events = [e.event_type for e in wren.call(methods.ListAudit(**name_of(number)))]
                assert len(set(events)) == len(events) == 4 + handed[number]
    assert set(handed.values()) == {1}
    assert len(finished) - len(handed) <= KILLS  # those whose dispatch died with the server
