"""What must stay true of a familiar, tested against facts that the caller has extracted."""

from dataclasses import dataclass
from enum import Enum

from .pattern import Broken, Coherent

# Unicode's White_Space. A bare str.strip() would also take U+001C to U+001F.
WHITE_SPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)


class Fact(Enum):
    NAME = "name"
    PERSON = "person"
    PRONOUNS = "pronouns"
    PURPOSE = "purpose"
    COVEN = "coven"


class Operator(Enum):
    EQUALS = "equals"
    INCLUDES = "includes"


@dataclass(frozen=True, slots=True)
class FactValue:
    fact: Fact
    value: str

    def __post_init__(self) -> None:
        if not self.value.strip(WHITE_SPACE):
            raise ValueError(f"familiar.{self.fact.value} is blank")


@dataclass(frozen=True, slots=True)
class IdentityFacts:
    """The facts read from the candidate with this commitment, kept in the order of `Fact`."""

    candidate_commitment: bytes
    values: tuple[FactValue, ...]

    def __post_init__(self) -> None:
        _refuse_repeats([value.fact for value in self.values])
        object.__setattr__(self, "values", tuple(sorted(self.values, key=_rank)))


@dataclass(frozen=True, slots=True)
class IdentityContext:
    """The commitment of the candidate that is being judged, and the facts offered for it."""

    candidate_commitment: bytes
    facts: IdentityFacts


@dataclass(frozen=True, slots=True)
class Invariant:
    fact: Fact
    operator: Operator
    expected: str

    def __post_init__(self) -> None:
        if not self.expected:
            raise ValueError(f"familiar.{self.fact.value} is compared with an empty value")

    def admits(self, value: str) -> bool:
        if self.operator is Operator.INCLUDES:
            return self.expected in value
        return self.expected == value


@dataclass(frozen=True, slots=True)
class Invariants:
    """At most one invariant for each fact, and always one for the name and for the person."""

    members: tuple[Invariant, ...]

    def __post_init__(self) -> None:
        facts = [member.fact for member in self.members]
        _refuse_repeats(facts)
        for fact in (Fact.NAME, Fact.PERSON):
            if fact not in facts:
                raise ValueError(f"familiar.{fact.value} needs an invariant")
        object.__setattr__(self, "members", tuple(sorted(self.members, key=_rank)))

    def evaluate(self, context: IdentityContext | None) -> Coherent | Broken:
        if context is None:
            return Broken("the pattern needs identity facts and was given none")
        if context.facts.candidate_commitment != context.candidate_commitment:
            return Broken("the identity facts were read from a different candidate")
        values = {value.fact: value.value for value in context.facts.values}
        faults = []
        for member in self.members:
            if member.fact not in values:
                faults.append(f"familiar.{member.fact.value} was not supplied")
            elif not member.admits(values[member.fact]):
                faults.append(f"familiar.{member.fact.value} breaks its invariant")
        return Broken("; ".join(faults)) if faults else Coherent()


def _rank(item: FactValue | Invariant) -> int:
    return list(Fact).index(item.fact)


def _refuse_repeats(facts: list[Fact]) -> None:
    for fact in Fact:
        if facts.count(fact) > 1:
            raise ValueError(f"familiar.{fact.value} is given more than once")
