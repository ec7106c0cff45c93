"""A change that a frayed thread turned into a proposal, as the reference keeps it on disk."""

from base64 import b64decode, b64encode
from dataclasses import dataclass
from enum import Enum
from typing import Self
from uuid import UUID

from .channels import Channel
from .decode import failure_from_json
from .failures import Failure
from .times import Time
from .wire import Malformed, array, member, record, text, time, uuid


class Encoding(Enum):
    UTF8 = "utf8"
    BASE64 = "base64"


@dataclass(frozen=True, slots=True)
class Contents:
    """The whole of the new file."""

    encoding: Encoding
    data: str

    @classmethod
    def of(cls, content: bytes) -> Self:
        try:
            return cls(Encoding.UTF8, content.decode())
        except UnicodeDecodeError:
            return cls(Encoding.BASE64, b64encode(content).decode())

    def decode(self) -> bytes:
        if self.encoding is Encoding.UTF8:
            return self.data.encode()
        data = self.data.replace("\n", "").encode()
        try:
            content = b64decode(data, validate=True)
        except ValueError as error:
            raise Malformed(f"expected base64: {error}") from None
        if b64encode(content) != data:
            raise Malformed("the base64 has spare bits or padding")
        return content


@dataclass(frozen=True, slots=True)
class StagedEdit:
    surface: str
    contents: Contents


@dataclass(frozen=True, slots=True)
class StagedProposal:
    id: UUID
    familiar_id: UUID
    writer: str
    channel: Channel
    thread_id: UUID
    fray: Failure
    edits: tuple[StagedEdit, ...]
    staged_at: Time

    @property
    def file_name(self) -> str:
        return f"{self.familiar_id}-{self.id}.json"


contents_from_json = record(Contents, {"encoding": member(Encoding), "data": text})
proposal_from_json = record(
    StagedProposal,
    {
        "id": uuid,
        "familiar_id": uuid,
        "writer": text,
        "channel": member(Channel),
        "thread_id": uuid,
        "fray": failure_from_json,
        "edits": array(record(StagedEdit, {"surface": text, "contents": contents_from_json})),
        "staged_at": time,
    },
)
