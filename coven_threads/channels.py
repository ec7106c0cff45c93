"""The four routes that a change can take, and the evidence that each demands."""

from collections.abc import Mapping
from enum import Enum

from .strands import StrandKind


class Channel(Enum):
    DELIBERATE = "Deliberate"
    FORCED = "Forced"
    SERIALIZATION = "Serialization"
    MUTATION = "Mutation"


# Order matters: the first kind that a thread lacks is the one reported.
FLOOR: Mapping[Channel, tuple[StrandKind, ...]] = {
    Channel.DELIBERATE: (),
    Channel.FORCED: (StrandKind.CONTENT_HASH, StrandKind.MANIFEST_ENTRY),
    Channel.SERIALIZATION: (StrandKind.SERIALIZATION_MARKER,),
    Channel.MUTATION: (StrandKind.CONTENT_HASH,),
}
