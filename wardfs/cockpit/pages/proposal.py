"""One proposal in full, and deciding it."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from markupsafe import escape

from wardfs import diff
from wardfs.cockpit import diffs, drafts
from wardfs.cockpit.pages import backlog
from wardfs.cockpit.pages.history import changed_since
from wardfs.cockpit.visit import Page, Redirect, Visit
from wardfs.errors import BadInput, NoDaemon, Refused, WardError
from wardfs.messages import replies, requests
from wardfs.messages.replies import Check, ProposalDetail
from wardfs.text import some


@dataclass(frozen=True)
class _Choices:
    """What can be approved in place of a proposal that writes one text."""

    proposal: ProposalDetail
    sides: replies.Sides

    @property
    def proposed(self) -> bytes:
        return self.proposal.edits[0].after or b""

    @cached_property
    def merged(self) -> bytes | None:
        """None if there is nothing to merge with, or one of the two is not text."""
        current, sides = self.sides.current, self.sides
        if current is None or b"\0" in self.proposed or b"\0" in current:
            return None
        return diff.merged(sides.ancestor, current, self.proposed, keeps_lines=sides.is_kept)

    @property
    def can_merge(self) -> bool:
        return self.merged is not None and (self.proposal.stale or self.merged != self.proposed)

    @property
    def should_merge(self) -> bool:
        """Whether the proposed text would wipe lines that its writer never saw."""
        is_blind = self.sides.is_kept and self.sides.is_blind
        return self.can_merge and (self.proposal.stale or self.proposal.merges or is_blind)

    def to_edit(self, asked: str) -> tuple[bytes | None, requests.How]:
        """The text that the editor starts from: "merge" or "proposed", or else the safer."""
        is_merged = self.can_merge and (asked == "merge" or (self.should_merge and not asked))
        if is_merged or (self.proposal.stale and self.sides.current is not None):
            return self.merged, "merged and edited"
        return self.proposed, "edited"


def detail(visit: Visit) -> Page:
    proposal = _proposal(visit)
    values: dict[str, Any] = {
        "proposal": proposal,
        "view": "proposed",
        "checks": proposal.checks,
        "edits": proposal.edits,
        "choices": None,
        "draft": None,
        "shown": None,
        "filters": backlog.filters(visit),
        "others": [],
    }
    if proposal.state == "pending":
        values["shown"] = shown = {"id": proposal.id, "digest": proposal.digest}
        values["others"] = backlog.neighbours(visit, proposal.id)
        if _has_one_text(proposal):
            values |= _amended(visit, _choices(visit, proposal), shown)
    elif (proposal.amended or proposal.state == "merged") and visit.text("view") != "proposed":
        values |= {"view": "landed", "edits": [proposal.landed] if proposal.landed else []}
    files = diffs.of_files(values.pop("edits"), diffs.Budget.of(visit))
    return Page("proposal", {**values, "files": files})


def approve(visit: Visit) -> Redirect:
    number = visit.number("id")
    command = requests.Approve(
        id=number, digest=visit.text("digest"), reason=visit.reason, always=_is_always(visit)
    )
    return _decided(visit, command, f"Approved proposal {number}.")


def amend(visit: Visit) -> Redirect:
    """Approve the merged or edited text. It is made again here, from the file as it was shown.

    It must have the hash that the page names. The daemon adds what has been appended since.
    """
    proposal, how, size = _proposal(visit), visit.text("how"), visit.number("size")
    sides = _choices(visit, proposal).sides
    sides = sides.model_copy(update={"current": sides.current and sides.current[:size]})
    choices = _Choices(proposal, sides)
    data = choices.proposed if how == "edited" else choices.merged
    if data is None or _hash(data) != visit.text("start"):
        raise changed_since(proposal.path)
    if how != "merged":
        if drafts.opened(data) is None:
            raise BadInput("That text cannot be edited here. Approve it as it is, or reject it.")
        data = drafts.saved(visit.text("text"), data)
    command = requests.Amend.model_validate(
        {
            "id": proposal.id,
            "digest": visit.text("digest"),
            "reason": visit.reason,
            "data": data,
            "base": visit.text("base"),
            "base_size": size,
            "how": how,
            "always": _is_always(visit),
        }
    )
    return _decided(visit, command, f"Approved proposal {proposal.id}, {how}.")


def reject(visit: Visit) -> Redirect:
    number, how = visit.number("id"), "Vetoed" if visit.text("veto") else "Rejected"
    command = requests.Reject(id=number, reason=visit.reason)
    return _decided(visit, command, f"{how} proposal {number}. Its text stays under Closed.")


def leave_out(visit: Visit) -> Redirect:
    """Take the ticked files out of a burst. They become a proposal of their own."""
    if not (unwanted := visit.paths("file")):
        raise BadInput("Tick the files to leave out first.")
    number = visit.number("id")
    command = requests.Split(id=number, digest=visit.text("digest"), paths=unwanted)
    apart = ProposalDetail.model_validate(visit.signed(command)[1])
    said = f"Left out {some(unwanted)}. You can reject that as `wardfs proposals {apart.id}`."
    return Redirect(said, visit.url("proposal", id=number, **backlog.filters(visit)))


def _decided(visit: Visit, command: requests.Command, said: str) -> Redirect:
    """Send the decision, and go on to the next proposal if there is one."""
    warnings, filters = visit.order(command), backlog.filters(visit)
    if _is_always(visit) and not isinstance(command, requests.Reject):
        said += " Later changes there land unasked, until you revoke that in `wardfs standing`."
    others = []
    with suppress(WardError):  # the decision stands
        others = backlog.neighbours(visit, visit.number("id"))
    to = visit.url("proposal", id=others[0], **filters) if others else visit.url()
    return Redirect(said, to, warnings)


def _amended(visit: Visit, choices: _Choices, shown: dict[str, object]) -> dict[str, object]:
    """The page's values for the view that was asked for, where they differ from the proposal's."""
    start, how = choices.to_edit(visit.text("start"))
    draft = None if start is None else drafts.opened(start)
    # Not `visible`: the box must give back what it was given. The diff below it has escapes.
    shown_draft = None if draft is None else escape(draft)
    values: dict[str, object] = {"choices": choices, "draft": shown_draft, "how": how}
    view = visit.text("view") or ("merge" if choices.should_merge else "proposed")
    if view == "merge" and choices.merged is not None:
        start, how = choices.merged, "merged"
    elif view != "edit" or start is None or draft is None:
        return values
    sides, proposal = choices.sides, choices.proposal
    base = {"base": sides.hash, "size": len(sides.current or b"")}
    return values | {
        "view": view,
        "shown": shown | base | {"start": _hash(start), "how": how},
        "edits": [proposal.edits[0].model_copy(update={"before": sides.current, "after": start})],
        "checks": _checks(visit, proposal.id, start),
    }


def _proposal(visit: Visit) -> ProposalDetail:
    return visit.get(ProposalDetail, requests.Proposal(which=visit.number("id")))


def _has_one_text(proposal: ProposalDetail) -> bool:
    is_one = len(proposal.edits) == 1 and not proposal.edits[0].is_link
    return is_one and proposal.action in ("create", "edit")


def _choices(visit: Visit, proposal: ProposalDetail) -> _Choices:
    return _Choices(proposal, visit.get(replies.Sides, requests.Sides(id=proposal.id)))


def _is_always(visit: Visit) -> bool:
    return bool(visit.text("always"))


def _checks(visit: Visit, number: int, text: bytes) -> list[Check] | None:
    """Run the checks on a text. None if the key cannot sign unasked, or the text is too large."""
    try:
        found = visit.signed(requests.Rehearse(id=number, data=text))
    except (Refused, NoDaemon):
        return None
    return [Check.model_validate(each) for each in found]


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
