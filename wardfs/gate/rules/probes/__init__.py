"""Runs a file's probes on a change. They run on the mount's own thread, so each is bounded."""

from collections.abc import Iterable

from wardfs.gate.rules.probes import formats, patterns, regions
from wardfs.gate.rules.probes.trial import Finding, TooCostly, Trial
from wardfs.policy.rules import Probe

__all__ = ["Finding", "Trial", "run"]


def run(probes: Iterable[Probe], trial: Trial) -> list[Finding]:
    found = []
    for probe in probes:
        try:
            trial.check_time()
            found.append(_one(probe, trial))
        except TooCostly as cause:
            found.append(Finding(probe.id, trial.path, "failed", str(cause)))
    return found


def _one(probe: Probe, trial: Trial) -> Finding:
    if probe.id == "size-delta":
        return _size_delta(trial)
    if probe.id == "protected-region":
        return regions.check(trial)
    if trial.after is None:
        return Finding(probe.id, trial.path, "unscored", "no text would be left to check")
    if probe.id == "parse":
        return formats.check(probe.format, trial.path, trial.after)
    return patterns.check(probe, trial)


def _size_delta(trial: Trial) -> Finding:
    """Report how much the file gains. It takes no threshold, so it only informs."""
    before, after = trial.before or b"", trial.after or b""
    lines = after.count(b"\n") - before.count(b"\n")
    detail = f"bytes {len(after) - len(before):+,}, lines {lines:+,}"
    return Finding("size-delta", trial.path, "passed", detail, could_fail=False)
