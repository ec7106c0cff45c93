"""Which approval path a proposal takes, and the evidence for it. The channel has no say."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from coven_threads.approval import ApprovalPath, PathKind, strictest
from coven_threads.regions import SurfaceDiff, region_evidence, replay_hash
from wardfs.gate.change import PEER
from wardfs.gate.decision import Flag
from wardfs.gate.proposals import vetoes
from wardfs.gate.rules import invariants, probes, screens
from wardfs.gate.rules.probes import Finding, Trial
from wardfs.policy import Policy, Tier
from wardfs.policy.approvals import HUMAN_REVIEW
from wardfs.store.proposals import Proposal, Proposed
from wardfs.store.store import Store
from wardfs.store.texts.bodies import thread_surface
from wardfs.text import Bytes, after_reading


@dataclass(frozen=True, slots=True)
class Assessment:
    path: ApprovalPath
    findings: list[Finding]
    needs_a_human: str | None  # why, although its block's path is automatic


def by_blocks(policy: Policy, edits: Sequence[Proposed]) -> ApprovalPath:
    return strictest(*(policy.approval_path(edit.path) for edit in edits))


def human_path(policy: Policy, edits: Sequence[Proposed]) -> PathKind:
    """The path on which the principal approves these edits."""
    return strictest(HUMAN_REVIEW, by_blocks(policy, edits)).kind


def trials(store: Store, edits: Sequence[Proposed]) -> list[Trial]:
    """Each edit as a trial for the probes, against its file as it is now."""
    return timed([(e.path, store.text_of(e.path), store.proposals.read(e)) for e in edits])


def timed(texts: Sequence[tuple[str, Bytes | None, bytes | None]]) -> list[Trial]:
    """Trials of these texts, which share one allowance of time however many they are."""
    began = time.thread_time()
    return [Trial(*each, began) for each in texts]


def findings(store: Store, policy: Policy, tried: Sequence[Trial]) -> list[Finding]:
    """What the probes and the identity invariants say of these texts."""
    checks = [f for trial in tried for f in probes.run(policy.rule(trial.path).probes, trial)]
    return checks + invariants.findings(store.trusted_text_of, policy, tried)


def assess(store: Store, policy: Policy, proposal: Proposal, tried: Sequence[Trial]) -> Assessment:
    edits, found = store.proposals.edits(proposal.id), findings(store, policy, tried)
    path, why = by_blocks(policy, edits), None
    if not path.kind.is_human:
        why = _obstacle(store, policy, proposal, edits) or _doubt(found)
        why = why or _screened_out(store, policy, proposal, tried[0])
        why = why or vetoes.repeated(store, tried[0])
    return Assessment(HUMAN_REVIEW if why else path, found, why)


def evidence_hash(tried: Sequence[Trial]) -> str:
    diffs = [
        SurfaceDiff(thread_surface(each.path), _frozen(each.before), _frozen(each.after))
        for each in tried
        if each.before != each.after
    ]
    return replay_hash(diffs, region_evidence(diffs)).hex()


def _frozen(data: Bytes | None) -> bytes | None:
    return None if data is None else bytes(data)


def _obstacle(
    store: Store, policy: Policy, proposal: Proposal, edits: Sequence[Proposed]
) -> str | None:
    edit = edits[0]
    if proposal.origin.writer.startswith(PEER):
        return "another agent suggested it"
    if len(edits) > 1 or proposal.move or edit.hash is None:
        return "it moves or deletes a file"
    if edit.mode is not None and (edit.base_hash or edit.mode & 0o111):
        return "it changes a mode, or makes a program"
    if policy.rule(edit.path).tier is not Tier.REVIEWED:
        return "the file is not on the reviewed tier"
    if any(map(store.tensions.get, (edit.path, *invariants.SOURCES))):
        return "this file, ward.toml or an identity file is damaged"
    return None


def flags(policy: Policy, trial: Trial) -> list[Flag]:
    if trial.after is None:
        return []
    cap = policy.rule(trial.path).cap
    return screens.run(screens.Changed.by_write(trial.path, trial.before or b"", trial.after, cap))


def sources_of(store: Store, proposal: Proposal, edits: Sequence[Proposed]) -> list[str]:
    """What the sessions that wrote its first files had read from outside."""
    ledger = store.ledger
    events = (
        e for edit in edits[:8] for e in ledger.naming(edit.path, "proposal", 200, proposal.id)
    )
    return list(dict.fromkeys(source for event in events for source in event.get("sources", ())))


def _screened_out(store: Store, policy: Policy, proposal: Proposal, trial: Trial) -> str | None:
    rule, edits = policy.rule(trial.path), store.proposals.edits(proposal.id)
    if rule.after_outside and (sources := sources_of(store, proposal, edits)):
        return f"it was {after_reading(sources)}"
    found = flags(policy, trial) if rule.screen else []
    return next((f"it {flag.cause}" for flag in found if flag.holds), None)


def _doubt(findings: Sequence[Finding]) -> str | None:
    for each in findings:
        if each.status != "passed":
            return f"the {each.probe} check did not pass"
    if not any(each.could_fail and each.probe != "identity" for each in findings):
        return "no probe that could fail covers the file"
    return None
