"""`parse`: the text is well formed."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable

from wardfs.gate.rules.probes.trial import Finding, TooCostly
from wardfs.policy.parsing import DEEP_KEY
from wardfs.text import Bytes, size

_BY_SUFFIX = {".json": "json", ".toml": "toml", ".md": "markdown-front-matter"}
_FENCE = re.compile(r"^---[ \t]*\r?$", re.MULTILINE)


def check(declared: str | None, path: str, data: Bytes) -> Finding:
    name = declared or _BY_SUFFIX.get(posixpath.splitext(path)[1].lower())
    if name is None:
        return Finding("parse", path, "unscored", "the probe names no format")
    try:
        _PARSERS[name](data.decode("utf-8-sig"))
    except RecursionError:
        raise TooCostly("it is nested too deeply to parse") from None
    except ValueError as error:
        return Finding("parse", path, "failed", f"it is not valid {name}: {error}"[:200])
    return Finding("parse", path, "passed", f"valid {name}")


def _within(text: str, most: int) -> str:
    if len(text) > most:
        raise TooCostly(f"it is too large to parse: the limit is {size(most)}")
    return text


def _json(text: str) -> None:
    def no_constant(name: str) -> None:
        raise ValueError(f"it has {name}")

    json.loads(_within(text, 4 << 20), parse_int=str, parse_constant=no_constant)


def _toml(text: str) -> None:
    if DEEP_KEY.search(_within(text, 128 << 10)):
        raise RecursionError
    tomllib.loads(text)


def _front_matter(text: str) -> None:
    import yaml

    opening = _FENCE.match(text)
    if not (closing := opening and _FENCE.search(text, opening.end())):
        raise ValueError("it does not start with a block between two lines of ---")
    try:  # Composing builds no values, so aliases cannot multiply.
        top = yaml.compose(_within(text[: closing.start()], 16 << 10), yaml.SafeLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"bad YAML at line {mark.line + 1}" if mark else "bad YAML") from None
    if top and top.value and not isinstance(top, yaml.MappingNode):
        raise ValueError("it is not a list of `key: value` lines")


_PARSERS: dict[str, Callable[[str], None]] = {
    "json": _json,
    "toml": _toml,
    "markdown-front-matter": _front_matter,
}
