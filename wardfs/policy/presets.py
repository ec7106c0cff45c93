"""Ready-made policies, put together from the commented parts in `templates/`."""

from importlib.resources import files
from string import Template

import tomlkit

from wardfs.errors import BadInput
from wardfs.policy.problems import quote

_PARTS = {
    "default": ("header", "workspace", "memory-kept", "limits"),
    "claude-memory": ("header", "notes", "limits"),
    "strict": ("header", "workspace", "memory-reviewed", "limits"),
}
PRESETS: tuple[str, ...] = tuple(_PARTS)
# It goes up with each release that changes a preset. `released/` keeps the earlier texts.
REVISION = 2


def preset(name: str, fingerprint: str) -> bytes:
    """A dialect B `ward.toml` for the principal whose key has this fingerprint."""
    if name not in _PARTS:
        raise BadInput(f"There is no preset {quote(name)}. Choose one of: {', '.join(PRESETS)}.")
    folder = files("wardfs.policy") / "templates"
    text = "\n".join((folder / f"{part}.toml.in").read_text("utf-8") for part in _PARTS[name])
    return _filled(text, name, fingerprint)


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
