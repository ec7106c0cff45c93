"""Turns objects into bytes that a later release can read.

A dataclass is stored by the names of its fields, so it may gain a field that has a default, and
lose any. Moving or renaming a class that is stored here needs a new `journal.FORMAT`.
"""

import dataclasses
import io
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple


class StandIn(NamedTuple):
    """How the objects of a class that is not stored itself are referred to, and found again."""

    name: str
    refer: Callable[[Any], object]
    find: Callable[[Any], object]


def _blank(kind: type) -> object:
    made: object = object.__new__(kind)
    for field in dataclasses.fields(kind):
        if field.default_factory is not dataclasses.MISSING:
            object.__setattr__(made, field.name, field.default_factory())
        elif field.default is not dataclasses.MISSING:
            object.__setattr__(made, field.name, field.default)
    return made


def _fill(made: object, values: dict[str, object]) -> None:
    for name, value in values.items():
        with suppress(AttributeError):  # a field that this release no longer has
            object.__setattr__(made, name, value)


def _stand_in(name: str, reference: object) -> object:
    """Only a name in the bytes: `Codec.loads` puts its own function in this one's place."""
    raise NotImplementedError


class Codec:
    def __init__(self) -> None:
        self.stand_ins: dict[type, StandIn] = {}

    def dumps(self, value: object) -> bytes:
        _Writer(out := io.BytesIO(), self.stand_ins).dump(value)
        return out.getvalue()

    def loads(self, data: bytes) -> Any:
        return _Reader(io.BytesIO(data), self.stand_ins).load()


class _Writer(pickle.Pickler):
    def __init__(self, file: io.BytesIO, stand_ins: dict[type, StandIn]) -> None:
        super().__init__(file, 5)
        self._stand_ins = stand_ins

    def reducer_override(self, value: Any) -> Any:
        if stand_in := self._stand_ins.get(kind := type(value)):
            return _stand_in, (stand_in.name, stand_in.refer(value))
        if not dataclasses.is_dataclass(kind):
            return NotImplemented
        names = getattr(value, "__dict__", None) or [f.name for f in dataclasses.fields(kind)]
        return _blank, (kind,), {name: getattr(value, name) for name in names}, None, None, _fill


class _Reader(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, stand_ins: dict[type, StandIn]) -> None:
        super().__init__(file)
        self._finders = {each.name: each.find for each in stand_ins.values()}

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _stand_in.__name__):
            return lambda name, reference: self._finders[name](reference)
        return super().find_class(module, name)
