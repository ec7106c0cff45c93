"""`wardfs policy upgrade` on a mounted ward."""

from tests.cli.terminal import at_terminal
from tests.gate.benches import FIRST_POLICY
from tests.wards import SAMPLE, note

MINE = FIRST_POLICY + "max_proposals = 7\n"


def test_an_upgrade_is_shown_first_takes_effect_and_can_be_undone(make_ward):
    ward = make_ward({**SAMPLE, "ward.toml": MINE, "memory/state.json": note("state")})
    assert ward.shell("rm memory/state.json").returncode
    assert "+journal = true" in ward.wardfs("policy", "upgrade", "--dry-run").stdout
    status, printed = at_terminal(ward, "wardfs", "policy", "upgrade", answers=[("Apply", "n\n")])
    assert (status, ward.read("ward.toml")) == (1, MINE)
    assert "keep from 0.75 to none: memory/state.json" in printed

    assert ward.json("policy", "upgrade")["changed"] == ["ward.toml"]
    assert "max_proposals = 7" in ward.read("ward.toml")
    assert (ward.shell("rm memory/state.json").returncode, ward.proposals()) == (0, [])
    assert "up to date" in ward.wardfs("policy", "upgrade").stdout
    ward.wardfs("undo", "ward.toml")
    assert ward.read("ward.toml") == MINE
