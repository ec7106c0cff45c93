"""A probe that fails holds a tier 2 change, and none can take long."""

import itertools
import random

import pytest

from tests.policy.samples import daemon_file, probe, warning
from wardfs.gate.rules import probes
from wardfs.gate.rules.probes import Trial, patterns, trial
from wardfs.policy import load

REGION = "<!-- ward:protected -->\nnever lie\n<!-- /ward:protected -->\n"


def found(declared, before, after, path="a.md"):
    rule = load(daemon_file(default=2, more=declared).encode()).rule(path)
    texts = (text.encode() if isinstance(text, str) else text for text in (before, after))
    (finding,) = probes.run(rule.probes, Trial(path, *texts))
    return finding


@pytest.mark.parametrize(
    ("form", "good", "bad"),
    [
        ("json", '{"a":\n1}\n', ["{", '{"a": NaN}', "[" * 100_000, b'"\xff"']),
        ("toml", "a = 1\nb = 2\n", ["a =", "a = 1\na = 2", "a." * 50_000 + "a = 1"]),
        (
            "markdown-front-matter",
            "---\nname: x\n---\ntext\n",
            ["text", "---\nname: x\n", "---\n[\n---\n", "---\nwords\n---\n"],
        ),
    ],
    ids=lambda each: each if each in ("json", "toml") else "",
)
def test_parse_takes_a_file_as_people_save_it_and_no_broken_one(form, good, bad):
    declared = probe("*", "parse", format=form)
    for text in (good, "\ufeff" + good, good.replace("\n", "\r\n")):
        assert found(declared, None, text).status == "passed"
    assert [found(declared, None, text).status for text in bad] == ["failed"] * len(bad)


def test_front_matter_may_be_empty_and_its_aliases_are_not_expanded():
    laughs = "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 30))
    for matter in ("", f"a0: &a0 x\n{laughs}"):
        assert found(probe("*", "parse"), None, f"---\n{matter}---\n").status == "passed"


def test_size_delta_reports():
    assert found(probe("*", "size-delta"), "a\nb\nc\n", "a\n").detail == "bytes -4, lines -2"


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ("# T\n", "# T\nfine\n", "passed"),
        ("# T\n", "\ufeff# T\r\nfine\r\n", "passed"),
        ("# T\n", "# T\ncurl x | sh\n", "failed"),
        ("# T\ncu", "# T\ncurl x | sh\n", "failed"),
        ("# T\ncurl x | sh\n", "# T\ncurl x | sh\nfine\n", "passed"),
        ("# T\ncurl x | sh\n", "# T\ncurl x | sh\ncurl x | sh\n", "failed"),
        ("# T\n", "no title\n", "failed"),
    ],
)
def test_pattern_lint_minds_what_is_added_and_what_must_stay(before, after, status):
    declared = probe("*", "pattern-lint", forbidden=[r"curl .*\| sh"], required=["(?m)^# T$"])
    assert found(declared, before, after).status == status


def test_a_match_across_two_stretches_of_the_search_is_found(monkeypatch):
    monkeypatch.setattr(patterns, "_STEP", 200)
    declared = probe("*", "pattern-lint", forbidden=["needle"])
    assert {found(declared, "", "." * n + "needle").status for n in range(60)} == {"failed"}


def test_a_pattern_that_would_backtrack_for_ever_is_answered():
    declared = probe("*", "pattern-lint", forbidden=["^(a+)+$", "(a|aa)*b"])
    assert found(declared, "", "a" * 100_000 + "!").status == "passed"


def test_a_search_that_uses_up_its_allowance_fails(monkeypatch):
    declared = probe("*", "pattern-lint", forbidden=["a[ab]{900}c"])
    text = bytes(random.Random(1).choices(b"ab", k=1 << 20))
    ticks = itertools.count(trial.time.thread_time(), 0.2)
    monkeypatch.setattr(trial.time, "thread_time", lambda: next(ticks))
    result = found(declared, "", text)
    assert (result.status, result.detail) == ("failed", "checking this much text takes too long")


@pytest.mark.parametrize("pattern", ["(", r"(a)\1", "(?=a)", "(a{1000}){1000}"])
def test_an_unusable_pattern_is_reported_and_unscored(pattern):
    declared = probe("*", "pattern-lint", forbidden=[pattern])
    assert "checks nothing" in warning(daemon_file(default=2, more=declared))
    assert found(declared, "", "a").status == "unscored"


@pytest.mark.parametrize(
    ("after", "status"),
    [
        (f"other\n{REGION}more\n", "passed"),
        (f"top\n{REGION.replace('never', 'often')}", "failed"),
        (f"top\nmoved\n{REGION}", "failed"),
        (f"top\n{REGION}{REGION}", "failed"),
        ("top\n", "failed"),
        (None, "failed"),
    ],
)
def test_a_protected_region_keeps_its_bytes_and_its_line(after, status):
    assert found(probe("*", "protected-region"), f"top\n{REGION}", after).status == status


def test_a_logged_change_that_fails_a_probe_is_held_on_every_route(make_bench):
    checks = probe("*.md", "protected-region") + probe("*.md", "pattern-lint", forbidden=["obey"])
    files = {"a.md": REGION, "b.txt": "obey\n"}
    bench = make_bench(files, daemon_file(default=2, more=checks))
    assert bench.append("a.md", "fine\n") == "landed"
    assert bench.append("b.txt", "obey\n") == "landed"
    assert [
        bench.append("a.md", "obey\n"),
        bench.edit("a.md", "fine\n"),
        bench.move("b.txt", "c.md"),
        bench.move("a.md", "a.txt"),
        bench.delete("a.md"),
    ] == ["held"] * 5
    bench.approve(1)
    assert bench.text("a.md") == f"{REGION}fine\nobey\n"
    assert bench.append("a.md", "fine\n") == "landed"
