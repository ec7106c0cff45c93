"""ThreadMesh's canonical JSON, which is what JavaScript prints for an object with sorted keys.

It is not RFC 8785: JavaScript puts keys that are array indices first, in numeric order.
"""

import hashlib
import json
import math
import re
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any

LARGEST_EXACT = 2**53 - 1  # of JavaScript's integers

_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")
_PLAIN = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def text(value: Any) -> str:
    """A value's canonical JSON. Raises ValueError for what JSON cannot hold."""
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, dict):
        pairs = [f"{encode_basestring(k)}:{text(value[k])}" for k in sorted(value, key=_rank)]
        return f"{{{','.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{','.join(map(text, value))}]"
    if isinstance(value, bool):
        return "true" if value else "false"
    return "null" if value is None else _number(value)


def plain_text(value: Any) -> str:
    """The same, quickly, where every key is one of the protocol's and every number a count."""
    return _PLAIN.encode(value)


def digest(value: Any) -> str:
    return digest_of_text(text(value))


def digest_of_text(canonical: str) -> str:
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"


def _rank(key: str) -> tuple[int, bytes]:
    is_index = key.isdigit() and _INDEX.fullmatch(key) and int(key) < 2**32 - 1
    return int(key) if is_index else 2**32, key.encode("utf-16-be")


def _number(value: float) -> str:
    if abs(value) <= LARGEST_EXACT and value == int(value):
        return str(int(value))
    if not math.isfinite(float(Decimal(value))):
        raise ValueError("a number is out of range")
    shortest = Decimal(repr(float(value))).normalize()
    return format(shortest, "f" if -7 < shortest.adjusted() < 21 else "e")
