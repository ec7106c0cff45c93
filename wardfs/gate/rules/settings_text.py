"""Reads a settings file in JSON, TOML or YAML, but only one that every parser would read alike."""

import json
import posixpath
import tomllib
from typing import Any

from wardfs.policy.parsing import DEEP_KEY
from wardfs.text import Bytes

_LARGEST = {".json": 4 << 20, ".toml": 128 << 10, ".yaml": 128 << 10, ".yml": 128 << 10}


def table(path: str, data: Bytes) -> dict[Any, Any]:
    """Its top-level table. Raises ValueError or RecursionError if there is none."""
    suffix = posixpath.splitext(path)[1].lower()
    if len(data) > _LARGEST.get(suffix, -1):
        raise ValueError("it is too large, or in no known format")
    # A byte order mark is an error: some harnesses would then drop the whole file, hooks and all.
    text = data.decode()
    if suffix == ".json":
        found = json.loads(text, object_pairs_hook=_distinct, parse_constant=_no_constant)
    else:
        found = _toml(text) if suffix == ".toml" else _yaml(text)
    if not isinstance(found, dict):
        raise ValueError("it is no table")
    return found


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("it has a key twice")
    return found


def _no_constant(name: str) -> None:
    raise ValueError(f"it has {name}")


def _toml(text: str) -> object:
    if DEEP_KEY.search(text):
        raise RecursionError
    return tomllib.loads(text)


def _yaml(text: str) -> object:
    import yaml

    try:
        if any(isinstance(token, yaml.AliasToken | yaml.TagToken) for token in yaml.scan(text)):
            raise ValueError("it has a tag, or an alias, which could multiply without end")
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError("it is not YAML") from error
