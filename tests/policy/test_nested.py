"""The keys `nested` and `skip`, which widen and narrow a rule's glob."""

import pytest

from tests.policy.samples import daemon_file, loaded, refusal, surface, warning
from wardfs.policy import Tier
from wardfs.policy.losses import losses

DEPENDENCIES = '[wardfs]\ndependency_folders = ["node_modules"]\n'


def policy(*entries):
    return loaded(daemon_file(more="".join(entries)))


def reviewed(found, paths):
    return [path for path in paths.split() if found.rule(path).tier is Tier.REVIEWED]


def test_a_nested_rule_applies_in_every_folder_but_those_of_dependencies():
    found = policy(*(surface(x, 1, nested=True) for x in ("A.md", ".c/rules/")), DEPENDENCIES)
    guarded = "A.md x/A.md x/y/A.md .c/rules/a x/.c/rules/b/c .c/rules/node_modules/a .c/A.md"
    free = "xA.md A.md/x x/.c/a node_modules/A.md x/node_modules/y/.c/rules/a .git/A.md x/.git/A.md"
    assert reviewed(found, f"{guarded} {free}") == guarded.split()


def test_only_the_folders_that_a_nested_rule_names_lead_to_it():
    found = policy(surface(".c/rules/", 1, nested=True), DEPENDENCIES)
    folders = ["x", "x/.c", "x/.c/rules/y", "x/node_modules", "x/node_modules/.c"]
    assert list(filter(found.leads_to_surface, folders)) == ["x/.c", "x/.c/rules/y"]
    assert list(filter(found.may_hold_surface, folders)) == folders[:3]
    assert not policy(surface(".c/rules/", 1)).may_hold_surface("x")


def test_a_skipped_path_is_left_to_the_other_rules():
    found = policy(surface("s/", 1, skip=["s/*.log", "s/cache/"]), surface("s/cache/*.md", 2))
    assert reviewed(found, "s/a s/a.log s/b/a.log s/cache/a") == ["s/a", "s/b/a.log"]
    assert (found.rule("s/cache/a.md").tier, found.rule("s/a.log").tier) == (Tier.LOGGED, Tier.FREE)


def test_what_a_free_rule_skips_keeps_the_default_tier():
    found = loaded(daemon_file(default=1, more=surface("s/", 3, skip=["s/in/"])))
    assert (reviewed(found, "s/a s/in/a"), found.leads_to_surface("s")) == (["s/in/a"], True)


def test_a_loosening_key_counts_only_if_every_rule_of_the_tier_has_it():
    state, rotating = surface("a.json", 1, state_keys=["x"]), surface("m", 2, keep=0.5, rotate=True)
    alone = policy(state, rotating, surface("*", 2))
    assert (alone.rule("a.json").state_keys, alone.rule("m").rotate) == (("x",), True)
    both = policy(state, rotating, surface("*.json", 1), surface("?", 2, keep=0.1))
    assert (both.rule("a.json").state_keys, both.rule("m").rotate) == ((), False)


@pytest.mark.parametrize(
    ("entry", "told"),
    [
        (surface("a", 2, state_keys=["x"]), "state_keys: has no effect on tier 2"),
        (surface("a", 1, rotate=True), "rotate: has no effect on tier 1"),
        (surface("a", 2, rotate=True), "rotate: has no effect without keep"),
    ],
)
def test_a_key_that_does_nothing_is_a_warning(entry, told):
    assert told in warning(daemon_file(more=entry))


def test_nothing_can_be_skipped_on_tier_0():
    text = daemon_file({"s/": 0}) + 'skip = ["s/a"]\n'
    assert "skip: has no effect on tier 0" in warning(text)


def test_a_bad_value_is_named():
    assert 'surface[1].skip: "[" has a [' in refusal(daemon_file(more=surface("a", 1, skip=["["])))
    bad = DEPENDENCIES.replace("node_modules", "a/b")
    assert '"a/b" is not a plain name' in refusal(daemon_file(more=bad))


@pytest.mark.parametrize(
    ("new", "told"),
    [
        (surface("a/", 1), "from reviewed to free: a future NAME/a/NAME"),
        (surface("a/", 1, nested=True, skip=["a/b"]), "from reviewed to free: a future a/b"),
        (surface("a/", 1, nested=True) + DEPENDENCIES, "no nested rules in node_modules"),
        (surface("a/", 1, nested=True, state_keys=["x"]), "other keys land as state"),
    ],
)
def test_the_owner_is_told_what_an_edit_of_these_keys_gives_up(new, told):
    (loss,) = losses(policy(surface("a/", 1, nested=True)), policy(new), [])
    assert told in loss
