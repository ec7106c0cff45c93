"""JSON data to the larger records: a weave, a pattern, and a request with its identity context."""

from dataclasses import dataclass
from uuid import UUID

from .channels import Channel
from .decode import thread_from_json
from .identity import Fact, FactValue, IdentityContext, IdentityFacts
from .pattern import Descriptor, Pattern, StrandRequirement
from .strands import StrandKind
from .structural import AllSurfacesHold
from .thread import Thread
from .validator import Request
from .weave import Weave
from .wire import array, member, octets, octets32, record, text, uuid


class HashMismatch(ValueError):
    """A weave record's threads are not the ones that its hash was made from."""


@dataclass(frozen=True, slots=True)
class WeaveRecord:
    """A weave as it was written down: in the file's order, and not yet checked."""

    id: UUID
    familiar_id: UUID
    threads: tuple[Thread, ...]
    weave_hash: bytes
    coven_ref: UUID | None
    descriptor: Descriptor

    def load(self, pattern: Pattern) -> Weave:
        """The descriptor is not trusted to supply the pattern.

        Raises `DuplicateThread` or `HashMismatch`, checked in that order.
        """
        weave = Weave(self.id, self.familiar_id, self.threads, pattern, self.coven_ref)
        if weave.hash != self.weave_hash:
            raise HashMismatch("its threads do not match its weave hash")
        return weave


_channels = array(member(Channel))
_requirement = record(
    StrandRequirement, {"kind": member(StrandKind), "required_on_channels": _channels}
)
_descriptor = record(
    Descriptor,
    {
        "name": text,
        "protected_surfaces": array(text),
        "channels_required": _channels,
        "strand_requirements": array(_requirement),
    },
)
pattern_from_json = record(
    AllSurfacesHold, {"name": text, "surfaces": array(text), "channels": _channels}
)
weave_record = record(
    WeaveRecord,
    {
        "id": uuid,
        "familiar_id": uuid,
        "threads": array(thread_from_json),
        "weave_hash": octets,
        "coven_ref": uuid,
        "pattern_descriptor": _descriptor,
    },
    nullable={"coven_ref"},
)

_fact_value = record(FactValue, {"fact": member(Fact), "value": text})
facts_from_json = record(
    IdentityFacts, {"candidate_commitment": octets32, "values": array(_fact_value)}, closed=True
)
_context = record(IdentityContext, {"candidate_commitment": octets32, "facts": facts_from_json})
request_from_json = record(
    Request,
    {"surface": text, "writer": text, "channel": member(Channel), "identity_context": _context},
    nullable={"identity_context"},
)


def weave_from_json(obj: object, pattern: Pattern) -> Weave:
    return weave_record(obj).load(pattern)
