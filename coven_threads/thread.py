"""One writer's authority over one surface."""

from dataclasses import dataclass, replace
from typing import Self, assert_never
from uuid import UUID

from .channels import FLOOR, Channel
from .failures import Failure, IsFrayed, IsSnapped, NotCovered
from .strands import Strand
from .tension import FrayCause, Frayed, Holds, RequiredStrandMissing, SnapCause, Snapped, Tension
from .times import Time


@dataclass(frozen=True, slots=True)
class Thread:
    """Lets `writer` change `surface` through the channels in `holds_under`."""

    id: UUID
    surface: str
    writer: str
    strands: tuple[Strand, ...]
    holds_under: tuple[Channel, ...]
    created_at: Time
    tension: Tension

    def failure(self, channel: Channel) -> Failure | None:
        """Why the thread does not hold on `channel`, or None if it does."""
        match self.tension:
            case Snapped(snapped_on, snap):
                return IsSnapped(snapped_on, snap)
            # Before the fray, or a frayed thread could propose on a channel it was never given.
            case _ if channel not in self.holds_under:
                return NotCovered(channel)
            case Frayed(strand, frayed_on, fray):
                return IsFrayed(strand, frayed_on, fray)
            case Holds():
                return self._below_floor(channel)
            case _:
                assert_never(self.tension)

    def fray(self, strand: UUID | None, channel: Channel, reason: FrayCause, at: Time) -> Self:
        """A frayed copy. A snapped thread stays as it is, since a fray would soften it."""
        if isinstance(self.tension, Snapped):
            return self
        return replace(self, tension=Frayed(strand, channel, reason, at))

    def snap(self, channel: Channel, reason: SnapCause, at: Time) -> Self:
        """A snapped copy, whatever the tension was."""
        return replace(self, tension=Snapped(channel, reason, at))

    def _below_floor(self, channel: Channel) -> IsFrayed | None:
        carried = [strand.strand_kind for strand in self.strands]
        for kind in FLOOR[channel]:
            if kind not in carried:
                return IsFrayed(None, channel, RequiredStrandMissing(kind))
        return None
