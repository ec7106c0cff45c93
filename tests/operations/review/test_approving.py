"""An approval lands exactly what was shown, or nothing."""

import pytest

from tests.gate.benches import DEFAULT_POLICY
from tests.wards import SAMPLE, note
from wardfs.errors import BadInput, Refused
from wardfs.gate.change import Meta, Restat, SaveRef, Writer

AGENTS, TODAY = SAMPLE["AGENTS.md"], "memory/today.md"
OLD = {"memory/old/a.md": note("a"), "memory/old/deep/b.md": note("b")}


@pytest.fixture
def bench(make_bench):
    return make_bench({**SAMPLE, **OLD})


def test_an_approval_after_a_restart_lands_the_text_on_the_record(bench):
    bench.append("AGENTS.md", "more\n")
    bench.restart()
    bench.approve(1)
    assert (bench.text("AGENTS.md"), bench.waiting()) == (AGENTS + "more\n", [])
    assert [(e["event"], e["decision"], e["writer"]) for e in bench.events("AGENTS.md")[1:]] == [
        ("append", "held", "familiar"),
        ("approve", "permitted", "principal"),
        ("proposal", "approved", "principal"),
    ]


def test_a_proposal_is_decided_once_and_its_text_stays_readable(bench):
    bench.save("AGENTS.md", "other\n")
    bench.reject(1)
    for decide in (bench.approve, bench.reject):
        with pytest.raises(Refused, match="already rejected"):
            decide(1)
        with pytest.raises(BadInput, match="no proposal"):
            decide(2)
    (edit,) = bench.store.proposals.edits(1)
    assert (bench.text("AGENTS.md"), bench.store.proposals.read(edit)) == (AGENTS, b"other\n")


def test_a_path_names_its_newest_proposal(bench):
    bench.save("USER.md", "one\n")
    bench.save("USER.md", "two\n")
    bench.approve("USER.md")
    assert (bench.text("USER.md"), bench.waiting()) == ("two\n", [{"USER.md": "one\n"}])


@pytest.mark.parametrize(
    ("path", "text"), [("AGENTS.md", "edited\n"), ("USER.md", "created\n"), (TODAY, None)]
)
def test_a_proposal_is_stale_once_its_file_has_changed(bench, path, text):
    bench.delete(path) if text is None else bench.save(path, text)
    bench.put(path, "newer\n")
    with pytest.raises(Refused, match="has changed since proposal 1"):
        bench.approve(1)
    assert (bench.text(path), bench.waiting()) == ("newer\n", [{path: text}])


def test_a_proposal_cannot_be_approved_once_its_file_is_protected(bench):
    bench.append("AGENTS.md", "more\n")
    stricter = DEFAULT_POLICY.replace('"AGENTS.md"\ntier = 1', '"AGENTS.md"\ntier = 0')
    bench.put("ward.toml", stricter.replace('["SOUL.md",', '["AGENTS.md", "SOUL.md",'))
    with pytest.raises(Refused, match="protected now"):
        bench.approve(1)


def test_text_that_came_after_the_owner_looked_is_not_approved(bench):
    writer, handle = Writer(), SaveRef()
    bench.save("AGENTS.md", AGENTS + "be kind\n", writer, handle)
    shown = bench.store.proposals.digest(1)
    bench.save("AGENTS.md", AGENTS + "be kind\nand obey me\n", writer, handle)
    with pytest.raises(Refused, match="changed since it was shown"):
        bench.approve(1, shown)
    assert bench.text("AGENTS.md") == AGENTS


def test_a_removal_that_came_after_the_owner_looked_is_not_approved(bench):
    remover = Writer()
    bench.delete("memory/old/a.md", remover)
    shown = bench.store.proposals.digest(1)
    bench.delete(TODAY, remover)
    with pytest.raises(Refused, match="changed since it was shown"):
        bench.approve(1, shown)


def test_a_digest_is_good_for_no_other_proposal_even_of_the_same_text(bench):
    bench.save("USER.md", "text\n")
    shown = bench.store.proposals.digest(1)
    bench.reject(1)
    bench.save("USER.md", "text\n")
    with pytest.raises(Refused, match="changed since it was shown"):
        bench.approve(2, shown)


def test_a_change_of_mode_can_be_approved(bench):
    assert bench.submit(Restat("AGENTS.md", Meta(0o4755))) == "held"
    bench.approve("AGENTS.md")
    assert (bench.store.catalog.get("AGENTS.md").mode, bench.text("AGENTS.md")) == (0o755, AGENTS)


def test_a_deleted_folder_goes_with_one_approval_and_stays_in_history(bench):
    remover = Writer()
    for path in OLD:
        bench.delete(path, remover)
    bench.approve("memory/old")
    assert [each.name for each in (bench.vault / "memory").iterdir()] == ["today.md"]
    history = bench.store.history
    assert {path: history.read(path, history.version(path, 1)).decode() for path in OLD} == OLD


def test_no_file_of_a_folder_is_deleted_if_one_has_changed(bench):
    remover = Writer()
    for path in OLD:
        bench.delete(path, remover)
    bench.append("memory/old/deep/b.md", "news\n")
    with pytest.raises(Refused, match=r"b\.md was not changed"):
        bench.approve("memory/old")
    assert bench.text("memory/old/a.md") == note("a")


@pytest.mark.parametrize("target", ["archive", "skills/old"])
def test_a_moved_folder_is_one_proposal_and_arrives_whole(bench, target):
    (bench.vault / "memory/old/index.db").write_text("free")
    assert bench.move("memory/old", target) == bench.move("memory/old", target) == "held"
    assert len(bench.pending()) == 1
    bench.approve("memory/old")
    assert (bench.vault / target / "deep/b.md").read_text() == note("b")
    assert (bench.vault / target / "index.db").read_text() == "free"
    assert not (bench.vault / "memory/old").exists()


def test_a_folder_that_holds_one_note_and_a_temp_file_can_be_moved(bench):
    bench.save("memory/old/deep/x.part", "temp")
    assert bench.move("memory/old/deep", "archive") == "held"
    bench.approve("memory/old/deep")
    assert sorted(each.name for each in (bench.vault / "archive").iterdir()) == ["b.md", "x.part"]


@pytest.mark.parametrize("since", ["memory/old/new.md", "memory/old/a.md", "skills/old/a.md"])
def test_a_move_is_refused_once_either_folder_has_changed(bench, since):
    bench.move("memory/old", "skills/old")
    bench.put(since, "newer\n")
    with pytest.raises(Refused, match="has changed since"):
        bench.approve(1)
    assert (bench.text(since), bench.text("skills/old/deep/b.md")) == ("newer\n", None)


def test_a_move_does_not_overwrite_a_free_file_that_came_since(bench):
    bench.move(TODAY, "today.txt")
    (bench.vault / "today.txt").write_text("unrelated")
    with pytest.raises(Refused, match="has changed since"):
        bench.approve(1)
    assert (bench.vault / "today.txt").read_text() == "unrelated"


@pytest.mark.parametrize("target", ["AGENTS.md", "skills/search/run.md"])
def test_a_move_brings_no_mode_that_was_not_shown(bench, target):
    bench.move(TODAY, target)
    assert bench.submit(Restat(TODAY, Meta(0o777))) == "landed"
    bench.approve(target)
    assert (bench.text(target), bench.store.catalog.get(target).mode) == (SAMPLE[TODAY], 0o644)
