import pytest

import coven_threads as core
from coven_threads import Channel, Reject, StrandKind
from coven_threads.combinators import Composite
from coven_threads.failures import IsFrayed
from tests.coven_threads.samples import (
    CONTENT,
    FRAYED,
    MARKER,
    PERMIT,
    SNAPPED,
    THREAD_ID,
    ask,
    thread,
    weave,
)


class Answers:
    """A pattern that returns, or raises, what it was given. It cannot describe itself."""

    def __init__(self, answer):
        self.answer = answer

    def coherence(self, weave, context=None, about=None):
        if isinstance(self.answer, BaseException):
            raise self.answer
        return self.answer


@pytest.mark.parametrize("channel", Channel)
def test_a_sound_thread_permits_its_writer(channel):
    assert ask(weave(thread()), channel=channel) == PERMIT


@pytest.mark.parametrize("surface", ["A.md", "./a.md", "a.md ", ""])
def test_surfaces_are_compared_exactly(surface):
    assert ask(weave(thread()), surface) == Reject(core.UnknownSurface(surface))


def test_another_writers_thread_grants_nothing():
    assert ask(weave(thread()), writer="agent") == Reject(core.WriterNotBound("a.md", "agent"))


def test_a_snap_is_reported_even_on_a_channel_that_is_not_covered():
    verdict = ask(weave(thread(tension=SNAPPED, holds_under=())))
    assert verdict == Reject(core.ThreadSnapped(THREAD_ID, core.SnapReason.REVOKED))


def test_a_frayed_thread_cannot_propose_on_a_channel_that_it_does_not_cover():
    verdict = ask(weave(thread(tension=FRAYED, holds_under=(Channel.FORCED,))))
    assert verdict == Reject(core.ChannelNotCovered(THREAD_ID, Channel.MUTATION))


def test_a_frayed_thread_proposes_without_the_pattern_being_run():
    verdict = ask(weave(thread(tension=FRAYED), pattern=Answers(RuntimeError())))
    fray = IsFrayed(CONTENT.id, Channel.FORCED, FRAYED.reason)
    assert verdict == core.DegradeToProposal(THREAD_ID, fray)


def test_a_thread_below_the_floor_proposes_and_names_the_first_missing_strand():
    verdict = ask(weave(thread(strands=(MARKER,))), channel=Channel.FORCED)
    fray = IsFrayed(None, Channel.FORCED, core.RequiredStrandMissing(StrandKind.CONTENT_HASH))
    assert verdict == core.DegradeToProposal(THREAD_ID, fray)


@pytest.mark.parametrize(
    ("error", "diagnostic"), [(OSError("no disk"), "no disk"), (KeyError(), "KeyError")]
)
def test_a_pattern_that_crashes_rejects(error, diagnostic):
    assert ask(weave(thread(), pattern=Answers(error))) == Reject(core.ValidatorPanic(diagnostic))


@pytest.mark.parametrize(
    "pattern", [Answers(None), Answers(True), Composite("outer", (Answers(None),))]
)
def test_a_pattern_that_answers_nonsense_rejects(pattern):
    assert isinstance(ask(weave(thread(), pattern=pattern)).reason, core.ValidatorPanic)


def test_a_thread_whose_tension_is_nonsense_rejects():
    assert isinstance(ask(weave(thread(tension="Holds"))).reason, core.ValidatorPanic)


def test_an_interrupt_is_not_swallowed():
    with pytest.raises(KeyboardInterrupt):
        ask(weave(thread(), pattern=Answers(KeyboardInterrupt())))
