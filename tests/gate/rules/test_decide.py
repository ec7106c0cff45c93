"""The verdict on a change, from the facts alone: no store, no clock and no mount."""

from uuid import UUID

import pytest

import coven_threads as core
from coven_threads import Channel
from tests.gate.benches import owner
from tests.wards import note
from wardfs.errors import OverLimit, ReadOnly
from wardfs.gate.change import Change, Order, Writer
from wardfs.gate.decision import Case, Hold, Refuse
from wardfs.gate.rules.decide import decide
from wardfs.policy import Limits, Rule, Tier
from wardfs.store.catalog import Surface
from wardfs.store.permit import Append, Meta, Permit, Remove, Restat, Write

OLD = note("old").encode()
THREAD = UUID(int=1)
HOLDS = core.Permit(THREAD)
FRAYED = core.DegradeToProposal(THREAD, None)
SNAPPED = core.Reject(core.ThreadSnapped(THREAD, core.SnapReason.REVOKED))

RULES = {
    "protected": Rule(Tier.PROTECTED),
    "admitted": Rule(Tier.PROTECTED, admission=True),
    "reviewed": Rule(Tier.REVIEWED),
    "kept": Rule(Tier.LOGGED, keep=0.75),
    "logged": Rule(Tier.LOGGED),
}
EDITS = {
    "append": Append("f", b"more\n"),
    "grow": Write("f", b"more\n" + OLD),
    "fix": Write("f", OLD.replace(b"old3a", b"new3a")),
    "wipe": Write("f", b"summary\n"),
    "delete": Remove("f"),
    "chmod": Restat("f", Meta(0o755)),
}
LETTERS = {Permit: "P", Hold: "H", Refuse: "R"}


def case(edit, rule, verdict=HOLDS, seen=True, exists=True):
    surface = Surface(edit.path, 1, 1, b"", len(OLD), 0o644, 0, 0, 0, 0, 0, b"", b"", b"", 1, 0)
    return Case(
        edit,
        RULES.get(rule, rule),
        verdict,
        surface if exists else None,
        committed=lambda: OLD if exists else b"",
        baselines=list,
        trouble="it is damaged" if verdict in (FRAYED, SNAPPED) else None,
        seen=seen,
    )


def decided(*cases, by=None, channel=Channel.MUTATION, limits=None, **more):
    change = Change(tuple(each.edit for each in cases), by or Writer(), **more)
    return decide(change, cases, channel, limits or Limits())


def row(rule, verdict=HOLDS, seen=True, **options):
    """Permit, Hold or Refuse, for each of EDITS."""
    answers = (decided(case(edit, rule, verdict, seen), **options) for edit in EDITS.values())
    return "".join(LETTERS[type(answer)] for answer in answers)


@pytest.mark.parametrize(
    ("rule", "reader", "blind", "forced", "frayed"),
    [
        ("protected", "RRRRRR", "RRRRRR", "RRRRRR", "RRRRRR"),
        ("admitted", "HHRRRR", "HHRRRR", "HHRRRR", "RRRRRR"),
        ("reviewed", "HHHHHH", "HHHHHH", "HHHHHH", "HHHHHH"),
        ("kept", "PPPHHP", "PPHHHP", "PPHHHP", "HHHHHH"),
        ("logged", "PPPPPP", "PPPPPP", "PPHHHP", "HHHHHH"),
    ],
)
def test_each_tier_gives_its_verdicts(rule, reader, blind, forced, frayed):
    assert row(rule) == reader
    assert row(rule, seen=False) == blind
    assert row(rule, channel=Channel.FORCED) == forced
    assert row(rule, FRAYED) == frayed


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("channel", [Channel.DELIBERATE, Channel.SERIALIZATION])
def test_no_channel_loosens_a_rule(rule, channel):
    assert row(rule, channel=channel) == row(rule)


@pytest.mark.parametrize("rule", RULES)
def test_the_owner_is_bound_by_tension_but_by_no_tier(rule):
    assert row(rule, seen=False, by=owner(), channel=Channel.FORCED) == "PPPPPP"
    assert row(rule, FRAYED, by=owner()) == row(rule, SNAPPED, by=owner()) == "RRRRRR"
    assert row(rule, SNAPPED, by=owner(), intent=Order("repair")) == "PPPPPP"


def test_the_owners_name_without_a_signature_is_worth_nothing():
    pretender = Writer(owner().name)
    assert row("protected", by=pretender) == "RRRRRR"
    assert row("logged", SNAPPED, by=pretender, intent=Order("repair")) == "RRRRRR"
    assert row(Rule(Tier.LOGGED, writers=frozenset()), by=pretender) == "RRRRRR"


def test_a_snapped_surface_is_read_only():
    assert {decided(case(edit, "logged", SNAPPED)).error for edit in EDITS.values()} == {ReadOnly}


@pytest.mark.parametrize(
    "reason",
    [
        core.ValidatorPanic("boom"),
        core.UnknownSurface("f"),
        core.WriterNotBound("f", "familiar"),
        core.ChannelNotCovered(THREAD, Channel.MUTATION),
        core.WeaveBroken("why"),
        core.SurfaceDegraded("f", "why"),
    ],
    ids=lambda reason: type(reason).__name__,
)
def test_whatever_the_core_rejects_is_refused(reason):
    assert row("logged", core.Reject(reason)) == "RRRRRR"
    assert row("logged", core.Reject(reason), by=owner()) == "RRRRRR"


@pytest.mark.parametrize("channel", ["Forced", "Telepathy", None])
def test_an_unknown_channel_is_refused_whatever_the_core_says(channel):
    assert row("logged", channel=channel) == "RRRRRR"
    assert row("logged", channel=channel, by=owner(), intent=Order("repair")) == "RRRRRR"


@pytest.mark.parametrize(
    ("rule", "answer"),
    [("protected", Refuse), ("admitted", Hold), ("reviewed", Hold), ("kept", Permit)],
)
def test_rules_cover_a_name_that_does_not_exist_yet(rule, answer):
    assert isinstance(decided(case(Write("f", b"new"), rule, exists=False)), answer)


@pytest.mark.parametrize("rule", ["admitted", "reviewed", "kept", "logged"])
def test_saving_the_same_bytes_succeeds_and_changes_nothing(rule):
    assert decided(case(Write("f", OLD), rule, seen=False)).edits == ()


def test_the_strictest_answer_to_any_edit_stands_for_all():
    lands, held, refused = (
        case(Write(rule, b"x"), rule) for rule in ("logged", "reviewed", "protected")
    )
    assert decided(lands, held).edits == (lands.edit, held.edit)
    assert isinstance(decided(lands, held), Hold)
    assert decided(lands, held, refused).path == "protected"


def test_the_size_limit_counts_what_the_file_would_hold():
    limits = Limits(surface_bytes=len(OLD) + 5)
    assert isinstance(decided(case(Append("f", b"12345"), "kept"), limits=limits), Permit)
    for by in (Writer(), owner()):
        too_much = case(Append("f", b"123456"), "kept")
        assert decided(too_much, limits=limits, by=by).error is OverLimit


def test_the_familiar_can_neither_set_an_id_bit_nor_make_a_file_unreadable():
    (edit,) = decided(case(Restat("f", Meta(0o6755)), "logged")).edits
    assert edit.meta.mode == 0o755
    assert isinstance(decided(case(Restat("f", Meta(0o200)), "logged")), Refuse)


def test_saving_over_a_reviewed_file_does_not_change_its_mode():
    assert decided(case(Write("f", OLD, Meta(0o777)), "reviewed")).edits == ()
