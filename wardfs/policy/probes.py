"""The `[[probe]]` entries, with their patterns compiled. The gate runs them.

Patterns are RE2's, like the coven daemon's but for details: no backtracking, so the worst that a
search can cost is the pattern's size times the text's.
"""

from typing import Any

from wardfs.policy import schema
from wardfs.policy.problems import Report, key_name, quote
from wardfs.policy.rules import Pattern, Probe

_LARGEST_PATTERN = 5000  # in RE2's instructions: a letter is about one
_ALL_PATTERNS = 200_000


class Compiler:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._spent = 0

    def probe(self, index: int, declared: schema.Probe) -> Probe:
        def patterns(key: str, texts: list[str]) -> tuple[Pattern, ...]:
            name = key_name("probe", index, key)
            return tuple(Pattern(text, self._compiled(name, text)) for text in texts)

        return Probe(
            declared.id,
            declared.format,
            patterns("forbidden", declared.forbidden),
            patterns("required", declared.required),
        )

    def _compiled(self, key: str, text: str) -> Any:
        import re2

        if self._spent > _ALL_PATTERNS:
            return None
        options = re2.Options()
        options.log_errors, options.never_capture, options.max_mem = False, True, 2 << 20
        try:
            compiled = re2.compile(text.encode(), options)
            cause = "it is too complex" if compiled.programsize > _LARGEST_PATTERN else None
        except re2.error as error:
            cause = quote(error.args[0].decode(errors="replace"))
        self._spent += _LARGEST_PATTERN if cause else compiled.programsize
        if self._spent > _ALL_PATTERNS:
            self._report.error(key, "there are too many patterns by here; use fewer, simpler ones")
        if cause:
            self._report.warn(key, f"{quote(text)} checks nothing ({cause}); write it for RE2")
            return None
        return compiled
