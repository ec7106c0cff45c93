"""Strict readers for the shapes that the JSON encoding is built from."""

import re
from collections.abc import Callable
from enum import Enum
from typing import Any, TypeAlias, TypeVar
from uuid import UUID

from .times import Time

T = TypeVar("T")
E = TypeVar("E", bound=Enum)
Reader: TypeAlias = Callable[[object], T]

# uuid.UUID alone would take hyphens anywhere, underscores and non-ASCII digits.
_HYPHENATED = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_UUID = re.compile(f"(?:urn:uuid:)?{_HYPHENATED}|[{{]{_HYPHENATED}[}}]|[0-9a-fA-F]{{32}}")


class Malformed(ValueError):
    """The data does not have the shape that the format gives it."""


def text(obj: object) -> str:
    if not isinstance(obj, str):
        raise Malformed("expected a string")
    try:
        obj.encode()
    except UnicodeEncodeError:
        raise Malformed("the string has a lone surrogate") from None
    return obj


def octets(obj: object) -> bytes:
    # `type` and not `isinstance`, here and below, because a bool is an int.
    if not isinstance(obj, list) or not all(type(n) is int and 0 <= n <= 255 for n in obj):
        raise Malformed("expected an array of integers from 0 to 255")
    return bytes(obj)


def uuid(obj: object) -> UUID:
    if not isinstance(obj, str) or not _UUID.fullmatch(obj):
        raise Malformed("expected a UUID")
    return UUID(obj)


def time(obj: object) -> Time:
    if not isinstance(obj, list) or len(obj) != 9 or not all(type(n) is int for n in obj):
        raise Malformed("expected a time as nine integers")
    try:
        return Time.from_parts(obj)
    except ValueError as error:
        raise Malformed(str(error)) from None


def array(read: Reader[T]) -> Reader[tuple[T, ...]]:
    def reader(obj: object) -> tuple[T, ...]:
        if not isinstance(obj, list):
            raise Malformed("expected an array")
        return tuple(_within(index, read, item) for index, item in enumerate(obj))

    return reader


def record(
    build: Callable[..., T],
    fields: dict[str, Reader[Any]],
    *,
    nullable: str | None = None,
    closed: bool = False,
) -> Reader[T]:
    """Read an object, or an array of its values in order, and pass the values to `build`.

    The `nullable` key may be null or absent. Unknown keys are dropped unless `closed`.
    """

    def reader(obj: object) -> T:
        if isinstance(obj, list) and len(obj) == len(fields):
            obj = dict(zip(fields, obj, strict=True))
        if not isinstance(obj, dict):
            raise Malformed(f"expected an object with {', '.join(fields)}")
        if closed and obj.keys() - fields.keys():
            raise Malformed(f"expected no keys but {', '.join(fields)}")
        values: list[Any] = []
        for key, read in fields.items():
            if key == nullable and obj.get(key) is None:
                values.append(None)
            elif key in obj:
                values.append(_within(key, read, obj[key]))
            else:
                raise Malformed(f"{key} is missing")
        try:
            return build(*values)
        except ValueError as error:
            raise Malformed(str(error)) from None

    return reader


def variants(plain: dict[str, T], with_data: dict[str, Reader[T]]) -> Reader[T]:
    """Read an enum: a bare name, or an object whose only key is the name."""

    def reader(obj: object) -> T:
        if isinstance(obj, str) and obj in plain:
            return plain[obj]
        if isinstance(obj, dict) and len(obj) == 1:
            [(name, data)] = obj.items()
            if name in plain and data is None:
                return plain[name]
            if name in with_data:
                return _within(name, with_data[name], data)
        raise Malformed(f"expected one of {', '.join([*plain, *with_data])}")

    return reader


def member(enum: type[E]) -> Reader[E]:
    return variants({item.value: item for item in enum}, {})


def _within(step: str | int, read: Reader[T], obj: object) -> T:
    """Read a part, and put its place in front of any complaint."""
    try:
        return read(obj)
    except Malformed as error:
        raise Malformed(f"{step}: {error}") from None
