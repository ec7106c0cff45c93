"""The shape of both dialects of `ward.toml`. Rules that span keys are in `consistency`."""

import re
from collections import Counter
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from wardfs.policy import writers
from wardfs.policy.problems import quote
from wardfs.policy.rules import Limits


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is blank; fill it in")
    return text


def _suffix(text: str) -> str:
    if not re.fullmatch(r"(\.[\w+-]+)+", text):
        raise ValueError(f'{quote(text)} is not the ending of a name; write it like ".md"')
    return text.lower()


def _name(text: str) -> str:
    if re.search(r"[/*?\[{]", text):
        raise ValueError(f'{quote(text)} is not a plain name; write it like "node_modules"')
    return text


def _distinct(names: list[str]) -> list[str]:
    if repeated := [quote(name) for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"lists {', '.join(repeated)} more than once; remove the duplicate")
    return names


def _named_users(uids: dict[str, int]) -> dict[str, int]:
    for name in uids:
        if why := writers.fault(name):
            raise ValueError(f"{quote(name)} {why}; choose another")
    if shared := [uid for uid, count in Counter(uids.values()).items() if count > 1]:
        raise ValueError(f"gives uid {shared[0]} more than one name; keep one")
    return uids


Uids = Annotated[dict[str, Annotated[int, Field(ge=0, lt=2**32)]], AfterValidator(_named_users)]
Text = Annotated[str, AfterValidator(_not_blank)]
Suffix = Annotated[str, AfterValidator(_suffix)]
Name = Annotated[Text, AfterValidator(_name)]
Date = Annotated[str, Field(pattern=r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$")]
Positive = Annotated[int, Field(ge=1, lt=2**63)]
TierNumber = Annotated[int, Field(ge=0, le=3)]
Blocks = Annotated[list[Text], Field(min_length=1), AfterValidator(_distinct)]


class Open(BaseModel):
    """A table in which other programs may have keys of their own."""

    model_config = ConfigDict(strict=True, frozen=True, extra="ignore", defer_build=True)


class Closed(Open):
    model_config = ConfigDict(extra="forbid")


class Surface(Open):
    path: Text
    tier: TierNumber
    keep: Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)] | None = None
    keep_only: list[Suffix] | None = None
    journal: bool = False
    screen: bool | None = None
    after_outside: Literal["hold", "land"] | None = None
    rotate: bool = False
    nested: bool = False
    skip: list[Text] = []
    state_keys: list[Text] = []
    writers: list[Text] | None = None
    block: Text | None = None


class Settings(Open):
    max_surface_bytes: Positive = Limits().surface_bytes
    max_staged_bytes: Positive = Limits().staged_bytes
    max_proposals: Positive = Limits().proposals
    max_weave_bytes: Positive = Limits().weave_bytes
    # The floor leaves room for the ward.toml that would raise the limit again.
    max_policy_bytes: Annotated[int, Field(ge=1024, lt=2**63)] = Limits().policy_bytes
    writer_uids: Uids = {}
    harness_may_sign: bool = True
    screen: bool = False
    after_outside: Literal["hold", "land"] = "land"
    tidy_proposals: bool = False
    allow_moved_lines: bool = False
    allow_same_bytes: bool = False
    allow_placeholders: bool = False
    allow_approved_texts: bool = False
    dependency_folders: list[Name] = []
    retention_days: Annotated[int, Field(ge=1, le=36_500)] | None = None
    preset: Text | None = None
    preset_revision: Positive | None = None


class ApprovalTier(Closed):
    blocks: Blocks
    cave_board_card: bool = True


class VetoTier(ApprovalTier):
    human_veto_window_hours: Positive | None = None
    min_visible_seconds: Annotated[int, Field(ge=0)] | None = None


class Auto(VetoTier):
    gate: Literal["regression_suite"]


class FamiliarReview(VetoTier):
    gate: Literal["familiar_coherence_check"]


class HumanReview(ApprovalTier):
    gate: Literal["human_approval"]


class HumanRequired(ApprovalTier):
    gate: Literal["human_approval_with_rationale"]
    audit_log: bool = True


class ApprovalTiers(Closed):
    auto: Auto | None = None
    familiar_review: FamiliarReview | None = None
    human_review: HumanReview | None = None
    human_required: HumanRequired | None = None


class ContractTiers(ApprovalTiers):
    auto: Auto
    human_review: HumanReview


class Meta(Open):
    version: Annotated[str, Field(pattern=r"^[0-9]+\.[0-9]+\.[0-9]+$")]
    familiar: Text
    person: Text
    created: Date | None = None
    last_modified: Date | None = None
    author: str | None = None


class Protected(Closed):
    files: Annotated[list[Text], Field(min_length=1)]
    invariants: Annotated[list[Annotated[str, Field(min_length=5)]], Field(min_length=1)]


class Editable(Closed):
    paths: Annotated[list[Text], Field(min_length=1)]
    patterns: list[str] = []
    # The contract requires it, but files in use lack it, so its absence is only a warning.
    harness_blocks: Blocks | None = None


class Audit(Closed):
    log_path: str | None = None
    retention_days: Positive = 365
    log_all_proposals: bool = True
    log_rejections: bool = True
    log_approvals: bool = True


class Probe(Closed):
    surface: Text
    id: Literal["parse", "pattern-lint", "size-delta", "protected-region"]
    format: Literal["toml", "json", "markdown-front-matter"] | None = None
    forbidden: list[str] = []
    required: list[str] = []


class HybridEditable(Open):
    harness_blocks: Blocks | None = None


class Document(Open):
    """What wardfs reads in either dialect."""

    surface: list[Surface] = []
    probe: list[Probe] = []
    wardfs: Settings = Field(default_factory=Settings)


class DialectA(Document):
    """The Familiar Contract's file."""

    meta: Meta
    protected: Protected
    editable: Editable
    approval_tiers: ContractTiers
    audit: Audit | None = None


class DialectB(Document):
    """The coven daemon's file. With its last two tables it is the hybrid."""

    principal_key_fingerprint: Text
    protected_surface: list[str] = []
    default_tier: TierNumber = 2
    editable: HybridEditable | None = None
    approval_tiers: ApprovalTiers | None = None
