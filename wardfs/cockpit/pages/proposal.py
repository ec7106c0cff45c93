"""The proposals that wait, one in full, and deciding it."""

import hashlib

from markupsafe import escape

from wardfs import diff
from wardfs.cockpit import diffs, drafts
from wardfs.cockpit.visit import Page, Redirect, Visit
from wardfs.errors import BadInput, Refused
from wardfs.messages import replies, requests
from wardfs.messages.replies import Check, Proposal, ProposalDetail

_PAGE = 25


def listed(visit: Visit, *, closed: bool = False) -> list[Proposal]:
    return [Proposal.model_validate(each) for each in visit.ask(requests.Proposals(closed=closed))]


def by_urgency(waiting: list[Proposal]) -> list[Proposal]:
    """Sort proposals: those that will land unless they are vetoed, and then the newest."""
    return sorted(waiting, key=lambda each: (each.applies_at or "never", -each.id))


def listing(visit: Visit) -> Page:
    closed, skip = bool(visit.text("closed")), visit.number("skip")
    found = listed(visit, closed=True)[::-1] if closed else by_urgency(listed(visit))
    values = {"closed": closed, "skip": skip, "step": _PAGE, "total": len(found)}
    return Page("proposals", {**values, "proposals": found[skip:][:_PAGE]})


def detail(visit: Visit) -> Page:
    proposal = _proposal(visit)
    edits, view, sides = proposal.edits, "proposed", None
    if proposal.state == "pending" and proposal.action in ("create", "edit") and len(edits) == 1:
        sides = visit.get(replies.Sides, requests.Sides(id=proposal.id))
    merged = _merged(proposal, sides) if sides and sides.current is not None else None
    start = merged if proposal.stale and sides and sides.current is not None else edits[0].after
    draft = drafts.opened(start) if sides and start is not None else None
    amending, usual = None, "merge" if proposal.stale else ""
    if sides and start is not None and draft is not None and visit.text("view") == "edit":
        view, amending = "edit", start
    elif merged is not None and (visit.text("view") or usual) == "merge":
        view, amending = "merge", merged
    shown: dict[str, object] = {"id": proposal.id, "digest": proposal.digest}
    checks: list[Check] | None = proposal.checks
    if sides and amending is not None:
        edits = [edits[0].model_copy(update={"before": sides.current, "after": amending})]
        how = "merged" if view == "merge" else "merged and edited" if start is merged else "edited"
        shown |= {"base": sides.hash, "start": _hash(amending), "how": how}
        shown |= {"size": len(sides.current or b"")}
        checks = _checks(visit, proposal.id, amending)
    room = diffs.Budget.of(is_large=bool(visit.text("all")))
    compared = []
    for edit in edits:
        compared.append((edit, diffs.side_by_side(edit.path, edit.before, edit.after, room)))
        if not room.takes(diffs.Row()):
            break
    values = {
        "proposal": proposal,
        "view": view,
        "checks": checks,
        "compared": compared,
        "is_cut": room.is_spent,
        "can_merge": merged is not None and (proposal.stale or merged != proposal.edits[0].after),
        # Not `visible`: the box must give back what it was given. The diff below it has escapes.
        "draft": None if draft is None else escape(draft),
        "shown": shown if proposal.state == "pending" else None,
    }
    return Page("proposal", values)


def approve(visit: Visit) -> Redirect:
    number = visit.number("id")
    command = requests.Approve(id=number, digest=visit.text("digest"), reason=visit.reason)
    return Redirect(f"Approved proposal {number}.", visit.url(), visit.order(command))


def amend(visit: Visit) -> Redirect:
    """Approves the merged or edited text. It is made again here, from the file as it was shown.

    It must have the hash that the page names. The daemon adds what has been appended since.
    """
    proposal, how, size = _proposal(visit), visit.text("how"), visit.number("size")
    sides = visit.get(replies.Sides, requests.Sides(id=proposal.id))
    sides = sides.model_copy(update={"current": sides.current and sides.current[:size]})
    data = proposal.edits[0].after if how == "edited" else _merged(proposal, sides)
    if data is None or _hash(data) != visit.text("start"):
        raise Refused(f"{proposal.path} has changed since it was shown, and is left as it is.")
    if how != "merged":
        if drafts.opened(data) is None:
            raise BadInput(
                f"That text cannot be edited here. Use `wardfs approve {proposal.id} --edit`."
            )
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
        }
    )
    return Redirect(f"Approved proposal {proposal.id}, {how}.", visit.url(), visit.order(command))


def reject(visit: Visit) -> Redirect:
    number = visit.number("id")
    warnings = visit.order(requests.Reject(id=number, reason=visit.reason))
    how = "Vetoed" if visit.text("veto") else "Rejected"
    return Redirect(f"{how} proposal {number}. Its text stays in history.", visit.url(), warnings)


def _proposal(visit: Visit) -> ProposalDetail:
    return visit.get(ProposalDetail, requests.Proposal(which=visit.number("id")))


def _merged(proposal: ProposalDetail, sides: replies.Sides) -> bytes | None:
    current, proposed = sides.current or b"", proposal.edits[0].after or b""
    if b"\0" in proposed or b"\0" in current:
        return None
    return diff.merged(sides.ancestor, current, proposed, keeps_lines=sides.is_kept)


def _checks(visit: Visit, number: int, text: bytes) -> list[Check] | None:
    """Run the checks on a text. None if there is no key, or it is too large for a guarded file."""
    try:
        found = visit.signed(requests.Rehearse(id=number, data=text))
    except Refused:
        return None
    return [Check.model_validate(each) for each in found]


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
