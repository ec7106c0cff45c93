"""`policy upgrade` adds what the preset has gained, and keeps what the owner did."""

import tomllib

import pytest

from tests.policy.samples import CONTRACT, loaded, probe, surface, warning
from wardfs.errors import BadInput
from wardfs.policy import Tier, preset
from wardfs.policy.presets import released
from wardfs.policy.upgrade import is_due, upgraded

FIRST = released("default", 1, "k").decode()
MEMORY = 'path = "memory/"\ntier = 2\nkeep = 0.75\n'
DAY = "memory/2026-03-02.md"


def upgrade(text, name=None):
    result = upgraded(text.encode(), name)
    assert (is_due(result), upgraded(result)) == (False, result)
    return result.decode()


def said(text):
    raw = tomllib.loads(text)
    return raw | {"surface": sorted(raw["surface"], key=lambda each: each["path"])}


@pytest.mark.parametrize("name", ["default", "strict", "claude-memory"])
def test_each_released_preset_becomes_todays(name):
    then, today = released(name, 1, "k").decode(), preset(name, "k").decode()
    assert is_due(then.encode())
    assert upgrade(then) == today
    assert said(upgrade(then + "# A remark.\n")) == said(today)


def test_a_file_from_windows_stays_one():
    result = upgrade("\ufeff" + (FIRST + "\n\n# Mine.").replace("\n", "\r\n"))
    assert result.startswith("\ufeff")
    assert result.count("\n") == result.count("\r\n")
    assert loaded(result).rule(DAY).journal


def test_the_owners_edits_all_stay():
    mine = FIRST.replace(MEMORY, MEMORY.replace("0.75", "0.9  # I am careful"))
    mine = mine.replace('[[surface]]\npath = "TOOLS.md"\ntier = 1\n', "")
    mine = mine.replace("# max_proposals = 1000", "max_proposals = 7")
    mine += "allow_placeholders = false\n" + surface("notes/", 1) + probe("MEMORY.md", "size-delta")
    result = upgrade(mine)
    policy = loaded(result)
    assert [x for x in mine.splitlines() if x not in result.splitlines()] == []
    assert (policy.rule(DAY).keep, policy.rule(DAY).journal) == (0.9, True)
    assert (policy.rule("memory/a.json").keep, policy.rule("TOOLS.md").tier) == (None, Tier.LOGGED)
    assert (policy.limits.proposals, policy.rule("notes/a").tier) == (7, Tier.REVIEWED)
    assert (policy.settings.allow_placeholders, policy.settings.allow_moved_lines) == (False, True)


@pytest.mark.parametrize(("rule", "tier"), [("tier = 1\n", 1), ("tier = 3\n", 3)])
def test_journals_are_left_out_where_the_owner_moved_memory_to_another_tier(rule, tier):
    policy = loaded(upgrade(FIRST.replace(MEMORY, 'path = "memory/"\n' + rule)))
    assert (policy.rule(DAY).tier, policy.rule(DAY).journal) == (tier, False)


@pytest.mark.parametrize("table", ["", "[wardfs.writer_uids]\nbot = 1234\n"])
def test_a_file_with_no_comments_needs_its_preset_named(table):
    bare = "".join(x for x in FIRST.splitlines(True) if not x.startswith(("#", "[wardfs]"))) + table
    assert not is_due(bare.encode())
    with pytest.raises(BadInput, match="--preset"):
        upgraded(bare.encode())
    assert loaded(upgrade(bare, "default")).settings.allow_moved_lines


def test_a_rule_that_is_removed_after_the_upgrade_stays_out():
    text = upgrade(FIRST).replace("allow_same_bytes = true", "")
    assert upgrade(text) == text


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [(CONTRACT, None, "dialect"), (FIRST, "strict", "cannot change"), (FIRST, "lax", "began as")],
)
def test_what_cannot_be_upgraded_says_why(text, name, cause):
    with pytest.raises(BadInput, match=cause):
        upgraded(text.encode(), name)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (surface("a", 1, journal=True), "no effect on tier 1"),
        (surface("a", 2, keep_only=[".md"]), "no effect without keep"),
        (surface("a", 2, jurnal=True), "did you mean journal"),
    ],
)
def test_a_new_key_in_the_wrong_place_is_named(entry, cause):
    assert cause in warning(FIRST + entry)
