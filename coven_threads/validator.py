"""The gate. The writer's own thread is asked first, and the pattern only if that thread holds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, assert_never

from .channels import Channel
from .failures import IsFrayed, IsSnapped, NotCovered
from .pattern import Broken, Coherent, Degraded
from .verdicts import (
    ChannelNotCovered,
    DegradeToProposal,
    Permit,
    Reject,
    SurfaceDegraded,
    ThreadSnapped,
    UnknownSurface,
    ValidatorPanic,
    Verdict,
    WeaveBroken,
    WriterNotBound,
)
from .weave import Weave

if TYPE_CHECKING:
    from .identity import IdentityContext


@dataclass(frozen=True, slots=True)
class Request:
    surface: str
    writer: str
    channel: Channel
    identity_context: "IdentityContext | None" = None


def validate(weave: Weave, request: Request) -> Verdict:
    """Decide a request. It fails closed: an exception on the way becomes a rejection."""
    try:
        return _decide(weave, request)
    except Exception as error:
        return Reject(ValidatorPanic(str(error) or type(error).__name__))


def _decide(weave: Weave, request: Request) -> Verdict:
    surface = request.surface
    if not weave.has(surface):
        return Reject(UnknownSurface(surface))
    thread = weave.thread(surface, request.writer)
    if thread is None:
        return Reject(WriterNotBound(surface, request.writer))

    match failure := thread.failure(request.channel):
        case IsSnapped(_, snap):
            return Reject(ThreadSnapped(thread.id, snap))
        case NotCovered(channel):
            return Reject(ChannelNotCovered(thread.id, channel))
        case IsFrayed():
            return DegradeToProposal(thread.id, failure)
        case None:
            pass
        case _:
            assert_never(failure)

    match coherence := weave.pattern.coherence(weave, request.identity_context, surface):
        case Broken(reason):
            return Reject(WeaveBroken(reason))
        case Degraded(surfaces, reason) if surface in surfaces:
            return Reject(SurfaceDegraded(surface, reason))
        case Coherent() | Degraded():
            return Permit(thread.id)
        case _:
            assert_never(coherence)
