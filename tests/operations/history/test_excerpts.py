"""The ledger's rows, as a witness gets them."""

import json

from wardfs.fleet.hub import witness
from wardfs.messages.excerpts import Excerpt, TakeExcerpt
from wardfs.store.events.ledger import Entry


def test_excerpts_are_small_and_add_up_to_the_ledger_even_past_a_huge_event(desk):
    ledger, tip, events = desk.store.ledger, witness.Tip(), []
    for size in (*[10] * 250, 200_000, 200_000, 2 << 20, 10):
        ledger.append(Entry("write", reason="é" if size == 10 else "x" * size))
    while tip.seq < ledger.head():
        excerpt = Excerpt.model_validate(desk.ask(TakeExcerpt(after=tip.seq)))
        assert tip.is_followed_by(excerpt)
        assert witness.fault(tip, excerpt) is None
        assert sum(map(len, excerpt.bodies)) < 300_000
        events += map(json.loads, excerpt.bodies)
        tip = witness.Tip(excerpt.last, excerpt.hash, excerpt.key)
    assert [each["seq"] for each in events] == list(range(1, ledger.head() + 1))
    assert "too large to send" in events[-2]["reason"]


def test_nothing_comes_after_the_largest_number(desk):
    assert desk.ask(TakeExcerpt(after=2**63 - 1))["bodies"] == []
