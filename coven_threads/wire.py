"""Strict readers for the shapes that the JSON encoding is built from."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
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

_FEW_BRACKETS = 1 << 20
_BYTES_A_BRACKET = 16  # threads have more, even with no spaces


class Malformed(ValueError):
    """The data does not have the shape that the format gives it."""


class _WithRepeats(dict[str, object]):
    """An object that gave some keys twice. That is a fault only where the key is a known one."""

    repeated: set[str]


def parse(data: bytes) -> object:
    """JSON as the reference reads it: UTF-8 with no byte order mark, and no NaN."""
    if not data.strip():
        raise Malformed("it is empty")
    if data.startswith(b"\xef\xbb\xbf"):
        raise Malformed("it starts with a byte order mark (BOM), which the format forbids")
    if _is_mostly_brackets(data):
        raise Malformed("it has too many arrays and objects for its size")
    try:
        return json.loads(data.decode(), object_pairs_hook=_object, parse_constant=_constant)
    except UnicodeDecodeError as error:
        raise Malformed(f"it is not UTF-8 text at byte {error.start}") from None
    except RecursionError:
        raise Malformed("its JSON is nested too deeply") from None
    except ValueError as error:
        raise Malformed(f"its JSON is damaged or cut short ({error})") from None


def _is_mostly_brackets(data: bytes) -> bool:
    """An empty array takes three bytes in a file, and over twenty times that in memory."""
    most = _FEW_BRACKETS + len(data) // _BYTES_A_BRACKET
    if data.count(b"[") + data.count(b"{") <= most:
        return False
    found, is_quoted = 0, False
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    for start in range(0, len(unescaped), 1 << 20):
        parts = unescaped[start : start + (1 << 20)].split(b'"')
        outside = b"".join(parts[is_quoted::2])
        found += outside.count(b"[") + outside.count(b"{")
        is_quoted ^= len(parts) % 2 == 0
    return found > most


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    obj = dict(pairs)
    if len(obj) < len(pairs):
        obj = _WithRepeats(obj)
        obj.repeated = {key for key, count in Counter(key for key, _ in pairs).items() if count > 1}
    return obj


def _constant(name: str) -> object:
    raise ValueError(f"{name} is not a JSON number")


def text(obj: object) -> str:
    if not isinstance(obj, str):
        raise Malformed("expected a string")
    try:
        obj.encode()
    except UnicodeEncodeError:
        raise Malformed("the string has a lone surrogate") from None
    return obj


def boolean(obj: object) -> bool:
    if not isinstance(obj, bool):
        raise Malformed("expected true or false")
    return obj


def unsigned(bits: int) -> Reader[int]:
    def reader(obj: object) -> int:
        # `type` and not `isinstance`, here and below, because a bool is an int.
        if type(obj) is not int or not 0 <= obj < 1 << bits:
            raise Malformed(f"expected an integer from 0 to {(1 << bits) - 1}")
        return obj

    return reader


def octets(obj: object) -> bytes:
    if not isinstance(obj, list) or not all(type(n) is int and 0 <= n <= 255 for n in obj):
        raise Malformed("expected an array of integers from 0 to 255")
    return bytes(obj)


def octets32(obj: object) -> bytes:
    value = octets(obj)
    if len(value) != 32:
        raise Malformed(f"expected 32 bytes, not {len(value)}")
    return value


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


def optional(read: Reader[T]) -> Reader[T | None]:
    """For a key that may be null, but must be there."""
    return lambda obj: None if obj is None else read(obj)


def array(read: Reader[T]) -> Reader[tuple[T, ...]]:
    def reader(obj: object) -> tuple[T, ...]:
        if not isinstance(obj, list):
            raise Malformed("expected an array")
        return tuple(_within(index, read, item) for index, item in enumerate(obj))

    return reader


def mapping(read: Reader[T]) -> Reader[dict[str, T]]:
    """Read an object whose keys are data. As in the reference, the last of a repeat counts."""

    def reader(obj: object) -> dict[str, T]:
        if not isinstance(obj, dict):
            raise Malformed("expected an object")
        return {text(key): _within(repr(key), read, item) for key, item in obj.items()}

    return reader


def record(
    build: Callable[..., T],
    fields: dict[str, Reader[Any]],
    *,
    nullable: Collection[str] = (),
    defaults: Mapping[str, object] | None = None,
    closed: bool = False,
) -> Reader[T]:
    """Read an object, or an array of its values in order, and pass the values to `build`.

    A `nullable` key may be null or absent, and one in `defaults` may be absent. Unknown keys are
    dropped unless `closed`.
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
            if isinstance(obj, _WithRepeats) and key in obj.repeated:
                raise Malformed(f"{key} is given twice")
            if key in nullable and obj.get(key) is None:
                values.append(None)
            elif key in obj:
                values.append(_within(key, read, obj[key]))
            elif defaults and key in defaults:
                values.append(defaults[key])
            else:
                raise Malformed(f"{key} is missing")
        try:
            return build(*values)
        except ValueError as error:
            raise Malformed(str(error)) from None

    return reader


def variants(plain: Mapping[str, T], with_data: dict[str, Reader[T]]) -> Reader[T]:
    """Read an enum: a bare name, or an object whose only key is the name."""

    def reader(obj: object) -> T:
        if isinstance(obj, str) and obj in plain:
            return plain[obj]
        if isinstance(obj, dict) and len(obj) == 1 and not isinstance(obj, _WithRepeats):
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
