"""A harness's bookkeeping lands in a reviewed settings file, and nothing else does."""

import json

import pytest

from wardfs.policy import preset

LETTA = ".letta/settings.local.json"
HOOKS = {"hooks": {"Stop": [{"command": "true"}]}}
CONFIG = "model: m\nonboarding:\n  seen: 1\n"


def test_state_lands_and_a_hook_waits(bench):
    assert bench.save(LETTA, json.dumps({"lastAgent": "a"})) == "landed"
    assert bench.save(LETTA, json.dumps({"lastAgent": "b"} | HOOKS)) == "held"
    bench.approve(LETTA)
    assert bench.save(LETTA, json.dumps({"lastAgent": "c"} | HOOKS, indent=2)) == "landed"
    assert bench.save(LETTA, json.dumps({"lastAgent": "d"})) == bench.delete(LETTA) == "held"


@pytest.mark.parametrize(
    "text",
    [
        '{"lastAgent": "a", "unknown": 1}',
        '{"agents": [{"mcpServers": [{"command": "x"}]}]}',
        '{"lastAgent": "a", "hooks": {"Stop": 1}, "hooks": {}}',
        '\ufeff{"lastAgent": "a"}',
        '{"lastAgent": NaN}',
        '{"lastAgent": "a"} // b',
        '["lastAgent"]',
        '{"lastAgent": ' + "[" * 100_000,
        b"\xff",
    ],
    ids=range(9),
)
def test_what_is_not_plainly_state_is_held(bench, text):
    assert bench.save(LETTA, text) == "held"


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        (CONFIG.replace("1", "2"), "landed"),
        (CONFIG.replace("m\n", "n\n"), "held"),
        (CONFIG + "# Only a remark.\n", "held"),
        (CONFIG + "  a: &a [1]\n  b: [*a, *a]\n", "held"),
        (CONFIG + "  a: !!set {b}\n", "held"),
        (CONFIG + "  a: [", "held"),
    ],
)
def test_yaml(make_bench, text, outcome):
    bench = make_bench({"config.yaml": CONFIG}, preset("hermes", "k").decode())
    assert bench.save("config.yaml", text) == outcome


def test_toml(make_bench):
    bench = make_bench({"config.toml": 'model = "m"\n'}, preset("codex-home", "k").decode())
    assert bench.save("config.toml", 'model = "m"\n[notice]\nseen = true\n') == "landed"
    assert bench.save("config.toml", 'model = "m"\nnotify = ["x"]\n') == "held"
