"""A lossy save of a journal: a minute later its new lines are appended, and nobody is asked.

The wait is kept as a window, so it outlasts a restart. It gives no authority: the append goes
through the gate as the writer's own.
"""

from contextlib import suppress

from wardfs import diff
from wardfs.errors import WardError
from wardfs.gate.change import Change, Order, Writer
from wardfs.gate.proposals import veto_windows
from wardfs.gate.rules.moved_lines import LARGEST
from wardfs.messages import timestamp
from wardfs.policy import Policy
from wardfs.store.permit import Append
from wardfs.store.proposals import Proposal
from wardfs.store.store import Store
from wardfs.store.windows import JOURNAL, Window

_WAIT = 60  # seconds
_REASON = "these are the new lines of a save that would have dropped others"


def merging(store: Store, policy: Policy, proposal: Proposal) -> Change | None:
    """The change that adds the proposal's new lines, which has no edit if there are none.

    None if the proposal is no save of a journal's text, or cannot be read.
    """
    edit, *others = store.proposals.edits(proposal.id)
    current = store.text_of(edit.path)
    if others or proposal.move or current is None or not policy.rule(edit.path).journal:
        return None
    with suppress(WardError):
        proposed = store.proposals.read(edit)
        if proposed is None or b"\0" in proposed or len(proposed) > LARGEST:
            return None
        # A line that the writer found there is not new, even if the owner has since taken it out.
        versions = {edit.base_version, edit.read_version}
        known = [text for each in versions if (text := store.history.text(edit.path, each))]
        added = diff.new_lines(bytes(current), proposed, known)
        origin = proposal.origin
        return Change(
            (Append(edit.path, added),) if added else (),
            Writer(origin.writer, origin.uid, origin.gid, origin.chain),
            Order("append", _REASON, proposal.id),
        )
    return None


def open_window(store: Store, proposal: Proposal) -> None:
    if store.windows.get(proposal.id):
        return
    reason = f"auto: its new lines are appended in {_WAIT} s unless it is rejected"
    deadline = timestamp(store.clock() + _WAIT * 10**9)
    with store.db.transaction():
        seq = veto_windows.log(
            store, proposal, "opened", reason, approval_path="auto", deadline=deadline
        )
        store.windows.put(Window(proposal.id, seq, JOURNAL, _WAIT))
