"""A familiar under a contract with all four approval paths."""

from tests.policy.samples import probe, surface
from tests.wards import SAMPLE

FILES = {
    **SAMPLE,
    "SOUL.md": "# Soul\n\n## I am Wren\n\nMy purpose is to keep Ida's notes.\n",
    "TOOLS.md": "tools\n",
    "HEARTBEAT.md": "beat\n",
    "formats/date.json": "{}\n",
    "grants.md": "none\n",
    "keys.md": "none\n",
}
TIERS = """
[meta]
version = "1.2.3"
familiar = "wren"
person = "ida"

[protected]
files = ["SOUL.md", "IDENTITY.md", "MEMORY.md", "ward.toml"]
invariants = ["familiar.name == 'Wren'", "familiar.person == 'ida'"]

[editable]
paths = ["AGENTS.md", "TOOLS.md", "HEARTBEAT.md", "skills/*/"]
harness_blocks = [
    "formats", "tool_defaults", "execution_prompt", "heartbeat_behavior", "grants", "secrets",
]

[approval_tiers.auto]
blocks = ["formats", "tool_defaults", "execution_prompt"]
gate = "regression_suite"
human_veto_window_hours = 2

[approval_tiers.familiar_review]
blocks = ["heartbeat_behavior"]
gate = "familiar_coherence_check"

[approval_tiers.human_review]
blocks = ["grants"]
gate = "human_approval"

[approval_tiers.human_required]
blocks = ["secrets"]
gate = "human_approval_with_rationale"
"""
BLOCKS = (
    surface("formats/", 1, block="formats")
    + surface("grants.md", 1, block="grants")
    + surface("keys.md", 1, block="secrets")
)
LINT = probe("*.md", "pattern-lint", forbidden=["curl"])
POLICY = TIERS + BLOCKS + probe("formats/*.json", "parse", format="json") + LINT
