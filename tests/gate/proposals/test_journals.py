"""A lossy save of a journal fails, and a minute later the file has both texts."""

import pytest

from tests.gate.benches import DEFAULT_POLICY, FIRST_POLICY
from tests.policy.samples import probe
from tests.wards import note
from wardfs import diff
from wardfs.errors import Refused
from wardfs.operations.review import merging

DAY = "memory/2026-03-02.md"
OLD, FLUSH = "# Monday\n\n" + note("day"), "# Monday\n\n## 14:00\n- Ida likes trains.\n"
BOTH = OLD + "## 14:00\n- Ida likes trains.\n"


@pytest.fixture
def bench(make_bench):
    return make_bench({DAY: OLD})


def wait(bench, seconds=60):
    """As the daemon's timer does."""
    bench.store.windows.save()
    bench.wait(seconds)
    for window in bench.store.windows.all():
        if window.seconds_left <= 0:
            merging.end(bench.store, bench.gate, window)


def state(bench, number=1):
    return bench.store.proposals.get(number).state


@pytest.mark.parametrize("meanwhile", ["nothing", "restart", "reboot", "compaction"])
def test_the_new_lines_are_appended_after_a_minute(bench, meanwhile):
    assert bench.save(DAY, FLUSH) == "held"
    assert "In a minute its new lines will be appended" in bench.told()
    if meanwhile == "compaction":
        bench.gate.note_compactions(any_open=True)
    elif meanwhile != "nothing":
        getattr(bench, meanwhile)()
    wait(bench, 59)
    assert bench.text(DAY) == OLD
    wait(bench, 1)
    assert (bench.text(DAY), state(bench)) == (BOTH, "merged")
    landed = next(each for each in bench.events(DAY) if each["event"] == "append")
    assert (landed["writer"], landed["proposal"]) == ("familiar", 1)


def test_a_flush_during_a_compaction_is_merged_too(bench):
    bench.gate.note_compactions(any_open=True)
    assert bench.edit(DAY, FLUSH) == "held"
    wait(bench)
    assert bench.text(DAY) == BOTH


def test_each_of_several_flushes_keeps_its_entry_once(bench):
    for text in ("- one\n", "- two\n", "- one\n- three\n"):
        bench.save(DAY, text)
    bench.append(DAY, "- four\n")
    wait(bench)
    assert sorted(bench.text(DAY).removeprefix(OLD).split("\n")[:-1]) == sorted(
        ["- one", "- two", "- three", "- four"]
    )
    assert bench.waiting() == []


@pytest.mark.parametrize(
    ("policy", "path"), [(FIRST_POLICY, DAY), (DEFAULT_POLICY, "memory/projects.md")]
)
def test_other_notes_and_old_policies_wait_for_the_owner(make_bench, policy, path):
    bench = make_bench({path: OLD}, policy)
    bench.save(path, FLUSH)
    assert (bench.store.windows.all(), state(bench)) == ([], "pending")


def test_a_deletion_is_never_settled_unasked(bench):
    assert (bench.delete(DAY), bench.store.windows.all()) == ("held", [])


def test_a_save_with_nothing_new_changes_nothing(bench):
    bench.edit(DAY, "")
    wait(bench)
    assert (bench.text(DAY), state(bench)) == (OLD, "merged")


def test_a_line_that_the_owner_took_out_does_not_come_back(bench):
    reader = bench.reader(DAY)
    bench.put(DAY, OLD.replace("- day3a day3b day3c day3d\n", "") + note("owner"))
    assert bench.save(DAY, OLD + "- new\n", reader) == "held"
    wait(bench)
    assert bench.text(DAY).endswith(note("owner") + "- new\n")


def test_new_lines_that_fail_a_probe_wait_for_the_owner(make_bench):
    ban = probe("memory/", "pattern-lint", forbidden=["trains"])
    bench = make_bench({DAY: OLD}, DEFAULT_POLICY + ban)
    bench.save(DAY, FLUSH)
    assert bench.store.windows.all() == []
    bench.save(DAY, "- boats\n")
    bench.put("ward.toml", DEFAULT_POLICY + ban.replace("trains", "boats"))
    wait(bench)
    assert (bench.text(DAY), len(bench.waiting()), bench.store.windows.all()) == (OLD, 2, [])


def test_a_rejection_stops_the_merge(bench):
    bench.save(DAY, FLUSH)
    bench.reject(1)
    wait(bench)
    assert (bench.text(DAY), state(bench)) == (OLD, "rejected")


@pytest.mark.parametrize("seconds", [30, 60])
def test_the_original_can_be_approved_before_or_after_the_merge(bench, seconds):
    bench.save(DAY, FLUSH)
    wait(bench, seconds)
    bench.approve(1)
    wait(bench)
    assert (bench.text(DAY), state(bench)) == (FLUSH, "approved")


def test_approving_the_original_never_drops_what_came_after(bench):
    bench.save(DAY, FLUSH)
    wait(bench)
    bench.append(DAY, "- later\n")
    with pytest.raises(Refused, match="approve 1 --edit"):
        bench.approve(1)


@pytest.mark.parametrize(
    ("current", "proposed", "added"),
    [
        ("a\nb\n", "a\nc\nb\nd", "c\nd\n"),
        ("\ufeffa\r\nb", "a\nb\nc\n", "\r\nc\r\n"),
        ("a\n", "\ufeffa \r\n\r\nb\r\n\r\nc\r\n\r\n", "b\n\nc\n"),
        ("## 9\n### Notes\nx\n", "## 10\n### Notes\ny\n", "## 10\n### Notes\ny\n"),
        ("```sh\nls\n```\n", "```sh\nls\npwd\n```\n", "```sh\nls\npwd\n```\n"),
        ("```sh\nls\n```\n", "```sh\nls\n```\nx\n```\ny\n", "x\ny\n"),
        ("", "a\n", "a\n"),
    ],
)
def test_new_lines_keep_their_shape_and_take_the_files_line_ends(current, proposed, added):
    assert diff.new_lines(current.encode(), proposed.encode()).decode() == added
