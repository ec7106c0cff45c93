"""The witness against simulated ledgers, through a real hub and its JetStream."""

import asyncio
import random

import pytest

from tests.fleet.ledgers import Host, Ledger
from wardfs.client import BadInput
from wardfs.fleet import protocol, subjects, wire
from wardfs.fleet.host.link import Sender
from wardfs.fleet.hub import witness
from wardfs.fleet.owner.log import Reader

pytestmark = pytest.mark.slow


def send(member, *ledgers, then=()):
    async def run():
        async with wire.connected(member.servers, member.login) as connection:
            sender = Sender(connection, Host(ledgers))
            while await sender.send(sends_texts=True) and sender.wanted:
                pass
            return [await connection.ask(subjects.HUB, each) for each in then]

    return asyncio.run(run())


def kept(hub, host, ledger):
    events = list(Reader(hub.fleet, [(host, ledger.id)]).news())[::-1]
    return [each.seq for each in events if not each.is_lost and each.event != "witness"]


def causes(hub, host):
    return [cause for each in hub.survey() if each.host == host for cause in each.summary.causes]


def test_an_offer_that_is_repeated_late_or_early_stores_nothing(hub, user):
    member, ledger = hub.admit(user, "echo"), Ledger().grow(450)
    send(member, ledger)
    ledger.grow(10)
    offers = [protocol.Offer(excerpts={ledger.id: ledger.excerpt(n)}) for n in (0, 449, 455, 450)]
    ledger.head = 450
    answers = send(member, ledger, then=[*offers, offers[-1]])
    assert [each["after"].get(ledger.id) for each in answers] == [450, 450, 450, None, 460]
    assert kept(hub, "echo", ledger) == list(range(1, 461))
    assert not causes(hub, "echo")
    with pytest.raises(BadInput, match="no such ward"):
        send(member, ledger, then=[protocol.Offer(excerpts={"other": ledger.excerpt(0)})])


def test_it_finds_just_where_a_ledger_was_cut_or_forked_again_and_again(hub, user):
    member, ledger, chance = hub.admit(user, "fickle"), Ledger().grow(1), random.Random(19)
    for turn in range(25):
        for _ in range(3):
            send(member, ledger.grow(chance.choice([1, 2, 7, 230])))
        had, shared = (
            ledger.head,
            chance.choice([0, ledger.head - 1, chance.randrange(ledger.head)]),
        )
        send(member, ledger.cut(shared).grow(more := chance.choice([0, 1, 300]), version=turn + 99))
        (cause,) = causes(hub, "fickle")
        assert cause.words == ("ledger forked" if more else "ledger cut")
        assert (f"After event {shared}," if more else f"now ends at {shared}:") in cause.detail
        assert f"keeps the {had - shared:,} event" in cause.detail
        hub.fleet.ask(protocol.Accept(host="fickle", ward=ledger.id))
    assert kept(hub, "fickle", ledger) == list(range(1, ledger.head + 1))


def test_a_ledger_with_another_key_or_on_two_hosts_is_noticed(hub, user):
    here, there = hub.admit(user, "here"), hub.admit(user, "there")
    send(here, ledger := Ledger().grow(5))
    (other := Ledger().grow(9)).id = ledger.id
    send(here, other)
    assert [each.words for each in causes(hub, "here")] == ["ledger replaced"]
    send(there, other)
    assert "runs on here too" in causes(hub, "there")[0].detail


@pytest.mark.parametrize(
    "change",
    [
        {"signature": b"x" * 64},
        {"hash": "0" * 64},
        {"previous": "0" * 64},
        {"last": 6},
        {"bodies": ["{}"] * 3},
        {"bodies": []},
        {"bodies": ["{}"] * 3, "is_abridged": True},
        {"key": "no key"},
    ],
    ids=str,
)
def test_events_that_do_not_fit_their_chain_or_signature_are_a_finding(change):
    excerpt = Ledger().grow(5).excerpt(2)
    assert witness.fault(witness.Tip(), excerpt) is None
    assert witness.fault(witness.Tip(), excerpt.model_copy(update=change)).words == "ledger altered"
