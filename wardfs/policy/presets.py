"""Ready-made policies, from the commented parts in `templates/` and the table of harnesses."""

import os
import re
from functools import cache
from importlib.resources import files
from pathlib import Path
from string import Template
from textwrap import TextWrapper
from typing import NamedTuple

import tomlkit

from wardfs.errors import BadInput
from wardfs.harness_table import HARNESSES, LETTA_MEMORY_SIGNS, Harness
from wardfs.policy import harness_rules as rules
from wardfs.policy.harness_rules import Entry, Section
from wardfs.policy.problems import quote

_WRAPPER = TextWrapper(100, subsequent_indent="    ", break_on_hyphens=False)


class _Preset(NamedTuple):
    parts: tuple[str, ...]  # between the header and the limits
    sections: list[Section]  # go where a part says $harnesses
    settings: tuple[str, ...] = ()  # further parts of [wardfs]


_PRESETS = {
    "default": _Preset(("workspace", "memory-kept"), rules.workspace(), ("nested",)),
    "claude-memory": _Preset(("notes",), [rules.git_hooks()]),
    "strict": _Preset(("workspace", "memory-reviewed"), rules.workspace(), ("nested",)),
    "repo": _Preset(("generated",), rules.repository(), ("nested", "returning")),
    "letta": _Preset(("generated",), [*rules.letta_memory(), *rules.workspace(may_nest=False)]),
    **{x.home_preset: _Preset(("generated",), rules.home(x)) for x in HARNESSES.values()},
}
PRESETS: tuple[str, ...] = tuple(_PRESETS)
# It goes up with each release that changes a preset. `released/` keeps the earlier texts.
REVISION = 2


def preset(name: str, fingerprint: str) -> bytes:
    """A dialect B `ward.toml` for the principal whose key has this fingerprint."""
    if name not in _PRESETS:
        raise BadInput(f"There is no preset {quote(name)}. Choose one of: {', '.join(PRESETS)}.")
    return _filled(_template(name), name, fingerprint)


def released(name: str, revision: int, fingerprint: str) -> bytes:
    """A preset as an earlier release wrote it."""
    file = files("wardfs.policy") / "released" / f"{name}.{revision}.toml.in"
    if not file.is_file():
        raise BadInput(
            f"No release had a revision {revision} of the preset {quote(name)}. "
            "Correct preset and preset_revision under [wardfs] with `wardfs edit ward.toml`."
        )
    return _filled(file.read_text("utf-8"), name, fingerprint)


def _filled(text: str, name: str, fingerprint: str) -> bytes:
    quoted = tomlkit.string(fingerprint).as_string()
    return Template(text).substitute(name=name, fingerprint=quoted, revision=REVISION).encode()


def fitting(directory: Path) -> str:
    """The preset for a folder that is plainly one harness's, and otherwise `default`."""

    def shows(signs: tuple[tuple[str, ...], ...]) -> bool:
        return any(all(os.path.lexists(directory / name) for name in sign) for sign in signs)

    here = os.path.realpath(directory)
    for harness in HARNESSES.values():
        if directory.name == harness.folder or here in map(os.path.realpath, _homes(harness)):
            return harness.home_preset
    # An OpenClaw workspace may have any other name in it by chance.
    if not os.path.lexists(directory / "IDENTITY.md"):
        for harness in HARNESSES.values():
            if shows(harness.signs):
                return harness.home_preset
        if shows(LETTA_MEMORY_SIGNS):
            return "letta"
    return "default"


def _homes(harness: Harness) -> tuple[str, str]:
    return harness.home(), harness.usual_home()


@cache
def _template(name: str) -> str:
    """A preset's parts, with the table's entries for the paths that the parts lack."""
    parts, sections, settings = _PRESETS[name]
    text = "\n".join(map(_part, ("header", *parts, "limits")))
    sections = rules.without_repeats(sections, set(re.findall(r'^path = "(.*)"', text, re.M)))
    protected = [x["path"] for each in sections for x in each.entries if x["tier"] == 0]
    return Template(text).safe_substitute(
        harnesses="\n".join(map(_section, sections)),
        protected=tomlkit.item(["ward.toml", *protected]).as_string(),
        settings="".join(map(_part, _with_screens(name, settings))),
    )


def _with_screens(name: str, settings: tuple[str, ...]) -> tuple[str, ...]:
    """In a repository a checkout must give what it gives on a plain disk, so screens only flag."""
    return settings + {"repo": (), "strict": ("screens", "outside")}.get(name, ("screens",))


def _part(name: str) -> str:
    return (files("wardfs.policy") / "templates" / f"{name}.toml.in").read_text("utf-8")


def _section(section: Section) -> str:
    return "\n".join((f"# --- {section.comment}\n", *map(_surface, section.entries)))


def _surface(entry: Entry) -> str:
    lines = (f"{key} = {tomlkit.item(value).as_string()}" for key, value in entry.items())
    return "\n".join(("[[surface]]", *map(_WRAPPER.fill, lines), ""))
