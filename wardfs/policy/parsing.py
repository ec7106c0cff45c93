"""Bytes to TOML tables, and ways to read tables that may not fit the schema."""

import re
import tomllib
from typing import Any

from wardfs.policy.problems import PolicyError, quote
from wardfs.policy.rules import POLICY_FILE

Table = dict[str, Any]

# tomllib takes time and memory quadratic in the number of parts of a dotted key.
# Before Python 3.11.5, a possessive repeat of a group can match wrongly. An atomic group is safe.
_KEY_PART = r"""(?:[\w-]++|"(?>(?:[^"\\\n]|\\.)*)"|'[^'\n]*+')"""
DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:[ \t]*+{_KEY_PART}[ \t]*+\.){{16}}", re.MULTILINE)
_TOO_DEEP = "keys or values are nested too deeply for a policy; check that this is the right file"


def parse(data: bytes, max_bytes: int) -> Table:
    if len(data) > max_bytes:
        raise _refusal(
            f"larger than the limit of {max_bytes:,} bytes; shorten it, "
            "or first raise max_policy_bytes under [wardfs]"
        )
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _refusal(f"line {line} is not UTF-8 text; save the file as UTF-8") from None
    if "\0" in text:
        raise _refusal("holds NUL bytes, so it is not UTF-8 text; save the file as UTF-8")
    if DEEP_KEY.search(text):
        raise _refusal(_TOO_DEEP)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise _refusal(_TOO_DEEP) from None
    except ValueError as error:
        raise _refusal(f"not valid TOML: {error}; correct {_line_at(error, text)}") from None


def _line_at(error: ValueError, text: str) -> str:
    """Quote a line, which shows what an editor hides, such as a no-break space."""
    place = re.search(r"at line (\d+), column \d+\)\Z", str(error))
    return quote(text.split("\n")[int(place[1]) - 1].removesuffix("\r")) if place else "the syntax"


def _refusal(cause: str) -> PolicyError:
    return PolicyError(f"{POLICY_FILE}: {cause}")


# The schema reports values of the wrong type. These readers skip them, so that the other
# checks still run on the rest of the file.


def table(parent: Table, key: str) -> Table:
    value = parent.get(key)
    return value if isinstance(value, dict) else {}


def tables(parent: Table, key: str) -> dict[int, Table]:
    """The tables of an array, by their position in it."""
    return {i: item for i, item in enumerate(_array(parent, key)) if isinstance(item, dict)}


def strings(parent: Table, key: str) -> list[str]:
    return [item for item in _array(parent, key) if isinstance(item, str)]


def _array(parent: Table, key: str) -> list[Any]:
    value = parent.get(key)
    return value if isinstance(value, list) else []
