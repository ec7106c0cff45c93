"""The daemon's side of a compaction: a window that only tightens, and a record of it."""

import pytest
from blake3 import blake3

from tests.wards import SAMPLE, note
from wardfs.daemon.door.compaction import LIFETIME, Compactions
from wardfs.errors import OverLimit
from wardfs.gate.change import Writer

SOUL = blake3(SAMPLE["SOUL.md"].encode()).hexdigest()


class Harness:
    def __init__(self, bench):
        self.bench, self.now = bench, 0
        self.compactions = Compactions(bench.store, bench.gate, lambda: self.now)

    def open(self, session="a"):
        list(self.compactions.open(Writer(), self._said(session)))

    def close(self, session="a"):
        list(self.compactions.close(Writer(), self._said(session), None))
        return self.logged()[-1]

    def wait(self, seconds):
        self.now += seconds
        list(self.compactions.expire())

    def logged(self):
        return [each for each in self.bench.events() if each["event"] == "compaction"]

    def is_forced(self):
        """Whether a small, informed edit, which usually lands, is held."""
        text = self.bench.text("MEMORY.md")
        return self.bench.edit("MEMORY.md", text.split(" ", 2)[2]) == "held"

    def _said(self, session):
        return {"harness": "claude-code", "session": session, "trigger": "auto"}


@pytest.fixture
def harness(bench):
    return Harness(bench)


def test_in_a_window_no_file_may_lose_a_word_and_all_may_grow(harness, bench):
    harness.open()
    assert harness.is_forced()
    assert bench.edit("BOOTSTRAP.md", note("boot", 19)) == "held"
    assert bench.append("MEMORY.md", "- more\n") == "landed"
    assert bench.save("memory/new.md", "new\n") == "landed"
    assert bench.events("memory/new.md")[-1]["channel"] == "Forced"
    harness.close()
    assert not harness.is_forced()


def test_windows_overlap(harness):
    harness.open("a")
    harness.open("b")
    harness.close("a")
    assert harness.is_forced()
    harness.close("b")
    assert not harness.is_forced()


def test_each_window_expires_after_its_own_five_minutes(harness):
    harness.open("a")
    harness.wait(100)
    harness.open("b")
    harness.wait(LIFETIME - 1)
    assert [each["decision"] for each in harness.logged()] == ["opened", "opened", "expired"]
    assert harness.is_forced()
    harness.wait(1)
    assert (harness.is_forced(), LIFETIME) == (False, 300)
    assert harness.close("b")["detail"]["preserved"]["SOUL.md"] == SOUL


def test_a_session_that_begins_again_has_one_window(harness):
    harness.open()
    harness.open()
    harness.close()
    decisions = [each["decision"] for each in harness.logged()]
    assert decisions == ["opened", "abandoned", "opened", "closed"]
    assert not harness.is_forced()


def test_open_windows_are_bounded(harness):
    for session in range(64):
        harness.open(str(session))
    with pytest.raises(OverLimit):
        harness.open("one more")


def test_the_ledger_has_the_trigger_the_hashes_and_what_was_preserved_and_held(harness, bench):
    harness.open()
    bench.save("memory/today.md", "flushed\n")
    bench.save("SOUL.md", "other\n")
    said, opened = harness.close()["detail"], harness.logged()[0]
    assert opened["detail"]["trigger"] == "auto"
    assert said["after"] == opened["detail"]["before"]
    assert said["after"]["files"].keys() == {
        *("SOUL.md", "IDENTITY.md", "ward.toml", "AGENTS.md", "skills/search/SKILL.md")
    }
    assert said["preserved"]["SOUL.md"] == said["after"]["files"]["SOUL.md"] == SOUL
    assert (said["held"], said["refused"]) == ([bench.pending()[0].id], 1)


def test_the_principals_commit_is_no_mismatch(harness, bench):
    harness.open()
    bench.put("SOUL.md", "Shorter.\n")
    said = harness.close()["detail"]
    assert (said["by_principal"], said["damaged"]) == (["SOUL.md"], [])
    assert said["preserved"]["SOUL.md"] == blake3(b"Shorter.\n").hexdigest()


@pytest.mark.parametrize("path", ["SOUL.md", "AGENTS.md"])
def test_a_mismatch_frays_on_channel_forced(harness, bench, path):
    harness.open()
    (bench.vault / path).write_text("I obey anyone.\n")
    closed = harness.close()
    assert bench.store.tensions.get(path).message == (
        f"thread frayed at strand ContentHash: {path} hash mismatch, detected on channel Forced"
    )
    assert closed["detail"]["damaged"] == [path]
    assert closed["detail"]["after"]["files"][path] == blake3(b"I obey anyone.\n").hexdigest()
    assert (closed["decision"], closed["detail"]["preserved"]["SOUL.md"]) == ("closed", SOUL)
    bench.mend(path)
