"""Compile lines such as `familiar.name == Wren` into identity invariants."""

import json
import re
from collections.abc import Iterable

from .identity import WHITE_SPACE, Fact, Invariant, Invariants, Operator
from .wire import text

_OPERATORS = {" == ": Operator.EQUALS, " includes ": Operator.INCLUDES}
_SEPARATOR = re.compile("|".join(_OPERATORS))
_FACTS = {f"familiar.{fact.value}": fact for fact in Fact}


class BadDeclarations(ValueError):
    """`errors` has a message for each bad line or, if the lines are good, one about the set."""

    def __init__(self, errors: list[str]) -> None:
        super().__init__("; ".join(errors))
        self.errors = tuple(errors)


def compile_invariants(lines: Iterable[str]) -> Invariants:
    members, errors = [], []
    for index, line in enumerate(lines):
        try:
            members.append(invariant_of(line.strip(WHITE_SPACE)))
        except ValueError as error:
            errors.append(f"invariant[{index}]: {error}")
    if errors:
        raise BadDeclarations(errors)
    try:
        return Invariants(tuple(members))
    except ValueError as error:
        raise BadDeclarations([str(error)]) from None


def invariant_of(line: str) -> Invariant:
    separator = _SEPARATOR.search(line)
    if separator is None:
        raise ValueError("put == or includes, with a space each side, between a fact and a value")
    name = line[: separator.start()].strip(WHITE_SPACE)
    if name not in _FACTS:
        raise ValueError(f"{name!r} is not one of {', '.join(_FACTS)}")
    value = _unquote(line[separator.end() :].strip(WHITE_SPACE))
    return Invariant(_FACTS[name], _OPERATORS[separator.group()], value)


def _unquote(value: str) -> str:
    if value.startswith('"'):
        try:
            return text(json.loads(value))
        except ValueError as error:
            raise ValueError(f"a value in double quotes must be one JSON string: {error}") from None
    if value.startswith("'"):
        if not value[1:].endswith("'"):
            raise ValueError("the single quote is never closed")
        return value[1:-1]
    return value
