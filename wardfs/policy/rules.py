"""What a policy answers with: tiers, rules, probes and limits."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

MIB = 1024 * 1024
POLICY_FILE = "ward.toml"
MAX_POLICY_BYTES = MIB
JOURNAL_KEEP = 0.75  # for a journal to which no rule gives a `keep`


class Tier(IntEnum):
    """What becomes of a change by the familiar. The lower, the stricter."""

    PROTECTED = 0
    REVIEWED = 1
    LOGGED = 2
    FREE = 3


@dataclass(frozen=True, slots=True)
class Pattern:
    text: str
    compiled: Any  # None if it cannot be used


@dataclass(frozen=True, slots=True)
class Probe:
    id: str
    format: str | None = None
    forbidden: tuple[Pattern, ...] = ()
    required: tuple[Pattern, ...] = ()


class Cap(NamedTuple):
    """How much of a file its harness loads."""

    harness: str
    most: int
    unit: str  # lines, characters or bytes


@dataclass(frozen=True, slots=True)
class Rule:
    """All that the policy says about one path."""

    tier: Tier
    keep: float | None = None
    """The share of the text that an edit must leave. Only ever set on tier 2."""
    keep_only: tuple[str, ...] | None = None
    """The endings of the names that an entry's `keep` is for. None is all names."""
    journal: bool = False
    """The new lines of a lossy save are appended. Such a rule always has `keep`."""
    rotate: bool = False
    """`keep` measures the day's erosion by size, so that new text makes up for old."""
    state_keys: tuple[str, ...] = ()
    """The keys of a reviewed settings file whose changes land."""
    screen: bool | None = None
    """Damage that a screen finds is held. In an entry, None leaves it to `[wardfs]`."""
    after_outside: bool | None = None
    """What a session adds after it has read an outside source is held. None is as for `screen`."""
    cap: Cap | None = None
    writers: frozenset[str] | None = None
    """Who may write. None is anyone, and the empty set is no one."""
    blocks: frozenset[str] = frozenset()
    probes: tuple[Probe, ...] = ()
    admission: bool = False
    """An addition is held rather than refused. Only for dialect A's MEMORY.md."""
    scratch: bool = False
    why: str = ""

    @property
    def guarded(self) -> bool:
        return self.tier < Tier.FREE


@dataclass(frozen=True, slots=True)
class Limits:
    """The `[wardfs]` table."""

    surface_bytes: int = 64 * MIB
    staged_bytes: int = 512 * MIB
    proposals: int = 1000
    policy_bytes: int = MAX_POLICY_BYTES
    """The limit for the next ward.toml: a file's size is checked before it is read."""
    weave_bytes: int = 256 * MIB
