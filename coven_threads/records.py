"""JSON data to the two larger records: a weave, and a request with its identity context."""

from .channels import Channel
from .decode import thread_from_json
from .identity import Fact, FactValue, IdentityContext, IdentityFacts
from .pattern import Descriptor, Pattern, StrandRequirement
from .strands import StrandKind
from .validator import Request
from .weave import Weave
from .wire import Malformed, array, member, octets, record, text, uuid


class HashMismatch(ValueError):
    """A weave record's threads are not the ones that its hash was made from."""


def _commitment(obj: object) -> bytes:
    value = octets(obj)
    if len(value) != 32:
        raise Malformed(f"expected 32 bytes, not {len(value)}")
    return value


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
_weave_fields = record(
    lambda *values: values,
    {
        "id": uuid,
        "familiar_id": uuid,
        "threads": array(thread_from_json),
        "weave_hash": octets,
        "coven_ref": uuid,
        "pattern_descriptor": _descriptor,
    },
    nullable="coven_ref",
)

_fact_value = record(FactValue, {"fact": member(Fact), "value": text})
facts_from_json = record(
    IdentityFacts, {"candidate_commitment": _commitment, "values": array(_fact_value)}, closed=True
)
_context = record(IdentityContext, {"candidate_commitment": _commitment, "facts": facts_from_json})
request_from_json = record(
    Request,
    {"surface": text, "writer": text, "channel": member(Channel), "identity_context": _context},
    nullable="identity_context",
)


def weave_from_json(obj: object, pattern: Pattern) -> Weave:
    """Load a record under `pattern`. The record's own descriptor is not trusted to supply one.

    Raises `Malformed`, `DuplicateThread` or `HashMismatch`, checked in that order.
    """
    weave_id, familiar_id, threads, recorded, coven_ref, _ = _weave_fields(obj)
    weave = Weave(weave_id, familiar_id, threads, pattern, coven_ref)
    if weave.hash != recorded:
        raise HashMismatch(f"the threads hash to {weave.hash.hex()}, not to {recorded.hex()}")
    return weave
