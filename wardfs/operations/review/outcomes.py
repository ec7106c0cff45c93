"""What became of a closed proposal whose own text is not what landed."""

from contextlib import suppress

from wardfs.errors import StoreBroken
from wardfs.messages import replies
from wardfs.store.proposals import Proposal
from wardfs.store.store import Store


def amendments(store: Store, path: str) -> dict[int, str]:
    """For each proposal on a file that was merged or edited by the owner, which of those."""
    return {
        event["proposal"]: event["detail"]["amended"]
        for event in store.ledger.naming(path, "amended")
        if event["event"] == "proposal" and "amended" in event.get("detail", ())
    }


def landed(store: Store, proposal: Proposal) -> replies.ProposedFile | None:
    """The file before and after a one-file proposal last changed it, unless that text is gone."""
    path, events = proposal.path, store.ledger.naming(proposal.path, "proposal", value=proposal.id)
    commits = (e for e in events if e.get("decision") == "permitted" and "version" in e)
    if (event := next(commits, None)) is None:
        return None
    earlier = store.history.before(path, event["seq"])
    stood = earlier if earlier and (earlier.removed or event["time"]) >= event["time"] else None
    with suppress(StoreBroken):
        before = store.history.read(path, stood) if stood else None
        after = store.history.text(path, event["version"])
        return replies.ProposedFile(path=path, before=before, after=after, mode=None)
    return None
