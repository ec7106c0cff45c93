"""`ward.toml` and the presets, as one `Policy` that maps a path to its rule."""

from wardfs.policy.loader import load
from wardfs.policy.policy import Policy
from wardfs.policy.presets import PRESETS, preset
from wardfs.policy.problems import PolicyError
from wardfs.policy.rules import MAX_POLICY_BYTES, POLICY_FILE, Limits, Rule, Tier

__all__ = [
    "MAX_POLICY_BYTES",
    "POLICY_FILE",
    "PRESETS",
    "Limits",
    "Policy",
    "PolicyError",
    "Rule",
    "Tier",
    "load",
    "preset",
]
