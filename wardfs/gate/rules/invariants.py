"""Tests the policy's identity invariants against what the files would say after a change."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache

from coven_threads.declarations import invariant_of
from coven_threads.identity import Fact, Invariant
from wardfs.diff import shared_ends
from wardfs.gate.rules import identity_facts
from wardfs.gate.rules.probes import Finding, Trial
from wardfs.policy import POLICY_FILE, Policy
from wardfs.policy.problems import quote
from wardfs.policy.schema import DialectA
from wardfs.text import Bytes, visible

_MOST_READ = 256 << 10  # of one file, or of one change
SOURCES = (*identity_facts.IDENTITY_FILES, POLICY_FILE)
Reader = Callable[[str], Bytes | None]
Said = Mapping[str, Iterable[identity_facts.Claim]]  # by file


def findings(read: Reader, policy: Policy, trials: Sequence[Trial] = ()) -> list[Finding]:
    """Test each invariant. One about a fact that no file gives is unscored."""
    if not isinstance(policy.document, DialectA):
        return []
    said: dict[str, list[identity_facts.Claim]] = {}
    for path in identity_facts.IDENTITY_FILES:
        said[path] = list(identity_facts.described(_text(read(path) or b"")))
    for trial in trials:
        if trial.path in identity_facts.IDENTITY_FILES:
            said[trial.path] = list(identity_facts.described(_text(trial.after or b"")))
        else:
            said[trial.path] = _added(trial)
    # The contract keeps the person's name in the manifest, often in lower case.
    person = policy.document.meta.person
    for claims in said.values():
        claims[:] = [c for c in claims if c[0] is not Fact.PERSON or c[1].lower() != person.lower()]
    said[POLICY_FILE] = [(Fact.PERSON, person)]
    return [_test(line, said) for line in policy.invariants] + [
        Finding("identity", trial.path, "unscored", "the file is too long to read it all")
        for trial in trials
        if len(trial.after or b"") > _MOST_READ
    ]


def broken_by(invariants: Sequence[str], trial: Trial) -> Finding | None:
    """Does this change itself say something against an invariant?"""
    if claims := _added(trial):
        tested = (_test(line, {trial.path: claims}) for line in invariants)
        return next((each for each in tested if each.status == "failed"), None)
    return None


def warnings(read: Reader, policy: Policy) -> list[str]:
    outcome = {
        "failed": "No proposal can be approved until that file or ward.toml is put right.",
        "unscored": "No proposal is applied without you until that is put right.",
    }
    return [
        f"Identity: {each.detail}. {outcome[each.status]}"
        for each in findings(read, policy)
        if each.status != "passed"
    ]


def _added(trial: Trial) -> list[identity_facts.Claim]:
    """What the changed lines state that they did not before."""
    before, after = trial.before or b"", trial.after or b""
    head, tail = shared_ends(before, after)
    head = before.rfind(b"\n", 0, head) + 1
    rest = before.find(b"\n", len(before) - tail)
    tail = 0 if rest < 0 else len(before) - rest
    new = bytes(after[head : len(after) - tail][:_MOST_READ])
    if trial.path == POLICY_FILE or not identity_facts.may_state(new):
        return []
    old = set(identity_facts.stated(_text(before[head : len(before) - tail])))
    return [claim for claim in identity_facts.stated(_text(new)) if claim not in old]


def _test(line: str, said: Said) -> Finding:
    if (invariant := _parsed(line)) is None:
        return Finding("identity", POLICY_FILE, "unscored", f"{quote(line)} cannot be checked")
    fact = invariant.fact
    values = [(path, value) for path, claims in said.items() for of, value in claims if of is fact]
    if not values:
        detail = f"no file gives the {fact.value} that {quote(line)} is about"
        return Finding("identity", identity_facts.IDENTITY_FILES[-1], "unscored", detail)
    against = [(path, value) for path, value in values if not invariant.admits(value)]
    # A purpose is told in many lines, and need only be found in one.
    if against and (fact is not Fact.PURPOSE or against == values):
        path, value = against[0]
        detail = f"{visible(path)} gives the {fact.value} {quote(value)}, against {quote(line)}"
        return Finding("identity", path, "failed", detail)
    return Finding("identity", values[0][0], "passed", line)


@lru_cache(64)
def _parsed(line: str) -> Invariant | None:
    """Parse an invariant if it can be: the contract allows more, such as `familiar.tag`."""
    try:
        return invariant_of(line.strip())
    except ValueError:
        return None


def _text(data: Bytes) -> str:
    return data[:_MOST_READ].decode("utf-8-sig", "replace")
