"""An interrupt's typed result. No method carries one, so it is the evidence of the receipt."""

from contextlib import suppress
from urllib.parse import quote, unquote

from wardfs.mesh import canonical
from wardfs.mesh.models import Envelope, InterruptionResult, Submission
from wardfs.mesh.models.base import SPEC, new_id
from wardfs.mesh.models.outcomes import Results, TargetResult, TargetSet, TargetState
from wardfs.text import visible

_URL = "data:application/json,"
_LONGEST = 2000  # of an evidence reference


def evidence(
    asked: Envelope, now: str, turn: str, state: TargetState, tools: dict[str, TargetState]
) -> str:
    """The result as text, with as many tool calls as fit. ACP tells nothing of subprocesses."""
    targets = [_target(visible(name)[:200], each, now) for name, each in list(tools.items())[:16]]
    while True:
        result = InterruptionResult(
            spec_version=SPEC,
            interruption_id=new_id("int"),
            message_id=asked.message_id,
            receiver=asked.target.model_copy(update={"harness": None}),
            requested_at=asked.created_at,
            results=Results(
                model_turn=_target(turn, state, now),
                tool_calls=TargetSet(enumeration="partial", targets=targets),
                subprocesses=TargetSet(enumeration="unavailable", targets=[]),
            ),
            updated_at=now,
        )
        url = _URL + quote(canonical.text(result.dump()), safe='{}[]":,')
        if len(url) <= _LONGEST or not targets:
            return url
        targets = targets[:-1]


def result_of(submission: Submission) -> InterruptionResult | None:
    for each in (submission.receipt and submission.receipt.evidence_refs) or ():
        with suppress(ValueError):
            return InterruptionResult.model_validate_json(unquote(each.removeprefix(_URL)))
    return None


def _target(name: str, state: TargetState, now: str) -> TargetResult:
    result = {"targetId": name, "state": state, "observedAt": now}
    reason = {"cancelled": "accepted", "failed": "adapter-failed"}.get(state)
    return TargetResult.read(result | ({"reasonCode": reason} if reason else {}))
