"""`pattern-lint`: a change brings no forbidden text, and leaves all that is required.

Forbidden text that is there already does not count, or one approved line would hold every later
append.
"""

import codecs
from collections import Counter
from collections.abc import Iterator

from wardfs.diff import shared_ends
from wardfs.gate.rules.probes.trial import Finding, Trial
from wardfs.policy.problems import quote
from wardfs.policy.rules import Pattern, Probe
from wardfs.text import Bytes

_REACH = 4096  # bytes: a match no longer than this is always found
_STEP = 40_000_000  # a pattern's size times the bytes of one search: under half a second at worst


def check(probe: Probe, trial: Trial) -> Finding:
    def failed(detail: str) -> Finding:
        return Finding(probe.id, trial.path, "failed", detail)

    before, after = _around_change(trial.before or b"", trial.after or b"")
    for pattern in probe.forbidden:
        found = Counter(_matches(pattern, after, trial))
        if found and found - Counter(_matches(pattern, before, trial)):
            return failed(f"it adds text that {quote(pattern.text)} forbids")
    whole = _plain(trial.after or b"") if probe.required else b""
    for pattern in probe.required:
        if pattern.compiled and next(_matches(pattern, whole, trial), None) is None:
            return failed(f"it lacks text that {quote(pattern.text)} requires")
    every = probe.forbidden + probe.required
    if bad := [pattern.text for pattern in every if not pattern.compiled]:
        return Finding(probe.id, trial.path, "unscored", f"{quote(bad[0])} is no usable pattern")
    detail = "no forbidden text added" + (", no required text missing" if probe.required else "")
    return Finding(probe.id, trial.path, "passed", detail, could_fail=bool(every))


def _around_change(before: Bytes, after: Bytes) -> tuple[bytes, bytes]:
    head, tail = (max(0, shared - _REACH) for shared in shared_ends(before, after))
    return _plain(before[head : len(before) - tail]), _plain(after[head : len(after) - tail])


def _plain(data: Bytes) -> bytes:
    return bytes(data).removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")


def _matches(pattern: Pattern, text: bytes, trial: Trial) -> Iterator[bytes]:
    """Search in overlapping stretches, since one search cannot be interrupted."""
    if pattern.compiled is None:
        return
    stride = _STEP // pattern.compiled.programsize
    for start in range(0, len(text) + 1, stride):
        trial.check_time()
        for match in pattern.compiled.finditer(text, start, start + stride + _REACH):
            if match.start() >= start + stride:
                break
            yield match[0]
            trial.check_time()
