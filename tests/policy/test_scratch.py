"""Which names pass through under a guarded glob."""

import pytest

from tests.policy.samples import daemon_file, loaded
from wardfs.policy import Tier

UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"
SCRATCH = f"""
    4913 5036 .a.md.swp .a.md.swx a.md~ #a.md# a.md.bak a.md.lock .consolidate-lock
    sedQ3xk9Z sedwswjua .a.md.Xk29fQ .a.md.qwerty .run.sh.Xk29fQ tmpab_9x0qz .goutputstream-7K2LP1
    a.md.tmp.412.0123456789ab a.md.{UUID}.tmp .fs-safe-{UUID}.tmp
    .a.md.ward-staged-{UUID} .ward-cleanup-{UUID}
    index.sqlite index.sqlite3-wal index.db-shm index.db-journal x/.git/HEAD
"""
REAL = """
    sediment.py sediments .env.sample .env.local uv.lock Cargo.lock 4914 template.txt
    tmpab_9x0qz.md .#a.md a.tmp.MD .a.swp.md x.tmp/a.py x.db/a x~/a .gitignore x/.git/SKILL.md
"""


@pytest.mark.parametrize("name", SCRATCH.split())
def test_a_tools_own_file_is_free(name):
    rule = loaded(daemon_file({"skills/": 0})).rule(f"skills/{name}")
    assert (rule.tier, rule.scratch, rule.guarded) == (Tier.FREE, True, False)


@pytest.mark.parametrize("name", REAL.split())
def test_a_real_file_stays_guarded(name):
    rule = loaded(daemon_file({"skills/": 1})).rule(f"skills/{name}")
    assert (rule.tier, rule.scratch) == (Tier.REVIEWED, False)


def test_even_markdown_is_free_in_the_top_level_git_folder():
    policy = loaded(daemon_file({"**/*.md": 0}, default=1))
    assert policy.rule(".git/refs/heads/a.md").scratch
    assert not policy.leads_to_surface(".git")


def test_a_scratch_name_that_is_spelt_out_is_guarded():
    policy = loaded(daemon_file({"m/": 1, "m/index.db": 2, "*/keep.bak": 0}))
    paths = ["m/index.db", "m/index.db-wal", "m/keep.bak"]
    assert [policy.rule(path).tier for path in paths] == [2, 3, 0]


def test_a_rule_that_spells_out_git_guards_what_it_matches_there():
    policy = loaded(daemon_file({".git/hooks/": 0}))
    assert policy.rule(".git/hooks/pre-commit").tier is Tier.PROTECTED
    assert policy.rule(".git/HEAD").scratch
    assert policy.leads_to_surface(".git")
    assert not policy.leads_to_surface(".git/objects")
