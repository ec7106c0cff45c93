"""Work is counted in lines run and calls made, which do not depend on the machine's load."""

import sys

import pytest

import coven_threads.weave
from coven_threads import SurfaceBySurface
from coven_threads.combinators import Composite
from coven_threads.leaf import leaf
from coven_threads.pins import NamePin
from coven_threads.structural import AllSurfacesHold
from tests.coven_threads.samples import CONTENT, FRAYED, MARKER, PERMIT, ask, thread, weave

PATTERNS = {
    "live": lambda surfaces: SurfaceBySurface(),
    "listing": lambda surfaces: AllSurfacesHold("all", surfaces),
    "composite": lambda surfaces: Composite(
        "both", (SurfaceBySurface(), NamePin("sound", CONTENT.value, ""))
    ),
}


def steps(action):
    count = 0

    def trace(frame, event, arg):
        nonlocal count
        count += 1
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(previous)
    return count


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("surface", ["sound", "torn", "weak", "unknown"])
def test_the_first_verdict_takes_the_same_steps_in_a_weave_of_any_size(pattern, surface):
    def cost(size):
        threads = [thread(f"note{n}") for n in range(size)]
        threads += [thread("sound"), thread("torn", tension=FRAYED)]
        threads += [thread("weak", strands=(CONTENT, MARKER))]
        woven = weave(*threads, pattern=PATTERNS[pattern](tuple(t.surface for t in threads)))
        return steps(lambda: ask(woven, surface))

    assert cost(2000) == cost(1) > 0


def test_the_counter_does_see_a_walk_over_the_weave():
    woven = weave(*(thread(f"note{n}") for n in range(2000)))
    assert steps(lambda: woven.pattern.coherence(woven)) > 2000


def test_threads_are_hashed_only_on_demand_and_only_once(monkeypatch):
    hashed = []
    monkeypatch.setattr(coven_threads.weave, "leaf", lambda t: hashed.append(t) or leaf(t))
    woven = weave(thread(), thread("b.md"))
    assert ask(woven) == PERMIT
    assert hashed == []
    assert len({woven.hash for _ in range(3)}) == 1
    assert hashed == list(woven.threads)
