"""The text that lands when the principal merges or edits a proposal, and what its checks allow.

That text is what was signed, and after it whatever the file has had appended since it was shown.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from blake3 import blake3

from wardfs import diff
from wardfs.errors import StoreBroken
from wardfs.gate.decision import Refuse
from wardfs.gate.proposals import approval_paths
from wardfs.gate.rules.probes import Finding, Trial
from wardfs.messages.requests import Amend
from wardfs.policy import Policy
from wardfs.store.proposals import Proposed
from wardfs.store.store import Store
from wardfs.text import Bytes, argument, visible


@dataclass(frozen=True, slots=True)
class Landing:
    data: bytes
    carried: int  # how many bytes at its end were not signed
    findings: list[Finding]

    def warnings(self) -> list[str]:
        return [
            f"{visible(each.path)} now fails the {each.probe} check: {each.detail}"
            for each in _failed(self.findings)
        ]


def landing(store: Store, policy: Policy, proposed: Proposed, amended: Amend) -> Landing | Refuse:
    """What would land now.

    A probe may fail, as it may for any change of the principal's, where they chose that: in a text
    that they edited, or as it failed for the proposal. It may not fail by a merge or an append.
    """
    path, number = proposed.path, amended.id
    current = store.text_of(path)
    if (data := carried_along(current, amended.data, amended.base, amended.base_size)) is None:
        return Refuse(
            path,
            "it was rewritten or deleted while you were deciding, and that would be undone",
            f"`wardfs log {argument(path)}` and `wardfs diff {argument(path)}` show how. "
            f"Proposal {number} still waits.",
        )
    found = findings(store, policy, path, data)
    if failed := _failed(found):
        is_edited = amended.how != "merged"
        if is_edited:
            chosen = found if data == amended.data else findings(store, policy, path, amended.data)
        else:
            chosen = _as_proposed(store, policy, proposed)
        if fault := _unforeseen(failed, chosen, exactly=not is_edited):
            return _refusal(number, fault, is_edited=is_edited)
    return Landing(data, len(data) - len(amended.data), found)


def findings(store: Store, policy: Policy, path: str, data: bytes) -> list[Finding]:
    """What the probes and the invariants say of this text, in place of the file's."""
    return approval_paths.findings(store, policy, [Trial(path, store.text_of(path), data)])


def carried_along(current: Bytes | None, data: bytes, base: str, size: int | None) -> bytes | None:
    """`data`, with what has been appended to the text whose hash and size are given.

    None if the file has changed in another way.
    """
    if current is None:
        return None if base else data
    earlier = bytes(current[:size])
    if blake3(earlier).hexdigest() != base:
        return None
    return diff.with_appended(data, earlier, bytes(current[len(earlier) :]))


def _failed(found: Sequence[Finding]) -> list[Finding]:
    """The probes that failed. A broken invariant stops any approval, and is told apart."""
    return [each for each in found if each.status == "failed" and each.probe != "identity"]


def _as_proposed(store: Store, policy: Policy, proposed: Proposed) -> list[Finding]:
    try:
        before = store.history.text(proposed.path, proposed.base_version)
        trial = Trial(proposed.path, before, store.proposals.read(proposed))
    except StoreBroken:
        return []
    return approval_paths.findings(store, policy, [trial])


def _unforeseen(failed: list[Finding], chosen: list[Finding], *, exactly: bool) -> Finding | None:
    def gist(finding: Finding) -> Finding:
        return finding if exactly else replace(finding, detail="")

    known = set(map(gist, chosen))
    return next((each for each in failed if gist(each) not in known), None)


def _refusal(number: int, fault: Finding, *, is_edited: bool) -> Refuse:
    fails = f"fails the {fault.probe} check: {fault.detail}"
    if is_edited:
        cause = f"with what was appended meanwhile, your text {fails}"
        return Refuse(fault.path, cause, f"`wardfs diff {argument(fault.path)}` shows the append.")
    advice = (
        f"Join the two by hand with `wardfs approve {number} --merge --edit`, "
        f"or run `wardfs reject {number}`."
    )
    return Refuse(fault.path, f"the merged text {fails}", advice)
