"""Rules that need the policy, the threads and the store together."""

from contextlib import closing

import pytest

from tests.gate.benches import DEFAULT_POLICY, Bench
from tests.policy.samples import CONTRACT, surface
from tests.wards import SAMPLE
from wardfs.errors import StoreBroken
from wardfs.gate.change import Writer
from wardfs.gate.gate import Gate
from wardfs.gate.rules import words
from wardfs.operations.verify.problems import problems

MEMORY = SAMPLE["MEMORY.md"]


@pytest.mark.parametrize(
    ("writers", "allowed"), [(["claude"], {"claude"}), (["familiar"], {"familiar"}), ([], set())]
)
def test_only_the_listed_writers_and_the_owner_may_change_a_file(make_bench, writers, allowed):
    bench = make_bench(policy=DEFAULT_POLICY + surface("memory/*.md", 2, writers=writers))
    for name in ("claude", "codex", "familiar"):
        expected = "landed" if name in allowed else "refused"
        assert bench.append("memory/today.md", "more\n", Writer(name)) == expected
        assert bench.save(f"memory/{name}.md", "new\n", Writer(name)) == expected
    assert "only other writers" in bench.told()
    bench.put("memory/today.md", "mine")
    assert (bench.text("memory/today.md"), bench.waiting()) == ("mine", [])


def test_the_owners_name_alone_is_no_listed_writer_and_shows_in_verify(tmp_path):
    bench = Bench(tmp_path, SAMPLE, DEFAULT_POLICY + surface("memory/*.md", 2, writers=[]))
    with closing(bench.store):
        assert bench.append("memory/today.md", "more\n", Writer("principal")) == "refused"
        assert "has no proof" in "".join(filter(None, problems(bench.store, bench.gate)))


def test_under_a_contract_an_addition_to_memory_waits_for_admission(make_bench):
    bench = make_bench(policy=CONTRACT)
    assert bench.append("MEMORY.md", "more\n") == "held"
    assert bench.edit("MEMORY.md", MEMORY.replace("memory3a", "other")) == "refused"
    assert bench.delete("MEMORY.md") == bench.append("SOUL.md", "more\n") == "refused"
    assert (bench.text("MEMORY.md"), len(bench.waiting())) == (MEMORY, 1)
    bench.approve("MEMORY.md")
    assert bench.text("MEMORY.md") == MEMORY + "more\n"


def test_in_a_compaction_files_may_grow_and_move_but_lose_no_word(bench):
    bench.gate.note_compactions(any_open=True)
    assert bench.edit("MEMORY.md", MEMORY.replace("memory3a", "")) == "held"
    assert bench.delete("BOOTSTRAP.md") == bench.move("BOOTSTRAP.md", "boot.txt") == "held"
    assert bench.move("BOOTSTRAP.md", "FIRST.md") == bench.append("MEMORY.md", "x") == "landed"
    assert {event["channel"] for event in bench.events("MEMORY.md")[1:]} == {"Forced"}
    bench.gate.note_compactions(any_open=False)
    assert bench.delete("FIRST.md") == "landed"


def test_a_change_on_an_unknown_channel_is_refused_on_the_record(bench):
    bench.gate = Gate(bench.store, channel="Telepathy")
    assert bench.append("MEMORY.md", "more\n") == "refused"
    event = bench.events()[-1]
    assert (event["decision"], event["channel"]) == ("refused", "Telepathy")
    assert bench.text("MEMORY.md") == MEMORY


@pytest.mark.parametrize("error", [ZeroDivisionError, StoreBroken])
def test_an_error_while_judging_changes_nothing(bench, monkeypatch, error):
    def fail(*_):
        raise error

    with monkeypatch.context() as patched:
        patched.setattr(words, "lost", fail)
        with pytest.raises(error):
            bench.edit("MEMORY.md", MEMORY + "more\n")
    assert bench.text("MEMORY.md") == (bench.vault / "MEMORY.md").read_text() == MEMORY
    assert bench.append("MEMORY.md", "more\n") == "landed"


def test_the_notices_can_be_served_whatever_bytes_a_name_has(bench):
    assert bench.save("skills/caf\udce9\n.md", "text") == "held"
    bench.gate.notices.add("The disk that holds /caf\udce9 is full.", Writer())
    assert rb"skills/caf\xe9\n.md was not changed" in bench.gate.notices.last().encode()
    assert rb"1: skills/caf\xe9\n.md" in bench.gate.notices.status().encode()
