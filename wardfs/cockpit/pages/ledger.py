"""The ledger's pages, how far its chain has been checked, and the text of a refused change.

A page comes at once, with what a quick look finds. If that is not all, the page asks for itself
again, and the slow part is done then.
"""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from wardfs.cockpit.pages.history import diff_of
from wardfs.cockpit.visit import Page, Redirect, Visit
from wardfs.messages import history, replies, requests, views

_PAGE = 50
_CHECKED_AT_FIRST = 5  # events
_CHECKED_AT_ONCE = 2000
_TRUSTED_FOR = timedelta(minutes=10)


class _Check(NamedTuple):
    began: datetime
    upto: int = 0
    broken_at: int | None = None


class Ledgers:
    def __init__(self) -> None:
        self._checks: dict[str, _Check] = {}

    def page(self, visit: Visit) -> Page:
        asked = {"kind": visit.text("kind") or None, "path": visit.text("path") or None}
        before = visit.number("before") or None
        more = {"words": visit.words, "before": before, "quick": not visit.is_refresh}
        search = views.Search.model_validate({**asked, **more, "limit": _PAGE + 1})
        found = visit.get(views.Found, search)
        check, events = self._check(visit)
        broken_at = visit.get(views.Beat, views.Pulse()).ledger_broken_at or check.broken_at
        values = {
            **asked,
            "exists": bool(asked["path"]) and _exists(visit),
            "before": before,
            "events": found.events[:_PAGE],
            "older": found.events[_PAGE - 1].seq if len(found.events) > _PAGE else None,
            "is_whole": found.is_whole,
            "check": check,
            "broken_at": broken_at,
            "total": events,
            "unfinished": not found.is_whole or (check.upto < events and not broken_at),
        }
        return Page("ledger", values)

    def recheck(self, visit: Visit) -> Redirect:
        self._checks.pop(visit.ward, None)
        return Redirect("", visit.url("ledger"))

    def _check(self, visit: Visit) -> tuple[_Check, int]:
        now, ward = datetime.now(UTC), visit.ward
        check = self._checks.get(ward)
        if check is None or (now - check.began > _TRUSTED_FOR and not visit.is_refresh):
            check = self._checks[ward] = _Check(now)
        limit = _CHECKED_AT_ONCE if visit.is_refresh else _CHECKED_AT_FIRST
        found = visit.get(views.Checked, views.Chain(after=check.upto, limit=limit))
        later = _Check(check.began, found.upto, check.broken_at or found.broken_at)
        if self._checks.get(ward) is check:  # or it was started afresh meanwhile
            self._checks[ward] = later
        return later, found.events


def _exists(visit: Visit) -> bool:
    return visit.get(replies.Explanation, requests.Explain(path=visit.text("path"))).exists


def refused_text(visit: Visit) -> Page:
    seq = visit.number("event")
    file = visit.get(replies.ProposedFile, history.RefusedText(event=seq))
    (event,) = visit.get_all(history.Event, history.Log(before=seq + 1, limit=1))
    diff = diff_of(visit, file.path, file.before, file.after)
    return Page("refused", {"event": event, "diff": diff})
