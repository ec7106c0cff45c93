"""What is wrong with a `ward.toml`, gathered so that one run reports all of it."""

import json
from collections.abc import Iterable
from difflib import get_close_matches

from wardfs.errors import BadInput

_MOST_PROBLEMS = 100
_LONGEST_QUOTE = 120


class PolicyError(BadInput):
    """A `ward.toml` that cannot be used. Each problem reads "key: cause and next step"."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


class Report:
    """Gathers a file's problems. Errors always stop a load, and warnings only a strict one."""

    def __init__(self) -> None:
        self._errors: list[str] = []
        self._warnings: list[str] = []

    def error(self, key: str, message: str) -> None:
        self._errors.append(f"{key}: {message}")

    def warn(self, key: str, message: str) -> None:
        self._warnings.append(f"{key}: {message}")

    def close(self, *, strict: bool) -> tuple[str, ...]:
        """Return the warnings, or raise. A warning often explains an error, so both are told."""
        if self._errors or (strict and self._warnings):
            raise PolicyError(*_shortened(self._errors + self._warnings))
        return _shortened(self._warnings)


def _shortened(problems: list[str]) -> tuple[str, ...]:
    shown, rest = problems[:_MOST_PROBLEMS], problems[_MOST_PROBLEMS:]
    if rest:
        shown.append(f"ward.toml: {len(rest)} more problems; fix those above and check again")
    return tuple(shown)


def quote(text: str) -> str:
    """Text from the file, on one line and short enough for a message."""
    if len(text) > _LONGEST_QUOTE:
        text = text[:_LONGEST_QUOTE] + "..."
    return json.dumps(text, ensure_ascii=not text.isprintable())


def key_name(*parts: str | int) -> str:
    """A key as `surface[2].keep`. People count entries from 1."""
    name = ""
    for part in parts:
        if isinstance(part, int):
            name += f"[{part + 1}]"
        else:
            bare = len(part) <= _LONGEST_QUOTE and part.replace("-", "_").isidentifier()
            name += "." + (part if bare else quote(part))
    return name.removeprefix(".")


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known key that `word` is probably a slip for."""
    return next(iter(get_close_matches(word.lower(), list(known), n=1, cutoff=0.7)), None)
