"""A proposal closes by itself once its file has what it asked for, and no sooner."""

import pytest

from tests.wards import SAMPLE
from wardfs.gate.change import Writer

NOTE = "memory/today.md"


@pytest.fixture
def bench(make_bench):
    return make_bench()


def test_an_addition_closes_once_the_file_has_all_of_it(bench):
    bench.append("AGENTS.md", "Be brief.\nBe kind.\n")
    bench.put("AGENTS.md", "Be kind.\r\n" + SAMPLE["AGENTS.md"])
    assert len(bench.waiting()) == 1
    bench.put("AGENTS.md", "Be kind.\r\nOther.\n" + SAMPLE["AGENTS.md"] + "Be brief.\n")
    assert bench.waiting() == []
    assert bench.events("AGENTS.md")[-1]["reason"] == "the file has what it added now"


def test_a_blind_overwrite_closes_when_its_writer_appends_the_text(bench):
    bench.save(NOTE, "- one\n- two\n")
    for piece in ("- one\n", "- tw"):
        bench.append(NOTE, piece)
    assert len(bench.waiting()) == 1
    bench.append(NOTE, "o\n")
    assert bench.waiting() == []


def test_a_rewrite_that_was_meant_stays_and_so_does_another_writers(bench):
    bench.edit(NOTE, "- summary\n")
    bench.save(NOTE, "- other\n", Writer("other"))
    bench.append(NOTE, "- summary\n- other\n")
    assert len(bench.waiting()) == 2


def test_one_file_of_a_burst_leaves_it_when_the_owner_has_made_that_change(bench):
    writer = Writer()
    bench.save("USER.md", "Ida\n", writer)
    bench.save("TOOLS.md", "ssh\n", writer)
    bench.put("USER.md", "Ida\n")
    assert (bench.waiting(), bench.pending()[0].path) == ([{"TOOLS.md": "ssh\n"}], "TOOLS.md")
