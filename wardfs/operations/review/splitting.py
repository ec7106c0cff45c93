"""Takes files out of a proposal into one of their own, so that they can be decided apart."""

import posixpath

from wardfs import paths
from wardfs.errors import BadInput
from wardfs.messages import requests
from wardfs.operations.call import Call, Done
from wardfs.operations.review import approving, proposals
from wardfs.text import visible


def split(call: Call, command: requests.Split) -> Done:
    """Answers with both proposals in full: the one that is left, and the new one."""
    store, proposal = call.store, approving.pending(call.store, command.id)
    approving.must_be_as_shown(store, command.id, command.digest)
    edits = store.proposals.edits(proposal.id)
    if proposal.move:
        raise BadInput(f"Proposal {proposal.id} is one move. Approve or reject it whole.")
    for top in command.paths:
        if not any(paths.is_within(edit.path, top) for edit in edits):
            raise BadInput(
                f"Proposal {proposal.id} does not change {visible(top)}. "
                f"`wardfs proposals {proposal.id}` shows its files."
            )
    taken = [e for e in edits if any(paths.is_within(e.path, top) for top in command.paths)]
    if len(taken) == len(edits):
        raise BadInput(
            f"That is all of proposal {proposal.id}. `wardfs reject {proposal.id}` turns it down."
        )
    names = [edit.path for edit in taken]
    path, now = posixpath.commonpath(names), store.clock()
    with store.db.transaction():
        number = store.proposals.open(path, proposal.origin, None, proposal.created)
        store.proposals.put(number, path, proposal.origin, taken, now)
        store.proposals.set_targets(number, proposal.targets)
        store.proposals.take_out(proposal.id, *names)
        reason = f"these files were taken out of proposal {proposal.id}"
        store.ledger.append(
            call.writer.entry(
                "split", "permitted", reason, path=path, proposal=number, of=proposal.id
            )
        )
    return Done([proposals.in_full(call, approving.find(store, n)) for n in (proposal.id, number)])
