"""Approving many proposals with one signature. Each is still a commit of its own."""

from coven_threads.approval import PathKind
from wardfs.errors import WardError
from wardfs.gate.landed import Landed
from wardfs.gate.proposals import approval_paths
from wardfs.messages import requests, views
from wardfs.operations import batching
from wardfs.operations.call import Call, Done
from wardfs.operations.review import approving


def approve_many(call: Call, command: views.ApproveMany) -> Done:
    """Apply each proposal that is still as it was shown, oldest first, and say which were not."""
    digests = {each.id: each.digest for each in command.proposals}
    commits, left = list[Landed](), dict[str, str]()
    has_stopped = False
    for number, digest in sorted(digests.items()):
        why = "the run stopped before it" if has_stopped else None
        if why := why or _obstacle(call, number, digest, command.reason):
            left[str(number)] = why
            continue
        try:
            approval = requests.Approve(id=number, digest=digest, reason=command.reason)
            commits.append(approving.approve(call, approval).landed or Landed())
        except (WardError, OSError) as error:  # the ledger allows one refusal, at a request's end
            left[str(number)], has_stopped = str(error), True
    return batching.answer(commits, left)


def _obstacle(call: Call, number: int, digest: str, reason: str | None) -> str | None:
    """Why this one is passed over. Nothing is recorded for that."""
    store = call.store
    if (proposal := store.proposals.get(number)) is None:
        return "there is no such proposal"
    if proposal.state != "pending":
        return f"it is already {proposal.state}"
    if store.proposals.digest(number) != digest:
        return "it has changed since it was shown"
    edits = store.proposals.edits(number)
    if any(approving.is_stale(store, proposal, edit) for edit in edits):
        return "its file has changed since it was proposed"
    if any(store.tensions.get(edit.path) for edit in edits):
        return "its file must be mended first"
    if not reason and approval_paths.human_path(call.gate.policy, edits) is PathKind.HUMAN_REQUIRED:
        return "it needs a reason"
    return None
