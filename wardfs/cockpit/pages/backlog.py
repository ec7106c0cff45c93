"""The lists of proposals, deciding many of them at once, and standing approvals."""

from collections import Counter
from typing import NamedTuple

from wardfs.cockpit import diffs, wording
from wardfs.cockpit.visit import Page, Redirect, Visit, last_page
from wardfs.errors import BadInput
from wardfs.messages import requests, views
from wardfs.messages.replies import Proposal, ProposalDetail
from wardfs.messages.standing import Revoke, Standing, StandingApproval
from wardfs.text import counted, folded

_PAGE = views.MOST_APPROVED
_ROWS_EACH = 120  # of a proposal's diff, on the page that shows many
_CHARACTERS_EACH = 20_000


class Candidate(NamedTuple):
    """A proposal on the page that shows many."""

    proposal: ProposalDetail
    files: list[diffs.File]
    obstacle: str | None  # why it cannot be approved there
    doubt: str | None  # why it is not ticked unless the owner does so

    @property
    def is_plain(self) -> bool:
        return not (self.obstacle or self.doubt)


def waiting(visit: Visit, *, previews: bool = False) -> list[Proposal]:
    """Those that will land by themselves, the soonest first, and then the others, newest first."""
    found = visit.get_all(Proposal, requests.Proposals(previews=previews))
    return sorted(found, key=lambda each: (each.applies_at or "never", -each.id))


def filters(visit: Visit) -> dict[str, str]:
    """What narrows the list. Links and actions pass it on, so that "next" keeps to it."""
    return {"q": visit.words, "kind": visit.text("kind")}


def neighbours(visit: Visit, number: int) -> list[int]:
    """The other proposals that need the owner and pass the filters, from the next one round."""
    ids = [each.id for each in _filtered(visit, waiting(visit)) if not each.applies_at]
    return [each for each in ids if each < number] + [each for each in ids if each > number]


def listing(visit: Visit) -> Page:
    tab = next(filter(visit.text, ("closed", "landing")), "")
    if tab == "closed":
        listed = visit.get_all(Proposal, requests.Proposals(closed=True))[::-1]
    else:
        found = waiting(visit, previews=True)
        listed = [each for each in found if bool(each.applies_at) == (tab == "landing")]
    chosen = _filtered(visit, listed)
    skip = last_page(visit.number("skip"), len(chosen), _PAGE)
    values = {
        "tab": tab,
        "filters": filters(visit),
        "kinds": Counter(kind for each in listed for kind in _kinds(each)),
        "unfiltered": len(listed),
        "proposals": chosen[skip:][:_PAGE],
        "skip": skip,
        "step": _PAGE,
        "total": len(chosen),
    }
    return Page("proposals", values)


def review(visit: Visit) -> Page:
    """The chosen proposals in full, one below another, to approve with one signature."""
    chosen = sorted(_chosen(visit))
    if len(chosen) > _PAGE:
        raise BadInput(f"One page shows {_PAGE} proposals. Go back, and tick fewer.")
    found = [visit.get(ProposalDetail, requests.Proposal(which=number)) for number in chosen]
    candidates, taken = [], dict[str, int]()
    for proposal in (each for each in found if each.state == "pending"):
        room = diffs.Budget(rows=_ROWS_EACH, characters=_CHARACTERS_EACH, words=2000)
        files = diffs.of_files(proposal.edits, room)
        candidate = Candidate(proposal, files, _obstacle(proposal), _doubt(proposal, files, taken))
        if candidate.is_plain:
            taken |= {file.path: proposal.id for file in proposal.edits}
        candidates.append(candidate)
    digests = [each.proposal.digest[:16] for each in candidates]
    return Page("review", {"candidates": candidates, "shown": digests and {"digests": digests}})


def approve(visit: Visit) -> Redirect:
    shown = [views.Shown(id=n, digest=visit.text(f"digest-{n}")) for n in _chosen(visit)]
    command = views.ApproveMany(proposals=shown, reason=visit.reason)
    batch = views.Batch.model_validate(visit.signed(command))
    left = [f"Proposal {number} was not approved: {why}" for number, why in batch.left.items()]
    said = f"Approved {counted(batch.done, 'proposal')}."
    return Redirect(said, visit.url("proposals"), [*left, *batch.warnings])


def reject(visit: Visit) -> Redirect:
    first, *others = chosen = _chosen(visit)
    warnings = visit.order(requests.Reject(id=first, also=others, reason=visit.reason))
    said = f"Rejected {counted(len(chosen), 'proposal')}. The texts stay under Closed."
    return Redirect(said, visit.url("proposals", **filters(visit)), warnings)


def standing(visit: Visit) -> Page:
    return Page("standing", {"approvals": visit.get_all(StandingApproval, Standing())})


def revoke(visit: Visit) -> Redirect:
    warnings = visit.order(Revoke(ids=[visit.number("id")]))
    return Redirect("Revoked. Those changes wait for you again.", visit.url("standing"), warnings)


def _chosen(visit: Visit) -> list[int]:
    if not (numbers := visit.numbers("id")):
        raise BadInput("No proposal is ticked. Tick some in `wardfs proposals` first.")
    return numbers


def _kinds(proposal: Proposal) -> list[str]:
    is_outdated = proposal.stale and proposal.state == "pending"
    return [proposal.action, "outdated"] if is_outdated else [proposal.action]


def _filtered(visit: Visit, proposals: list[Proposal]) -> list[Proposal]:
    kind, words = visit.text("kind"), folded(visit.words).split()

    def passes(proposal: Proposal) -> bool:
        by = wording.writer(proposal.writer), wording.program(proposal.chain)
        said = folded("\n".join([proposal.path, *proposal.first_files, proposal.reason, *by]))
        return kind in ("", *_kinds(proposal)) and all(word in said for word in words)

    return list(filter(passes, proposals))


def _obstacle(proposal: ProposalDetail) -> str | None:
    return "Its file has changed since. Open it to merge the two." if proposal.stale else None


def _doubt(proposal: ProposalDetail, files: list[diffs.File], taken: dict[str, int]) -> str | None:
    if other := next((taken[each.path] for each in proposal.edits if each.path in taken), None):
        return f"Proposal {other} changes the same file. Approve that, and then merge this one."
    if proposal.merges:
        return "Its new lines land by themselves. Approving it would drop others."
    if failed := next((each for each in proposal.checks if each.status == "failed"), None):
        return f"It fails the {failed.probe} check: {failed.detail}"
    if any(each.is_hidden for each in files):
        return "Not all of it can be shown here. Open it first."
    if proposal.action == "edit" and any(each.is_mostly_dropped for each in files):
        return "It drops most of a file's lines. Open it to merge, which keeps them."
    if proposal.sources:
        return f"It was written after reading {', '.join(proposal.sources)}."
    if proposal.approval_path == "human_required":
        return "It needs a reason, in the box beside the buttons."
    return None
