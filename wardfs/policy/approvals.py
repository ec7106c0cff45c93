"""From a file's blocks to the approval path of a change to it."""

from coven_threads.approval import LABELS, ApprovalPath, Duration, PathKind, Window, strictest
from coven_threads.regions import DEFAULT_REGIONS
from wardfs.policy.schema import ApprovalTiers, VetoTier

HUMAN_REVIEW = ApprovalPath(PathKind.HUMAN_REVIEW)

# The contract calls a window optional, and its schema gives these. Waiting is the safer reading.
_DEFAULT_HOURS = {PathKind.AUTO: 48, PathKind.FAMILIAR_REVIEW: 24}
_LONGEST_WINDOW = 100 * 365 * 86400  # so that its end is a date


class Approvals:
    def __init__(self, tiers: ApprovalTiers | None) -> None:
        self._of_block: dict[str, ApprovalPath] = {}
        for label, kind in LABELS.items():
            if tier := getattr(tiers, label, None):
                veto = _window(kind, tier) if isinstance(tier, VetoTier) else None
                self._of_block |= dict.fromkeys(tier.blocks, ApprovalPath(kind, veto))

    def path_for(self, path: str, blocks: frozenset[str]) -> ApprovalPath:
        """The strictest of its blocks' paths. No block, or one in no tier, means a human."""
        found = [self._of_block.get(block, HUMAN_REVIEW) for block in blocks]
        for region in DEFAULT_REGIONS:
            if path in region.surfaces:
                if region.region_id in self._of_block:
                    found.append(self._of_block[region.region_id])
                if region.tier == 0:
                    found.append(HUMAN_REVIEW)
        return strictest(*found) if found else HUMAN_REVIEW


def _window(kind: PathKind, tier: VetoTier) -> Window:
    visible = min(tier.min_visible_seconds or 0, _LONGEST_WINDOW)
    seconds = min((tier.human_veto_window_hours or _DEFAULT_HOURS[kind]) * 3600, _LONGEST_WINDOW)
    return Window(Duration(max(seconds, visible)), Duration(visible))
