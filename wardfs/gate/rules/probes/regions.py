"""`protected-region`: marked text keeps its bytes and its line."""

from wardfs.gate.rules.probes.trial import Finding, TooCostly, Trial
from wardfs.text import Bytes, counted

_OPEN, _CLOSE = b"<!-- ward:protected -->", b"<!-- /ward:protected -->"
_MOST = 1000


def check(trial: Trial) -> Finding:
    before, after = _regions(trial.before or b""), _regions(trial.after or b"")
    if before == after:
        detail = f"{counted(len(before), 'region')} unchanged"
        return Finding("protected-region", trial.path, "passed", detail, could_fail=bool(before))
    if lost := [line for line, text in before if (line, text) not in after]:
        detail = f"the protected region at line {lost[0]:,} would be changed or moved"
    else:
        detail = "it would add a protected region"
    return Finding("protected-region", trial.path, "failed", detail)


def _regions(data: Bytes) -> list[tuple[int, Bytes]]:
    """Find the marked regions. One that is never closed runs to the end of the file."""
    if data.count(_OPEN) > _MOST:
        raise TooCostly(f"it has over {_MOST:,} protected regions")
    found, line, counted_to, end = [], 1, 0, 0
    while (start := data.find(_OPEN, end)) >= 0:
        line, counted_to = line + data.count(b"\n", counted_to, start), start
        close = data.find(_CLOSE, start)
        end = len(data) if close < 0 else close + len(_CLOSE)
        found.append((line, data[start:end]))
    return found
