"""The published samples of both dialects."""

import pytest

from tests.shared import reference
from wardfs.policy import PolicyError, Tier, load

UNDECLARED = ("approval_tiers.human_review.blocks", "not declared")
INVALID = {
    "a-block-in-two-tiers": [("approval_tiers.human_review.blocks", "also in approval_tiers.auto")],
    "a-duplicate-harness-block": [("editable.harness_blocks", '"tool_defaults" more than once')],
    "a-gate-does-not-match-tier": [("approval_tiers.auto.gate", "regression_suite")],
    "a-meta-person-missing": [("meta.person", "missing"), UNDECLARED],
    "a-meta-version-not-string": [("meta.version", "string")],
    "a-protected-table-missing": [("protected", "missing"), UNDECLARED],
    "a-tier-block-not-declared": [("approval_tiers.auto.blocks", "unknown_region")],
    "a-toml-syntax-error": [("ward.toml", "line 56")],
    "a-unknown-tier-field": [("approval_tiers.auto.unknown_policy", "unknown key")],
    "a-veto-window-on-human-tier": [
        ("approval_tiers.human_review.human_veto_window_hours", "unknown key")
    ],
    "a-veto-window-zero": [("approval_tiers.auto.human_veto_window_hours", "at least 1")],
    "a-ward-toml-not-protected": [("protected.files", '"ward.toml"'), UNDECLARED],
    "b-probe-glob-escapes-home": [("probe[1].surface", "outside the ward")],
    "b-probe-parameter-not-accepted": [("probe[1].format", '"parse"')],
}
PATHS = ["SOUL.md", "soul.md", "MEMORY.md", "TOOLS.md", "skills/a/b", "reviewed/a", "memory/a.md"]


def fixtures(folder):
    found = reference("ward-toml", "fixtures", folder).glob("*.toml")
    files = {path.stem: path.read_bytes() for path in found}
    assert files
    return files


def rules(policy):
    return [policy.rule(path) for path in PATHS]


def test_every_valid_sample_passes_a_strict_load():
    for name, data in fixtures("valid").items():
        assert load(data, strict=True).dialect == name[0].upper()


def test_every_invalid_sample_has_its_expected_problems_listed():
    assert set(fixtures("invalid")) == set(INVALID)


@pytest.mark.parametrize("name", INVALID)
def test_a_strict_load_names_each_key_and_cause(name):
    with pytest.raises(PolicyError) as caught:
        load(fixtures("invalid")[name], strict=True)
    for key, cause in INVALID[name]:
        assert any(p.startswith(f"{key}: ") and cause in p for p in caught.value.problems)


@pytest.mark.parametrize("name", sorted(set(INVALID) - {"a-tier-block-not-declared"}))
def test_a_lenient_load_refuses_what_was_never_valid(name):
    with pytest.raises(PolicyError):
        load(fixtures("invalid")[name])


@pytest.mark.parametrize(
    ("older", "current"),
    [
        ("a-minimal-undeclared-blocks", "a-minimal"),
        ("a-full-undeclared-blocks", "a-all-four-tiers"),
    ],
)
def test_an_older_file_loads_with_a_warning_and_the_same_protection(older, current):
    data = fixtures("legacy")[older]
    policy = load(data)
    assert "not declared" in policy.warnings[0]
    assert policy.rule("SOUL.md").tier is Tier.PROTECTED
    assert rules(policy) == rules(load(fixtures("valid")[current]))
    with pytest.raises(PolicyError):
        load(data, strict=True)


def test_a_file_saved_on_windows_reads_the_same():
    for data in fixtures("valid").values():
        saved = b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")
        assert rules(load(saved, strict=True)) == rules(load(data))
