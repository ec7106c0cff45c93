"""Values to JSON-able data. A dataclass's fields are its wire keys, in wire order."""

import json
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any, get_args
from uuid import UUID

from .approval import ApprovalPath
from .failures import IsFrayed, IsSnapped, NotCovered
from .manifest import Manifest
from .pattern import Coherence
from .strands import Strand
from .tension import Other, RequiredStrandMissing, Tension
from .times import Time
from .verdicts import RejectReason, Verdict
from .weave import Weave

# The classes that are variants of an enum on the wire, each with the name that it goes under.
_VARIANTS: dict[type, str] = {
    variant: variant.__name__
    for union in (Strand, Tension, Coherence, Verdict, RejectReason)
    for variant in get_args(union)
} | {
    RequiredStrandMissing: "RequiredStrandMissing",
    NotCovered: "NotCovered",
    IsFrayed: "Frayed",
    IsSnapped: "Snapped",
}


def to_json(value: object) -> Any:
    """Encode a thread, tension, strand, verdict or weave, or any part of one, for `json.dumps`."""
    match value:
        case None | str() | int() | float():
            return value
        case Enum():
            return value.value
        case UUID():
            return str(value)
        case bytes():
            return list(value)
        case tuple():
            return [to_json(item) for item in value]
        case Time():
            return list(value.parts())
        case Other(text):
            return {"Other": text}
        case ApprovalPath(kind) if kind.is_human:
            return {"kind": kind.value}
        case Manifest():
            entries = {surface: list(entry) for surface, entry in sorted(value.entries.items())}
            return {"id": str(value.id), "entries": entries}
        case Weave():
            return {
                "id": to_json(value.id),
                "familiar_id": to_json(value.familiar_id),
                "threads": to_json(value.threads),
                "weave_hash": to_json(value.hash),
                "coven_ref": to_json(value.coven_ref),
                "pattern_descriptor": to_json(value.pattern.describe(value)),
            }
        case _:
            return _dataclass(value)


def to_file(document: object) -> bytes:
    """JSON data, laid out byte for byte as the reference lays out its files."""
    return json.dumps(document, indent=2, ensure_ascii=False).encode()


def _dataclass(value: object) -> Any:
    if not is_dataclass(value):
        raise TypeError(f"{type(value).__name__} has no JSON form")
    body = {field.name: to_json(getattr(value, field.name)) for field in fields(value)}
    name = _VARIANTS.get(type(value))
    if name is None:
        return body
    return {name: body} if body else name
