"""From a path to its rule."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.policy.samples import CONTRACT, contract_protecting, daemon_file, loaded, surface
from wardfs.policy import Limits, Tier, load


@pytest.mark.parametrize(
    ("glob", "matched", "missed"),
    [
        ("a.md", ["a.md"], ["x/a.md", "A.md", "a.md\n", "axmd"]),
        ("./a.md", ["a.md"], ["x/a.md"]),
        ("*.md", [".a.md", "a\nb.md", "\udcff.md", "a\\b.md", "[*].md"], ["x/a.md", "a.md\n"]),
        ("?", ["a", "\udcff"], ["ab", "a/b"]),
        ("x/", ["x/a", "x/.a/b"], ["x", "xy/a"]),
        ("x/**", ["x/a", "x/a/b"], ["x"]),
        ("x/*/", ["x/a/b", "x/a/b/c"], ["x/a"]),
        ("**/a", ["a", "x/.y/a"], ["xa", "a/x"]),
        ("x/**/a", ["x/a", "x/y/z/a"], ["a"]),
        ("[a-c][!a]", ["ab"], ["aa", "db"]),
        ("{a,b/{c,d*}}", ["a", "b/c", "b/dd"], ["b", "c"]),
        (r"a\*\[1\]", ["a*[1]"], ["ab1"]),
    ],
)
def test_globs_match_whole_paths(glob, matched, missed):
    policy = loaded(daemon_file({glob: 1}))
    assert [path for path in matched + missed if policy.rule(path).guarded] == matched


@pytest.mark.parametrize("order", [list, reversed])
def test_the_lowest_tier_wins_in_any_order(order):
    policy = loaded(daemon_file(dict(order([("x/", 2), ("x/*.md", 1)]))))
    assert policy.rule("x/a.md").tier is Tier.REVIEWED
    assert policy.rule("x/a.md").why == '[[surface]] path = "x/*.md"'
    assert policy.rule("y").why == "default_tier = 3"


def test_the_policy_file_is_protected_even_when_listed_as_free():
    policy = load(daemon_file({"ward.toml": 3}).encode())
    assert policy.rule("ward.toml").tier is policy.rule("Ward.TOML").tier is Tier.PROTECTED


@pytest.mark.parametrize(
    ("glob", "path"),
    [
        ("SOUL.md", "soul.MD"),
        ("SOUL.md", "\N{LATIN SMALL LETTER LONG S}oul.md"),
        ("ID.md", "\N{LATIN SMALL LETTER DOTLESS I}d.md"),
        ("Straße/*.md", "STRASSE/A.MD"),
        ("Âme.md", "a\N{COMBINING CIRCUMFLEX ACCENT}me.md"),
    ],
)
def test_protection_holds_in_any_letter_case(glob, path):
    assert loaded(daemon_file({glob: 0})).rule(path).tier is Tier.PROTECTED


@pytest.mark.parametrize("text", [daemon_file({"core": 0}), contract_protecting("core")])
def test_a_protected_folder_needs_no_final_slash(text):
    assert loaded(text).rule("core/a/b.md").tier is Tier.PROTECTED


def test_a_protected_file_may_have_brackets_in_its_name():
    assert loaded(contract_protecting("a[1].md")).rule("a[1].md").tier is Tier.PROTECTED


def test_overlapping_entries_give_the_highest_keep_and_the_common_writers():
    entries = (
        surface("m/", 2, keep=0.9, writers=["a", "b"])
        + surface("m/*.md", 2, keep=0.5, writers=["b", "c"], block="notes")
        + surface("m/plan.md", 1)
    )
    policy = loaded(daemon_file(more=entries))
    note, plan = policy.rule("m/a.md"), policy.rule("m/plan.md")
    assert (note.keep, note.writers, note.blocks) == (0.9, {"b"}, {"notes"})
    assert (plan.keep, plan.writers) == (None, {"b"})
    assert policy.rule("other").writers is None


def test_dialect_a_maps_to_tiers():
    policy = loaded(CONTRACT + surface("memory/", 2, keep=0.75) + surface("build/", 3))
    paths = ["SOUL.md", "TOOLS.md", "skills/a/b/c.py", "other", "build/a"]
    assert [policy.rule(path).tier for path in paths] == [0, 1, 1, 2, 3]
    assert policy.rule("SOUL.md").why == 'protected.files lists "SOUL.md"'
    assert policy.rule("memory/a.md").keep == 0.75


def test_only_dialect_as_memory_file_admits_additions():
    policy = loaded(CONTRACT)
    paths = ["MEMORY.md", "memory.md", "SOUL.md", "MEMORY.md/a"]
    assert [path for path in paths if policy.rule(path).admission] == ["MEMORY.md"]
    assert not loaded(daemon_file({"MEMORY.md": 0})).rule("MEMORY.md").admission


def test_dialect_a_paths_may_be_written_as_on_windows():
    text = CONTRACT.replace('"skills/*/"', r"'.\skills\*\'").replace('"SOUL.md"', '"./SOUL.md"')
    for path in ("skills/a/b", "SOUL.md"):
        assert loaded(text).rule(path) == loaded(CONTRACT).rule(path)


def test_a_final_star_in_dialect_a_covers_subfolders():
    assert loaded(contract_protecting("core/*")).rule("core/a/b").tier is Tier.PROTECTED


def test_limits_come_from_the_wardfs_table():
    table = "[wardfs]\nmax_surface_bytes = 5\nmax_proposals = 7\n"
    assert loaded(daemon_file(more=table)).limits == Limits(5, 512 << 20, 7, 1 << 20)


def test_a_guarded_default_leads_everywhere_but_into_git_and_free_folders():
    policy = loaded(daemon_file({"build/": 3, "lib/": 3, "lib/a/x.md": 0}, default=2))
    folders = ["", "src", "LIB/A", "lib/b", "build", "build/a", ".git", ".git/refs"]
    assert [f for f in folders if policy.leads_to_surface(f)] == ["", "src", "LIB/A"]


NAMES = ["a", "A", "b.md", "c.db", ".git"]
GLOBS = st.lists(st.sampled_from([*NAMES, "*", "**", "*.md"]), min_size=1, max_size=3).map("/".join)


@given(
    st.dictionaries(GLOBS, st.integers(0, 3), max_size=4),
    st.integers(0, 3),
    st.lists(st.lists(st.sampled_from(NAMES), min_size=2, max_size=4), min_size=10),
)
def test_every_folder_above_a_guarded_path_leads_to_it(tiers, default, paths):
    policy = load(daemon_file(tiers, default=default).encode())
    for names in paths:
        if policy.rule("/".join(names)).guarded:
            assert all(policy.leads_to_surface("/".join(names[:n])) for n in range(len(names)))
