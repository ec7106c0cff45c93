"""What the hub, the links and the owners ask each other, as JSON. Later releases may add fields."""

from typing import Annotated, Any, Literal

from pydantic import Field

from wardfs.fleet.files import Stored
from wardfs.fleet.membership import Name, Role
from wardfs.messages import Envelope, Message
from wardfs.messages.excerpts import Excerpt, Hash
from wardfs.messages.health import Summary
from wardfs.messages.requests import Number

LARGEST = 8 << 20  # of one NATS message
MOST_WARDS = 5000  # of one host

WardId = Annotated[str, Field(pattern="^[0-9A-Za-z-]{1,64}$")]  # it goes into subjects


# The holder of a ticket asks the hub.


class Join(Message):
    """The answer is the member's JWT."""

    op: Literal["join"] = "join"
    key: Annotated[str, Field(pattern="^U[A-Z2-7]{55}$")]


# A host asks the hub.


class Reported(Message):
    summary: Summary
    head: Number | None = None  # None if its daemon does not answer
    hash: Hash = ""


class Report(Message):
    """How all of a host's wards are. It is the heartbeat too. The answer is a `Wanted`."""

    op: Literal["report"] = "report"
    wards: Annotated[dict[WardId, Reported], Field(max_length=MOST_WARDS)]
    sends_texts: bool


class Offer(Message):
    """Events that the hub has asked for. The answer is a `Wanted`."""

    op: Literal["offer"] = "offer"
    excerpts: dict[WardId, Excerpt]


class Wanted(Message):
    after: dict[WardId, Number]  # the hub has all events of the wards that are not named
    beat: Annotated[float, Field(ge=0.05, le=60)]  # the most seconds until the next report


# An owner asks the hub.


class Invite(Message):
    """The answer is the ticket's text."""

    op: Literal["invite"] = "invite"
    name: Name
    role: Role
    seconds: Annotated[int, Field(ge=1, le=30 * 86400)]


class Remove(Message):
    op: Literal["remove"] = "remove"
    name: Name


class Survey(Message):
    """The answer is a list of `Standing`."""

    op: Literal["survey"] = "survey"


class Standing(Message):
    """One ward as the hub knows it, or a host that has none."""

    host: Name
    ward: WardId | None
    summary: Summary  # with the hub's own causes among the ward's
    last_seen: str | None
    sends_texts: bool
    queued: list[int] = []  # the proposals whose decisions wait for the host

    @property
    def name(self) -> str:
        """Unique in the fleet, and fit for a URL or a file's name."""
        return f"{self.host}~{self.ward or ''}"

    @property
    def label(self) -> str:
        return f"{self.host}:{self.summary.directory}" if self.ward else self.host


class Accept(Message):
    """Clear the witness's findings about a ward, and forget it if it has left its host."""

    op: Literal["accept"] = "accept"
    host: Name
    ward: WardId


class Batch(Stored):
    """Some events of one ward, as JetStream keeps them."""

    host: str
    ward: str
    directory: str
    received: int  # nanoseconds since the epoch
    earlier: int  # the place in the stream of this ward's batch before, or 0
    excerpt: Excerpt
    finding: str | None = None  # what the witness found wrong


class ReadLog(Message):
    """A page of batches, newest first."""

    op: Literal["log"] = "log"
    wards: list[tuple[Name, WardId]] | None  # None for all, those of removed hosts too
    after: Number = 0  # a place in the stream
    cursor: list[Number] | None = None  # from the page before


class LogPage(Message):
    batches: list[Batch]
    newest: int
    cursor: list[int]  # empty at the end


class Decision(Stored):
    """A signed request for a ward. Only `envelope` is signed: the rest is for the hub's books."""

    op: Literal["decide"] = "decide"
    id: Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
    host: Name
    ward: WardId
    directory: str
    envelope: Envelope
    expires: Annotated[int, Field(ge=0, lt=1 << 33)]  # seconds since the epoch
    about: Annotated[str, Field(max_length=200)]
    proposals: list[int] = []


class Delivery(Message):
    """The hub's answer to a decision, unless that is the ward's refusal."""

    answer: Any = None
    waits: str | None = None  # why the ward has not had it yet


# An owner or the hub asks a host. The hub passes on each `Decision` as it is.


class Ask(Message):
    """An unsigned query, which the link puts to a ward."""

    op: Literal["ask"] = "ask"
    ward: WardId
    query: dict[str, object]
