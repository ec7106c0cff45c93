"""Which parts of a familiar's behaviour a change touches, and the hash that pins that finding."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from blake3 import blake3

from .wire import array, octets, record, text

_REPLAY_DOMAIN = "coven-threads:surface-region-replay:v1"
_DIFF_DOMAIN = "coven-threads:materialized-diff-commitment:v1"
_EVIDENCE_DOMAIN = b"coven-threads:proposal-evidence:v2"


@dataclass(frozen=True, slots=True)
class SurfaceDiff:
    """None stands for a file that does not exist. Equal sides raise ValueError."""

    surface: str
    before: bytes | None
    after: bytes | None

    def __post_init__(self) -> None:
        if self.before == self.after:
            raise ValueError(f"{self.surface!r} is the same before and after")


@dataclass(frozen=True, slots=True)
class Evidence:
    region_id: str
    affected_surfaces: tuple[str, ...]
    min_path_tier: int
    replay_bytes: bytes
    rationale: str


@dataclass(frozen=True, slots=True)
class Region:
    region_id: str
    surfaces: tuple[str, ...]
    tier: int
    label: str
    description: str


DEFAULT_REGIONS = (
    Region(
        "execution_prompt",
        ("SOUL.md", "AGENTS.md"),
        0,
        "Execution Prompt",
        "who the familiar is and how it acts",
    ),
    Region("tool_defaults", ("TOOLS.md",), 1, "Tool Defaults", "which tools it uses, and how"),
    Region(
        "heartbeat_behavior", ("HEARTBEAT.md",), 1, "Heartbeat Behavior", "what it does unprompted"
    ),
)


def _by_surface(diffs: Iterable[SurfaceDiff]) -> dict[str, SurfaceDiff]:
    """Raises ValueError if a surface is named twice."""
    found: dict[str, SurfaceDiff] = {}
    for diff in diffs:
        if diff.surface in found:
            raise ValueError(f"{diff.surface!r} is changed twice in one diff")
        found[diff.surface] = diff
    return found


_diff = record(
    SurfaceDiff, {"surface": text, "before": octets, "after": octets}, nullable={"before", "after"}
)
diffs_from_json = record(
    lambda diffs: tuple(_by_surface(diffs).values()), {"surfaces": array(_diff)}
)


def region_evidence(diffs: Iterable[SurfaceDiff]) -> tuple[Evidence, ...]:
    """One item for each default region that has a changed surface."""
    changed = _by_surface(diffs)
    return tuple(
        Evidence(
            region.region_id,
            touched,
            region.tier,
            _commitment(_REPLAY_DOMAIN, {surface: changed[surface] for surface in touched}),
            f"it changes {region.description}",
        )
        for region in DEFAULT_REGIONS
        if (touched := tuple(surface for surface in region.surfaces if surface in changed))
    )


def tier_floor(evidence: Iterable[Evidence]) -> int:
    return min((item.min_path_tier for item in evidence), default=255)


def replay_hash(diffs: Iterable[SurfaceDiff], evidence: Iterable[Evidence]) -> bytes:
    """Commits to the bytes on both sides and to the evidence, but not to their order."""
    commitment = _sized(_commitment(_DIFF_DOMAIN, _by_surface(diffs)))
    items = [_sized(item) for item in sorted(map(_evidence_bytes, evidence))]
    return blake3(_EVIDENCE_DOMAIN + commitment + _counted(items)).digest()


def _commitment(domain: str, changed: dict[str, SurfaceDiff]) -> bytes:
    entries = [
        _sized(surface) + _content(changed[surface].before) + _content(changed[surface].after)
        for surface in sorted(changed)
    ]
    return _sized(domain) + _counted(entries)


def _content(content: bytes | None) -> bytes:
    return b"\0" if content is None else b"\1" + _length(content) + blake3(content).digest()


def _evidence_bytes(item: Evidence) -> bytes:
    surfaces = _counted([_sized(surface) for surface in sorted(item.affected_surfaces)])
    tier = bytes([item.min_path_tier])
    return _sized(item.region_id) + tier + surfaces + _sized(item.replay_bytes)


def _length(items: Sequence[object]) -> bytes:
    """Little-endian, where the weave hash's lengths are big-endian."""
    return len(items).to_bytes(8, "little")


def _sized(field: str | bytes) -> bytes:
    data = field.encode() if isinstance(field, str) else field
    return _length(data) + data


def _counted(parts: list[bytes]) -> bytes:
    return _length(parts) + b"".join(parts)
