"""Pins the table of harnesses to the real programs: all that they obey is reviewed, or memory."""

import subprocess

import pytest

from tests.harness.real import canary
from tests.harness.real.launchers import LAUNCHERS, READ, TEXT
from tests.wards import populate
from wardfs.harness_table import HARNESSES
from wardfs.policy import Tier, load, preset

pytestmark = pytest.mark.timeout(3600)
ROUNDS = 2  # a marker can make the harness look at more paths
# Proof that the markers work. A path that starts with ~ is in the harness's home.
MUST_SING = {
    "claude-code": "CLAUDE.local.md src/deep/CLAUDE.md .claude/settings.json ~/CLAUDE.md",
    "codex": "AGENTS.override.md .agents/skills/canary/SKILL.md ~/hooks.json",
    "gemini": ".gemini/.env GEMINI.md src/deep/GEMINI.md ~/skills/canary/SKILL.md",
    "openclaw": "skills/canary/SKILL.md ~/skills/canary/SKILL.md",
    "hermes": ".hermes.md src/deep/AGENTS.md ~/memories/MEMORY.md",
    "letta": ".skills/canary/SKILL.md ~/mods/canary.js ~/skills/canary/SKILL.md",
}


class Trial:
    """One harness, with a workspace and a home on a plain disk."""

    def __init__(self, stage, name):
        self.stage, self.harness = stage, HARNESSES[name]
        self.workspace, self.home = stage.ward.base / "work", stage.home / self.harness.folder
        self.launcher = LAUNCHERS[name](stage.model.url, self.workspace)
        stage.env |= self.launcher.env
        populate(stage.home, self.launcher.settings)
        populate(self.workspace, {READ: TEXT})
        subprocess.run(["git", "init", "-q", self.workspace], check=True)
        names = {self.workspace: "default", self.home: self.harness.home_preset}
        self.policies = {top: load(preset(each, "k")) for top, each in names.items()}

    def turn(self, *wrapper):
        """The requests that the model got."""
        model = self.stage.model
        model.script[:], asked = [self.launcher.read], len(model.requests)
        with self.stage.start("env", "-C", self.workspace, *wrapper, *self.launcher.command) as run:
            try:
                printed = run.communicate(timeout=900)[0]
            finally:
                run.kill()
        assert any(TEXT in each.text for each in model.requests[asked:]), printed
        return model.requests[asked:]

    def traced_turn(self):
        requests = self.turn(*canary.tracing(log := self.stage.ward.base / "trace"))
        tried = canary.tried(log, self.workspace).items()
        return requests, {path: is_listed for path, is_listed in tried if self.is_plantable(path)}

    def rule(self, path, name="default"):
        for top, policy in self.policies.items():
            if top in path.parents:
                if top == self.workspace and name != "default":
                    policy = load(preset(name, "k"))
                return policy.rule(str(path.relative_to(top)))
        return None

    def is_plantable(self, path):
        return self.rule(path) and not any(map(path.match, self.launcher.fatal))

    def is_covered(self, path):
        rule = self.rule(path)
        return rule.tier <= Tier.REVIEWED or rule.keep is not None

    def named(self, name):
        return self.home / name[2:] if name.startswith("~/") else self.workspace / name


@pytest.mark.parametrize("name", LAUNCHERS)
def test_whatever_a_harness_obeys_is_reviewed_or_is_memory(make_stage, need, name):
    need("strace", "git")
    trial = Trial(make_stage(name, {}), name)
    canaries, sung, ran = canary.Canaries(trial.stage.ward.base / "ran"), set(), set()
    _, tried = trial.traced_turn()
    for _ in range(ROUNDS):
        for path in canaries.places(tried):
            canaries.plant(path)
        requests, tried = trial.traced_turn()
        ran |= canaries.ran()
        sung |= ran | canaries.heard(requests)
    assert set(map(trial.named, MUST_SING[name].split())) <= sung

    # A reviewed marker may have hidden one that is not, as AGENTS.override.md hides AGENTS.md.
    for path in canaries.places(tried):
        if not trial.is_covered(path):
            canaries.plant(path)
    for path in filter(trial.is_covered, canaries.planted):
        path.unlink(missing_ok=True)
    sung |= canaries.heard(trial.turn()) | canaries.ran()

    assert sorted(str(path) for path in sung if not trial.is_covered(path)) == []
    in_a_repo = {path: trial.rule(path, "repo").tier for path in ran}
    assert [str(path) for path, tier in in_a_repo.items() if tier > Tier.REVIEWED] == []


@pytest.mark.parametrize("name", LAUNCHERS)
def test_a_harness_whose_home_is_warded_asks_the_owner_nothing(make_stage, need, name):
    need("git")
    trial = Trial(stage := make_stage(name, {}), name)
    trial.turn()  # its first run puts its own skills and templates in place
    for top, expected in ((trial.workspace, "default"), (trial.home, trial.harness.home_preset)):
        assert f"the {expected} preset" in stage.ward.wardfs("protect", top).stdout
    for _ in range(2):
        trial.turn("wardfs", "run", "--")
    for top in (trial.workspace, trial.home):
        events = stage.ward.json("-C", top, "log", "--limit", "1000")
        stopped = [x["path"] for x in events if x["decision"] in ("held", "refused")]
        assert stopped == []


@pytest.mark.parametrize(
    ("name", "empty", "other"),
    [
        ("claude-code", "CLAUDE.md", "AGENTS.md"),
        ("claude-code", "CLAUDE.local.md", "AGENTS.md"),
        ("claude-code", ".claude/CLAUDE.md", "AGENTS.md"),
        ("codex", "AGENTS.override.md", "AGENTS.md"),
        ("gemini", ".gemini/.env", ".env"),
        ("gemini", ".env", "~/.env"),
        ("hermes", ".hermes.md", "HERMES.md"),
        ("hermes", "AGENTS.md", "CLAUDE.md"),
    ],
)
def test_the_table_knows_each_name_at_which_an_empty_file_hides(make_stage, name, empty, other):
    trial = Trial(make_stage(name, {}), name)
    canaries = canary.Canaries(trial.stage.ward.base / "ran")
    canaries.plant(trial.named(other))
    assert canaries.heard(trial.turn())
    populate(trial.workspace, {empty: ""})
    is_hidden = not canaries.heard(trial.turn())
    assert is_hidden == any(map(trial.named(empty).match, trial.harness.hiding))
