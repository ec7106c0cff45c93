from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coven_threads import Channel, Reject, SurfaceBySurface, SurfaceDegraded, WeaveBroken
from coven_threads.combinators import Composite, IdentityAware
from coven_threads.declarations import BadDeclarations, compile_invariants
from coven_threads.identity import Fact, FactValue, IdentityContext, IdentityFacts
from coven_threads.pattern import Broken, Coherent, Degraded
from coven_threads.pins import ManifestPin, NamePin
from coven_threads.structural import AllSurfacesHold
from tests.coven_threads.samples import (
    CONTENT,
    ENTRY,
    FRAYED,
    MARKER,
    PERMIT,
    SNAPPED,
    ask,
    channels,
    patient,
    thread,
    tuples,
    weave,
)


def test_a_surface_that_fails_on_one_guarded_channel_is_closed_on_all_and_alone():
    woven = weave(thread(strands=(CONTENT, MARKER)), thread("b.md"))
    reason = "a.md fails on Forced because its thread is frayed (no ManifestEntry strand)"
    assert ask(woven, channel=Channel.DELIBERATE) == Reject(SurfaceDegraded("a.md", reason))
    assert ask(woven, "b.md") == PERMIT


@pytest.mark.parametrize("dropped", Channel)
def test_every_channel_but_deliberate_is_guarded(dropped):
    woven = weave(thread(holds_under=tuple(c for c in Channel if c is not dropped)))
    assert (woven.pattern.coherence(woven) == Coherent()) == (dropped is Channel.DELIBERATE)


def test_different_writers_may_serve_different_channels():
    woven = weave(
        thread(holds_under=(Channel.MUTATION,)),
        thread(writer="agent", tension=SNAPPED),
        thread(writer="host", holds_under=(Channel.FORCED, Channel.SERIALIZATION)),
    )
    assert ask(woven) == PERMIT


def test_with_every_surface_down_only_the_listing_pattern_breaks():
    woven = weave(thread(tension=FRAYED), thread("b.md", tension=SNAPPED))
    assert SurfaceBySurface().coherence(woven).degraded_surfaces == ("a.md", "b.md")
    assert isinstance(AllSurfacesHold("both", ("a.md", "b.md")).coherence(woven), Broken)


def test_the_live_pattern_describes_the_surfaces_of_its_weave():
    woven = weave(thread("b.md"), thread(), thread(writer="agent"))
    assert woven.pattern.describe(woven).protected_surfaces == ("a.md", "b.md")


names = st.sampled_from("abcd")
simple = st.just(SurfaceBySurface()) | st.builds(
    AllSurfacesHold, st.just("some"), tuples(names), tuples(channels)
)


@patient
@given(
    st.dictionaries(names, st.just(tuple(Channel)) | tuples(channels), min_size=1),
    simple | st.builds(Composite, st.just("many"), tuples(simple)),
)
def test_asking_about_one_surface_gives_it_the_answer_of_the_whole_survey(covered, pattern):
    woven = weave(*(thread(surface, holds_under=held) for surface, held in covered.items()))

    def outcome(coherence, surface):
        closed = isinstance(coherence, Degraded) and surface in coherence.degraded_surfaces
        return isinstance(coherence, Broken), closed

    for surface in covered:
        narrow = pattern.coherence(woven, about=surface)
        assert outcome(narrow, surface) == outcome(pattern.coherence(woven), surface)


@pytest.mark.parametrize(
    "pin", [NamePin("a.md", CONTENT.value, ""), ManifestPin("a.md", ENTRY.entry_hash, "")]
)
@pytest.mark.parametrize(
    ("threads", "cause"),
    [
        ([], "no thread"),
        ([thread(), thread(writer="agent")], "more than one thread"),
        ([thread(tension=SNAPPED)], "snapped (revoked)"),
        ([thread(holds_under=(Channel.FORCED, Channel.MUTATION))], "authority for Serialization"),
        ([thread(strands=(CONTENT, ENTRY, MARKER) * 2)], "2 strands"),
        (
            [
                thread(
                    strands=(replace(CONTENT, value=b"1"), replace(ENTRY, entry_hash=b"1"), MARKER)
                )
            ],
            "carries 31 instead",
        ),
    ],
)
def test_a_failed_pin_closes_other_surfaces_and_says_why(pin, threads, cause):
    assert ask(weave(thread(), thread("b.md"), pattern=pin), "b.md") == PERMIT
    reason = ask(weave(*threads, thread("b.md"), pattern=pin), "b.md").reason
    assert isinstance(reason, WeaveBroken)
    assert cause in reason.reason


def test_identity_facts_reach_a_pattern_around_a_composite_but_not_one_inside_it():
    invariants = compile_invariants(["familiar.name == Wren", "familiar.person includes Kim"])
    values = (FactValue(Fact.NAME, "Wren"), FactValue(Fact.PERSON, "Kim Lee"))
    context = IdentityContext(bytes(32), IdentityFacts(bytes(32), values))
    around = IdentityAware(Composite("parts", (SurfaceBySurface(),)), invariants)
    inside = Composite("parts", (IdentityAware(SurfaceBySurface(), invariants),))
    assert ask(weave(thread(), pattern=around), context=context) == PERMIT
    assert isinstance(ask(weave(thread(), pattern=around)).reason, WeaveBroken)
    assert isinstance(ask(weave(thread(), pattern=inside), context=context).reason, WeaveBroken)


def test_a_declaration_cannot_escape_half_a_surrogate_pair():
    with pytest.raises(BadDeclarations, match=r"invariant\[0\].*surrogate"):
        compile_invariants([r'familiar.name == "\ud800"', "familiar.person == Kim"])
