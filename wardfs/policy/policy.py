"""A loaded policy: from a path to its rule."""

from dataclasses import replace
from functools import lru_cache

from wardfs.policy.index import Index
from wardfs.policy.rules import Limits, Rule, Tier
from wardfs.policy.schema import DialectB, Document
from wardfs.policy.scratch import belongs_to_git, scratch_name

_CACHED_PATHS = 8192
_ADMITTED = "MEMORY.md"


class Policy:
    """Made by `load`, and never changed. Paths are relative, normalised and `/`-separated."""

    def __init__(self, document: Document, index: Index, warnings: tuple[str, ...]) -> None:
        self.document = document
        self.warnings = warnings
        settings = document.wardfs
        self.limits = Limits(
            surface_bytes=settings.max_surface_bytes,
            staged_bytes=settings.max_staged_bytes,
            proposals=settings.max_proposals,
            weave_bytes=settings.max_weave_bytes,
            policy_bytes=settings.max_policy_bytes,
        )
        if isinstance(document, DialectB):
            self.dialect = "B"
            tier = document.default_tier
            self._default = Rule(Tier(tier), why=f"default_tier = {tier}")
        else:
            self.dialect = "A"
            self._default = Rule(Tier.LOGGED, why="no rule lists it, so it is logged")
        self._index = index
        self._cached_rule = lru_cache(_CACHED_PATHS)(self._find_rule)
        self._cached_leads = lru_cache(_CACHED_PATHS)(self._find_leads)

    def rule(self, path: str) -> Rule:
        """The rule for a file of this name, whether or not one exists."""
        return self._cached_rule(path)

    def leads_to_surface(self, folder: str) -> bool:
        """Whether a guarded name could lie below the folder. Errs only towards True."""
        return not folder or self._cached_leads(folder)

    def _find_rule(self, path: str) -> Rule:
        names = path.split("/")
        matches = self._index.matches(names)
        if scratch := scratch_name(names[-1]):
            matches = [match for match in matches if match.names_file]
        if belongs_to_git(names):
            scratch = "part of a .git folder"
            matches = [match for match in matches if match.names_git]
        if matches:
            return _combine(path, [match.entry.rule for match in matches])
        return Rule(Tier.FREE, scratch=True, why=scratch) if scratch else self._default

    def _find_leads(self, folder: str) -> bool:
        names = folder.split("/")
        if self._index.guards_below(names):
            return True
        # No entry guards anything down there, so only the default tier can.
        if belongs_to_git(names[:1]):
            return False
        return self._default.guarded and not self._index.matches_all_below(names)


def _combine(path: str, rules: list[Rule]) -> Rule:
    """The strictest reading of every rule that matches, whatever their order in the file."""
    rules.sort(key=lambda rule: (rule.tier, rule.admission, rule.keep is None, -(rule.keep or 0)))
    writers = [rule.writers for rule in rules if rule.writers is not None]
    return replace(
        rules[0],
        writers=frozenset.intersection(*writers) if writers else None,
        block=next((rule.block for rule in rules if rule.block), None),
        admission=rules[0].admission and path == _ADMITTED,
    )
