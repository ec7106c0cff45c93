"""The first page: the ward's health, what waits, and the digest of a day or of other dates."""

import time
from datetime import date, datetime, timedelta
from typing import NamedTuple

from wardfs.cockpit.pages import backlog
from wardfs.cockpit.visit import SMALL_LEDGER, Page, Visit
from wardfs.errors import BadInput
from wardfs.messages import history, timestamp, views
from wardfs.messages.digest import Digest, TakeDigest
from wardfs.operations.digest import sections

_PROPOSALS = 4
_MOST_PREVIEWED = 100  # each proposal that waits is read for that
_DAMAGED = 3
_DAY = 86400 * 10**9
_MOST_DAYS = 36_500


class Period(NamedTuple):
    since: int
    until: int | None
    days: int | None  # if it is the last so many


def digest(visit: Visit) -> Page:
    period, beat = _period(visit), visit.get(views.Beat, views.Pulse())
    found = None
    if visit.is_refresh or _is_short(visit, period, beat.events):
        found = visit.get(Digest, TakeDigest(since=period.since, until=period.until))
    waiting = backlog.waiting(visit, previews=beat.pending <= _MOST_PREVIEWED)
    damaged = []
    if beat.frayed or beat.snapped:
        rows = visit.get(views.Cloth, views.Weave(limit=_DAMAGED)).rows
        damaged = [row for row in rows if row.harm]
    last = (period.until or time.time_ns()) - 1
    values = {
        "status": visit.connection.status(),
        "beat": beat,
        "damaged": damaged,
        "to_decide": [each for each in waiting if not each.applies_at][:_PROPOSALS],
        "landing": [each for each in waiting if each.applies_at][:_PROPOSALS],
        "days": period.days,
        "dates": [date.fromtimestamp(moment // 10**9) for moment in (period.since, last)],
        "digest": found,
        "sections": {each.title: each for each in sections.sections(found)} if found else {},
        "also": found and sections.also(found),
        "unfinished": found is None,
    }
    return Page("today", values)


def _period(visit: Visit) -> Period:
    """The dates that were asked for, both whole and in this machine's time zone."""
    if not visit.text("from"):
        days = min(visit.number("days", 1), _MOST_DAYS) or 1
        return Period(time.time_ns() - days * _DAY, None, days)
    try:
        first, last = sorted(
            datetime.strptime(visit.text(name) or str(date.today()), "%Y-%m-%d")
            for name in ("from", "to")
        )
        since, until = (int(day.timestamp()) * 10**9 for day in (first, last + timedelta(days=1)))
    except (ValueError, OverflowError):
        raise BadInput("That is not a date. Go back, and give one such as 2026-03-04.") from None
    return Period(max(since, 0), max(until, 1), None)


def _is_short(visit: Visit, period: Period, events: int) -> bool:
    """Whether so few events have come since the period began that the page can wait for them."""
    if events <= SMALL_LEDGER:
        return True
    earlier = visit.get_all(history.Event, history.Log(before=events - SMALL_LEDGER + 1, limit=1))
    return all(each.time < timestamp(period.since) for each in earlier)
