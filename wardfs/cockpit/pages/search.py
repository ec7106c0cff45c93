"""Searching the texts: every change that added or dropped a line, held and refused ones too."""

from wardfs.cockpit.visit import Page, Visit
from wardfs.messages import history, views

_CHANGES = 50
_FILES = 8


def results(visit: Visit) -> Page:
    words, before = visit.words, visit.number("before") or None
    if not words:
        return Page("search", {})
    may_search, events = visit.may_read_history(), []
    if may_search:
        asked = history.Log(grep=words, before=before, limit=_CHANGES + 1)
        events = visit.get_all(history.Event, asked)
    values = {
        "cloth": visit.get(views.Cloth, views.Weave(words=words, limit=_FILES)),
        "absent": visit.get(views.Absent, views.Absences(words=words, limit=_FILES)),
        "events": [each for each in events[:_CHANGES] if _is_of_a_text(each)],
        "before": before,
        "older": events[_CHANGES - 1].seq if len(events) > _CHANGES else None,
        "unfinished": not may_search,
    }
    return Page("search", values)


def _is_of_a_text(event: history.Event) -> bool:
    """The bytes of a picture spell a short word by chance."""
    line = event.detail.get("match", "")
    return 10 * sum(not char.isprintable() and char != "\t" for char in line) <= len(line) + 100
