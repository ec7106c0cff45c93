"""What a faulty file is told."""

import pytest

from tests.policy.samples import CONTRACT, daemon_file, loaded, refusal, surface, warning
from wardfs.policy import MAX_POLICY_BYTES, Tier, load

ENTRY = daemon_file({"m/": 2})
HYBRID = ENTRY + (
    '[editable]\nharness_blocks = ["x"]\n[approval_tiers.auto]\nblocks = ["x"]\n'
    'gate = "regression_suite"\nhuman_veto_window_hours = 1\nmin_visible_seconds = 60\n'
)


@pytest.mark.parametrize(
    ("text", "key", "advice"),
    [
        (ENTRY + "kep = 0.5", "surface[1].kep", "did you mean keep?"),
        (ENTRY + 'writer = ["a"]', "surface[1].writer", "did you mean writers?"),
        (ENTRY + "[wardfs]\nproposals = 1", "wardfs.proposals", "did you mean max_proposals?"),
        (ENTRY + "[wardsf]", "wardsf", "did you mean wardfs?"),
        (ENTRY + "[[surfaces]]", "surfaces", "did you mean surface?"),
        (ENTRY + "default_tier = 0", "surface[1].default_tier", "move it above"),
        ("keep = 0.5\n" + ENTRY, "keep", "move it into a [[surface]]"),
        ("default_tier = 0\n" + CONTRACT, "default_tier", "no effect in a dialect A"),
        (ENTRY + surface("a", 1, keep=0.5), "surface[2].keep", "no effect on tier 1"),
        (ENTRY + surface("a", 3, writers=[]), "surface[2].writers", "no effect on tier 3"),
        (CONTRACT + surface("a", 1, block="grant"), "surface[1].block", "not declared"),
    ],
)
def test_a_key_that_would_be_ignored_is_reported(text, key, advice):
    message = warning(text)
    assert message.startswith(f"{key}: ")
    assert advice in message


def test_other_programs_keys_at_the_root_are_left_alone():
    assert loaded(ENTRY + "[telemetry]\non = false").warnings == ()


@pytest.mark.parametrize(
    ("glob", "cause"),
    [
        ("/home/ida/a.md", "absolute"),
        ("~/a.md", "absolute"),
        ("../a.md", "matches nothing"),
        (".", "names no file"),
        ("a.md ", "space"),
        ("!a.md", "negates nothing"),
        ("notes\\a.md", "backslash"),
        ("notes\nap.md", "control character"),
        ("**/*.{tmp,sqlite}", "only scratch names"),
        ("./x/**", "already a rule"),
        ("m/", "never applies"),
        ("m/*/a?.md", "never applies"),
        ("WARD.toml", "ward.toml is always protected"),
    ],
)
def test_a_rule_that_can_match_nothing_is_reported(glob, cause):
    message = warning(daemon_file({"m/": 1, "x/": 2}, more=surface(glob, 2)))
    assert message.startswith("surface[3].path: ")
    assert cause in message


def test_an_absolute_rule_frees_nothing():
    assert load(daemon_file({"/": 3, "/a": 3}, default=1).encode()).rule("a").guarded


@pytest.mark.parametrize(
    "line",
    [
        "keep = 75",
        "keep = -0.1",
        "keep = nan",
        "keep = true",
        'keep = "0.75"',
        'writers = "claude"',
        "block = 3",
        "[wardfs]\nmax_proposals = 0",
        "[wardfs]\nmax_policy_bytes = 10",
        '[wardfs]\nmax_surface_bytes = "64 MiB"',
    ],
)
def test_a_bad_value_of_ours_is_always_an_error(line):
    key = line.splitlines()[-1].split()[0]
    assert f".{key}: must be " in refusal(ENTRY + line)


def test_all_problems_are_told_at_once():
    text = daemon_file({"a": 4, "[b": 1}, more=surface("c", 0) + "kep = 1")
    keys = {line.split(":")[0] for line in refusal(text).splitlines()}
    assert keys == {"surface[1].tier", "surface[2].path", "protected_surface", "surface[3].kep"}


def test_a_tier_in_quotes_is_one_problem():
    (line,) = refusal(daemon_file({"a": 0}).replace("tier = 0", 'tier = "0"')).splitlines()
    assert line.startswith("surface[1].tier: must be a whole number")


