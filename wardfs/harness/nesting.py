"""Rules for a folder inside a ward. Wards cannot be nested, so the outer ward.toml gets them."""

import re
import tomllib
from collections.abc import Callable
from functools import cache
from typing import Any

import bracex
import tomlkit

from wardfs import harness_table as table
from wardfs.errors import BadInput
from wardfs.policy import POLICY_FILE, PolicyError, Tier, load, preset
from wardfs.policy.globs import example, expand
from wardfs.text import visible

_WORKSPACE = ("SOUL.md", "IDENTITY.md", "AGENTS.md", "MEMORY.md", "memory/notes.md")
_NOTES = ("MEMORY.md",)
_SPECIAL = re.compile(r"[][*?{},\\]")


@cache
def vital(name: str) -> dict[str, Tier]:
    """The files by which to tell whether a folder is guarded as this preset would guard it."""
    names: tuple[str, ...] = _WORKSPACE if name == "default" else _NOTES
    for row in table.HARNESSES.values():
        if row.home_preset == name:
            files = row.in_home
            globs = (*files.instructions, *files.runs, *files.memory, *files.capped_memory)
            examples = (example(pattern) for each in globs for pattern in expand(each))
            names = tuple(re.sub("/NAME$", "/MEMORY.md", each) for each in examples)
    policy = load(preset(name, "SHA256:"))
    return {each: policy.rule(each).tier for each in names if policy.rule(each).guarded}


def looser(name: str, inner: str, tier_of: Callable[[str], int]) -> list[str]:
    """The vital files of the folder `inner` that a ward guards less than the preset would."""
    return [each for each, tier in vital(name).items() if tier_of(f"{inner}/{each}") > tier]


def extended(policy: bytes, inner: str, name: str) -> bytes:
    """Add the preset's rules for the folder `inner` to the end of a ward.toml."""
    text = policy.decode("utf-8-sig")
    document, prefix = tomlkit.parse(text), _SPECIAL.sub(r"\\\g<0>", inner)
    known = document.unwrap().get("surface", [])
    surfaces = [
        _below(prefix, each | {"path": path})
        for each in tomllib.loads(preset(name, "SHA256:").decode())["surface"]
        if each["path"] != POLICY_FILE and not (each.get("nested") and each in known)
        # A ward.toml may have only so many wildcards, and braces count as one.
        for path in bracex.expand(each["path"], keep_escapes=True)
    ]
    surfaces = [each for each in surfaces if each not in known]
    if isinstance(listed := document.get("protected_surface"), list):
        listed.extend(each["path"] for each in surfaces if each["tier"] == Tier.PROTECTED)
    heading = f'# --- {visible(inner)}/ is guarded as by the preset "{name}".'
    whole = f"{tomlkit.dumps(document).rstrip()}\n\n{heading}\n\n"
    whole = (whole + tomlkit.dumps({"surface": surfaces})).replace("\r\n", "\n")
    data = (whole.replace("\n", "\r\n") if "\r\n" in text else whole).encode(errors="replace")
    try:
        load(data)
    except PolicyError as error:
        raise BadInput(
            f"the {POLICY_FILE} of the ward round it cannot take its rules "
            f"({str(error).splitlines()[0]}). Move the folder out of that ward."
        ) from error
    return data


def _below(prefix: str, surface: dict[str, Any]) -> dict[str, Any]:
    moved = {key: value for key, value in surface.items() if key != "nested"}
    if "skip" in surface:
        moved["skip"] = [f"{prefix}/{each}" for each in surface["skip"]]
    return moved | {"path": f"{prefix}/{surface['path']}"}
