"""What all the models share: how they are read and written, and the small types."""

import secrets
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel

from coven_threads import rfc3339
from wardfs.mesh.canonical import LARGEST_EXACT

SPEC: Literal["0.0-draft"] = "0.0-draft"
Spec = Literal["0.0-draft"]

_EPOCH = datetime(1970, 1, 1)
_FROM_OUTSIDE = "from outside"
_T = TypeVar("_T")


class Model(BaseModel):
    """An object of the protocol. Fields are snake_case in Python and camelCase in JSON."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        extra="forbid",
        strict=True,
        frozen=True,
        defer_build=True,
    )

    @classmethod
    def read(cls, value: Any) -> Self:
        """Make one from parsed JSON, in which an optional field may be absent but not null."""
        return cls.model_validate(value, by_name=False, context=_FROM_OUTSIDE)

    def dump(self) -> dict[str, Any]:
        """Its JSON: just what `read` was given, so that digests agree with the sender's."""
        return self.model_dump(by_alias=True, exclude_defaults=True)

    @model_validator(mode="after")
    def _whole(self, info: ValidationInfo) -> Self:
        if info.context and None in self.__dict__.values():
            for name in self.__pydantic_fields_set__:
                if self.__dict__[name] is None and not type(self).model_fields[name].is_required():
                    raise ValueError(f"{to_camel(name)} may be left out, but cannot be null")
        if flaw := self._flaw():
            raise ValueError(flaw)
        return self

    def _flaw(self) -> str | None:
        """Which of the schema's conditions between fields it breaks, if any."""
        return None


def problem(error: ValueError) -> str:
    """The first thing wrong, with its place, and without the value: that may be anything."""
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors(include_input=False, include_url=False)[0]
    place = ".".join(str(step)[:60] for step in first["loc"][:8])
    return (f"{place}: " if place else "") + first["msg"].removeprefix("Value error, ")


@lru_cache(16)  # an envelope's are read several times on its way in
def milliseconds(time: str) -> int:
    return rfc3339.read(time).ns // 10**6


def stamp(milliseconds: int) -> str:
    return (_EPOCH + timedelta(milliseconds=milliseconds)).isoformat("T", "milliseconds") + "Z"


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(8)}"


def _time(text: str) -> str:
    milliseconds(text)
    return text


def _integer(value: Any) -> Any:
    """Read a whole number. JSON does not tell 1 from 1.0."""
    if isinstance(value, int | float) and not abs(value) <= LARGEST_EXACT:
        raise ValueError("this number is too large for JSON to carry exactly")
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _unique(items: list[Any]) -> list[Any]:
    if len(set(items)) < len(items):
        raise ValueError("an item stands twice")
    return items


def sized(most: int, least: int = 1) -> Any:
    return Field(min_length=least, max_length=most)


def _id(prefix: str, least: int = 6, most: int = 196) -> Any:
    return Field(pattern=f"^{prefix}_[A-Za-z0-9][A-Za-z0-9._:-]{{{least},{most}}}$")


INTEGRAL = BeforeValidator(_integer)
Set = Annotated[list[_T], Field(fail_fast=True), AfterValidator(_unique)]
Some = Annotated[list[_T], Field(min_length=1, fail_fast=True), AfterValidator(_unique)]
Count = Annotated[int, Field(ge=0), INTEGRAL]
Time = Annotated[str, AfterValidator(_time)]  # stays text, since digests cover its spelling
Name = Annotated[str, sized(200)]
Line = Annotated[str, sized(500)]
Paragraph = Annotated[str, sized(2000)]
Detail = Annotated[str, Field(max_length=4000)]
Digest = Annotated[str, Field(pattern="^sha256:[a-f0-9]{64}$")]
AnyEvidence = Annotated[Set[Paragraph], Field(max_length=32)]
Evidence = Annotated[Some[Paragraph], Field(max_length=32)]

AdapterKey = Annotated[str, _id("adp")]
AttestationId = Annotated[str, _id("att")]
AuthenticationId = Annotated[str, _id("authn", 4, 190)]
DecisionId = Annotated[str, _id("decision", 4, 190)]
DispositionId = Annotated[str, _id("dsp")]
EventId = Annotated[str, _id("evt")]
GrantId = Annotated[str, _id("grant", 4, 194)]
IdempotencyKey = Annotated[str, _id("idem", 4, 190)]
IncarnationId = Annotated[str, _id("inc")]
InterruptionId = Annotated[str, _id("int")]
MessageId = Annotated[str, _id("msg")]
ProposalId = Annotated[str, _id("proposal", 4, 188)]
RelationshipId = Annotated[str, _id("rel", 2)]
SubmissionId = Annotated[str, _id("sub")]
SummaryId = Annotated[str, _id("sum")]


class Incarnation(Model):
    """One life of a task."""

    task_id: Name
    incarnation_id: IncarnationId

    def is_same(self, other: "Incarnation") -> bool:
        return (self.task_id, self.incarnation_id) == (other.task_id, other.incarnation_id)


class TaskRef(Incarnation):
    harness: Name | None = None


class ActorRef(Model):
    actor_type: Literal["user", "agent", "service", "policy", "adapter"]
    actor_id: Name | None = None
    task: TaskRef | None = None


class Freshness(Model):
    expected_run_id: Name | None = None
    expected_objective_version: Count | None = None
    expected_checkpoint: Name | None = None

    def _flaw(self) -> str | None:
        if self.expected_run_id is None and self.expected_objective_version is None:
            return "it needs expectedRunId or expectedObjectiveVersion"
        return None
