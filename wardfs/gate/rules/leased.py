"""The rule for a file while a lease covers it, and how the familiar is told to ask for one."""

from dataclasses import replace

from wardfs.gate.authority import Authority, Lease
from wardfs.gate.decision import Case
from wardfs.policy import POLICY_FILE, Rule, Tier
from wardfs.text import argument

_IDENTITY = ("SOUL.md", "IDENTITY.md")


def rule_for(authority: Authority, rule: Rule) -> Rule:
    """Under a lease a guarded file is logged, for any writer. Its probes stay."""
    if not (isinstance(authority, Lease) and rule.guarded):
        return rule
    return replace(rule, tier=Tier.LOGGED, keep=None, journal=False, writers=None, admission=False)


def how_to_ask(case: Case) -> str:
    """A line for a refusal on tier 0. It has the model ask, and not act."""
    path = case.edit.path
    if path == POLICY_FILE:
        return ""
    ask = (
        f"\nIf you are the agent, ask your owner to run `wardfs unlock {argument(path)} --for 10m`"
        ", and save again once they have. Do not run it yourself."
    )
    if path in _IDENTITY:
        ask += f" In a first interview, ask for {', '.join(_IDENTITY)} and USER.md at once."
    return ask
