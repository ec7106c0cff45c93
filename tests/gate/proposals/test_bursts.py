"""One process tree's changes to one thing are one proposal, which loses none of them."""

import pytest

from tests.gate.benches import DEFAULT_POLICY, FIRST_POLICY
from tests.policy.samples import surface
from tests.wards import SAMPLE, note
from wardfs.gate.change import Append, Meta, Process, Restat, SaveRef, Writer

USER = "# Ida\n\nLast seen: never\n\n" + note("user") + "\nThe end.\n"
SCRIPT = "".join(f"step({n})\n" for n in range(10))
FILES = {**SAMPLE, "USER.md": USER, "skills/search/run.py": SCRIPT}


@pytest.fixture
def bench(make_bench):
    return make_bench(FILES)


def child(pid=100, harness="node[50]", name="familiar"):
    """A command that the harness has started, in a session of its own."""
    chain = f"cp[{pid}]", f"sh[{pid + 1}]", harness, "systemd[7]", "init[1]"
    return Writer(name, chain=chain, process=Process(pid, terminal=pid + 1))


def edit(bench, path, text, pid=100):
    writer = child(pid)
    writer.process.seen[path] = bench.store.catalog.get(path).version
    assert bench.save(path, text, writer) == "held"


def files(bench):
    return [sorted(each) for each in bench.waiting()]


def test_a_skill_the_instructions_and_the_deletions_are_each_one_decision(bench):
    for pid, path in enumerate(
        ["skills/a/1", "AGENTS.md", "skills/b/1", "skills/a/c/2", "TOOLS.md"]
    ):
        bench.save(path, "new\n", child(10 * pid + 100))
        bench.wait(10)
    for path in ("MEMORY.md", "memory/today.md", "skills/search/run.py"):
        bench.delete(path, child())
    assert files(bench) == [
        ["skills/a/1", "skills/a/c/2"],
        ["AGENTS.md", "TOOLS.md"],
        ["skills/b/1"],
        ["MEMORY.md", "memory/today.md", "skills/search/run.py"],
    ]
    for number in range(1, 5):
        bench.approve(number)
    assert (bench.text("skills/a/c/2"), bench.text("MEMORY.md")) == ("new\n", None)


@pytest.mark.parametrize("apart", ["a pause", "another tree", "another writer", "it was shown"])
def test_what_ends_a_burst(bench, apart):
    bench.save("skills/a/1", "one\n", child())
    bench.wait(61 if apart == "a pause" else 60)
    if apart == "it was shown":
        bench.gate.holds.note_shown(1)
    harness = "node[60]" if apart == "another tree" else "node[50]"
    name = "other" if apart == "another writer" else "familiar"
    bench.save("skills/a/2", "two\n", child(200, harness, name))
    assert files(bench) == [["skills/a/1"], ["skills/a/2"]]


def test_an_old_policy_joins_only_the_removals_of_one_folder_by_one_process(make_bench):
    bench, writer = make_bench(FILES, FIRST_POLICY), child()
    for path in ("skills/a/1", "skills/a/2"):
        bench.save(path, "new\n", writer)
    for path in ("skills/search/SKILL.md", "skills/search/run.py", "MEMORY.md"):
        bench.delete(path, writer)
    bench.put("skills/a/1", "new\n")
    assert [len(each) for each in bench.waiting()] == [1, 1, 2, 1]


def test_settings_and_files_on_an_automatic_path_stay_apart(make_bench):
    automatic = surface("TOOLS.md", 1, block="tools") + (
        '[editable]\nharness_blocks = ["tools"]\n'
        '[approval_tiers.auto]\nblocks = ["tools"]\ngate = "regression_suite"\n'
    )
    bench = make_bench(FILES, DEFAULT_POLICY + automatic)
    for path in ("USER.md", "TOOLS.md", ".mcp.json", ".claude/settings.json"):
        bench.save(path, "{}\n", child())
    assert len(bench.waiting()) == 4


def test_many_edits_of_one_file_are_one_text_that_has_them_all(bench):
    def text(seen, facts):
        return USER.replace("never", str(seen)).replace("\nThe end", f"{facts}\nThe end")

    for n in range(25):
        edit(bench, "USER.md", text(n, f"- fact {n}\n"), 100 + 2 * n)
    assert bench.waiting() == [{"USER.md": text(24, "".join(f"- fact {n}\n" for n in range(25)))}]


def test_appends_add_up_and_a_retry_adds_nothing(bench):
    for line in ("- fact 10\n", "- fact 1\n", "- fact 10\n", "- fact 1\n"):
        bench.append("USER.md", line, child())
    assert bench.waiting() == [{"USER.md": USER + "- fact 10\n- fact 1\n"}]


def test_an_open_file_that_is_judged_again_replaces_only_its_own_part(bench):
    bench.append("USER.md", "- first\n", child())
    save = SaveRef()
    for text in (b"- sec", b"- second\n"):
        bench.submit(Append("USER.md", text), child(200), save)
    assert bench.waiting() == [{"USER.md": USER + "- first\n- second\n"}]


def test_a_rewrite_takes_an_earlier_texts_place_and_that_stays_readable(bench):
    for text in ("One way.\n", "Another way.\n"):
        edit(bench, "USER.md", text)
    assert bench.waiting() == [{"USER.md": "Another way.\n"}]
    proposals = bench.store.proposals
    (earlier,) = proposals.closed(9)
    assert proposals.read(proposals.edits(earlier.id)[0]) == b"One way.\n"


def test_edits_of_a_script_are_joined_only_where_they_do_not_clash(bench):
    path = "skills/search/run.py"
    edit(bench, path, SCRIPT.replace("(1)", "(one)"))
    edit(bench, path, SCRIPT.replace("(8)", "(eight)") + "a()\n")
    assert bench.waiting() == [
        {path: SCRIPT.replace("(1)", "(one)").replace("(8)", "(eight)") + "a()\n"}
    ]
    edit(bench, path, SCRIPT + "b()\n")
    bench.submit(Restat(path, Meta(0o755)), child())
    bench.approve(1)
    assert (bench.text(path), bench.store.catalog.get(path).mode) == (SCRIPT + "b()\n", 0o755)


def test_replacing_a_skill_is_one_decision_in_either_order(bench):
    for path in ("skills/search/SKILL.md", "skills/search/run.py"):
        bench.delete(path, child())
    bench.save("skills/search/SKILL.md", "new\n", child(200))
    assert bench.waiting() == [{"skills/search/SKILL.md": "new\n", "skills/search/run.py": None}]


def test_a_deletion_never_displaces_a_text(bench):
    bench.save("skills/search/run.py", "new\n", child())
    bench.delete("skills/search/run.py", child())
    assert bench.waiting() == [{"skills/search/run.py": "new\n"}, {"skills/search/run.py": None}]


def test_files_that_are_moved_one_by_one_into_a_skill_are_one_decision(bench):
    (bench.vault / "skills/find").mkdir()
    for name in ("SKILL.md", "run.py"):
        bench.move(f"skills/search/{name}", f"skills/find/{name}", child())
    bench.approve(1)
    assert (bench.text("skills/find/run.py"), bench.waiting()) == (SCRIPT, [])
    assert not (bench.vault / "skills/search").exists()


def test_a_burst_that_comes_again_at_each_boot_is_still_one_proposal(bench):
    for boot in range(3):
        for path in ("AGENTS.md", "TOOLS.md"):
            bench.save(path, "generated\n", child(harness=f"node[{boot + 50}]"))
        bench.wait(3600)
    assert files(bench) == [["AGENTS.md", "TOOLS.md"]]
