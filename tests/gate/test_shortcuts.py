"""What is remembered or counted quickly gives the answer that the long way does."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from coven_threads import Channel
from tests.wards import SAMPLE
from wardfs.gate.integrity.threads import Threads
from wardfs.gate.rules import words
from wardfs.policy import Rule, Tier
from wardfs.store.texts.history import Peak

PIECES = [*" \n\t\x1c\x85\xa0\u3000\ufeffa.é記\udcff", "x" * 90]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_words_are_counted_as_their_pattern_finds_them(text):
    found = [part for word in words._WORD.findall(text) for part in words._parts(word)]
    data = text.encode(errors="surrogateescape")
    assert words.amount(data) == (len(found), sum(map(len, found)))
    assert sorted(words.lost(data, b"").elements()) == sorted(found)


def test_a_remembered_permit_is_what_the_core_would_say(bench):
    rules = [Rule(Tier.LOGGED, writers=who) for who in (None, frozenset({"claude"}))]
    paths, writers = ("MEMORY.md", "NEW.md"), ("familiar", "claude")

    def compare():
        for asked in itertools.product(paths, rules, writers, Channel):
            assert bench.gate.threads.verdict(*asked) == Threads(bench.store).verdict(*asked)

    compare()
    assert bench.append("MEMORY.md", "more\n") == bench.save("NEW.md", "new\n") == "landed"
    compare()
    (bench.vault / "MEMORY.md").write_text("tampered")
    bench.gate.inspector.glance("MEMORY.md")
    compare()
    bench.mend("MEMORY.md")
    compare()
    assert bench.text("MEMORY.md") == SAMPLE["MEMORY.md"] + "more\n"


def test_peaks_that_have_run_out_do_not_pile_up(bench):
    history, hour = bench.store.history, 3600 * 10**9
    for n in range(100):
        history.add_peak("a.md", Peak(n, 1000 - n), n * hour)
    assert history.baselines("a.md", 99 * hour) == [Peak(76, 924)]
    assert bench.store.db.value("SELECT count(*) FROM peaks") == 24


def test_a_busy_file_keeps_few_peaks_and_among_them_the_first_and_the_great_gain(bench):
    history = bench.store.history
    for n in range(500):
        history.add_peak("a.md", Peak(n, 1000 + n + 5000 * (n >= 200)), n * 10**9)
    assert bench.store.db.value("SELECT count(*) FROM peaks") == 48
    assert {0, 200, 499} <= {peak.content for peak in history.baselines("a.md", 500 * 10**9)}
