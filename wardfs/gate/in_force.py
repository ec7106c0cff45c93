"""The policy and the channel that hold at this moment. The gate sets them, and its parts read."""

from dataclasses import dataclass, field

from coven_threads import Channel
from wardfs.policy import Policy


@dataclass(slots=True)
class InForce:
    channel: Channel
    policy: Policy = field(init=False)  # unset until ward.toml itself has been checked