def test_a_path_listed_as_protected_needs_its_entry():
    text = daemon_file({"SOUL.md": 0}).replace("\ntier = 0", "\ntier = 2")
    assert 'protected_surface: lists "SOUL.md"' in refusal(text)


def test_a_file_with_no_harness_blocks_loads_with_a_warning():
    text = CONTRACT.replace("harness_blocks", "# harness_blocks")
    assert warning(text).startswith("editable.harness_blocks: is missing")
    assert load(text.encode()).rule("SOUL.md").tier is Tier.PROTECTED


def test_a_half_converted_file_keeps_its_protection():
    text = ENTRY + '[protected]\nfiles = ["SOUL.md"]'
    assert "belongs to dialect A" in warning(text)
    assert load(text.encode()).rule("SOUL.md").tier is Tier.PROTECTED


def test_the_hybrid_loads_with_a_single_approval_tier():
    assert loaded(HYBRID).document.approval_tiers.auto.min_visible_seconds == 60


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("tiers.auto", "tiers.atuo", "did you mean auto?"),
        ("regression_suite", "human_approval", "approval_tiers.auto.gate"),
        ('\nblocks = ["x"]', '\nblocks = ["x", "y"]', '"y" is not declared'),
        ('_blocks = ["x"]', '_blocks = ["x", "y"]', 'no approval tier lists "y"'),
    ],
)
def test_the_hybrid_refuses_faulty_approval_tiers(old, new, cause):
    assert cause in refusal(HYBRID.replace(old, new))


UNREADABLE = {
    "empty": (b"", "neither dialect"),
    "another tool's": (b"[lint]\nrules = []", "neither dialect"),
    "huge": (b"#" * (MAX_POLICY_BYTES + 1), "larger than"),
    "UTF-16": (ENTRY.encode("utf-16"), "save the file as UTF-8"),
    "UTF-16 with no mark": (ENTRY.encode("utf-16-le"), "save the file as UTF-8"),
    "cp1252": ("\n# café".encode("cp1252"), "line 2 is not UTF-8"),
    "no-break space": ("a =\N{NO-BREAK SPACE}1".encode(), r'correct "a =\u00a01"'),
    "Markdown fence": (b"```toml\r\na = 1\r\n```", 'correct "```toml"'),
    "deep array": (b"a = " + b"[" * 100_000, "nested too deeply"),
    "deep table": (b"a = " + b"{a=" * 100_000, "nested too deeply"),
    "deep key": (b"a." * 400_000 + b"a = 1", "nested too deeply"),
    "deep header": (b"[" + b'"a" . ' * 100_000 + b"a]", "nested too deeply"),
    "endless number": (b"a = " + b"1" * 100_000, "not valid TOML"),
}


@pytest.mark.parametrize(("data", "cause"), UNREADABLE.values(), ids=UNREADABLE)
def test_a_file_that_is_no_policy_gets_one_clear_line(data, cause):
    (line,) = refusal(data).splitlines()
    assert cause in line


def test_the_size_limit_can_be_raised():
    data = ENTRY.encode() + b"#" * MAX_POLICY_BYTES
    assert load(data, max_bytes=len(data)).dialect == "B"


@pytest.mark.parametrize(
    ("glob", "cause"),
    [
        ("{a,b}" * 40, "braces"),
        ("{a,b,c,d}" * 8, "alternatives"),
        ("{1..999999999}", "alternatives"),
        ("*a" * 40, "stars"),
        ("a" * 2000, "longer than"),
        ("**/a/" * 20, "slashes"),
        ("{a,b", "brace"),
        ("a\\", "backslash"),
    ],
    ids=lambda value: value[:12],
)
def test_a_broken_or_explosive_glob_is_refused(glob, cause):
    assert cause in refusal(daemon_file({glob: 1}))


def test_wildcards_are_bounded_over_the_whole_file():
    assert "fewer" in refusal(daemon_file({f"{n}{'{a,b}' * 8}*": 1 for n in range(50)}))


def test_globs_that_would_backtrack_still_answer():
    policy = loaded(daemon_file({"*a" * 8 + "b": 0, "*?" * 8 + "b": 1, "**/a/" * 16 + "b": 0}))
    assert not policy.rule("a" * 255).guarded
    assert not policy.rule("a/" * 500 + "c").guarded


def test_a_flood_of_problems_is_cut_short():
    lines = refusal(daemon_file({f"f{n}": 9 for n in range(500)})).splitlines()
    assert len(lines) == 101
    assert "400 more" in lines[-1]
