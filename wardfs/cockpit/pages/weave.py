"""The guarded files, a folder at a time, and those that are gone or wait to be made."""

from collections import Counter
from functools import partial

from wardfs import paths
from wardfs.cockpit.pages import backlog
from wardfs.cockpit.visit import Page, Visit
from wardfs.messages import views

_ROWS = 30
_ABSENT = 10


def listing(visit: Visit) -> Page:
    folder = visit.text("folder") or None
    asked = partial(views.Weave, folder=folder, words=visit.words)
    cloth, skip = visit.get_page(views.Cloth, asked, _ROWS, lambda found: found.total)
    others = {name for row in cloth.rows for name in row.writers} - {"principal", "familiar"}
    waiting, missing = backlog.waiting(visit), None
    if visit.words:
        missing = visit.get(
            views.Absent, views.Absences(folder=folder, words=visit.words, limit=_ABSENT)
        )
    values = {
        "cloth": cloth,
        "absent": missing,
        "writers": ["principal", "familiar", *sorted(others)],
        "folder": folder,
        "trail": [*paths.folders_of(f"{folder}/.")][::-1] if folder else [],
        "skip": skip,
        "step": _ROWS,
        "held": Counter(p for each in waiting for p in (each.path, *paths.folders_of(each.path))),
    }
    return Page("weave", values)


def absent(visit: Visit) -> Page:
    folder = visit.text("folder") or None
    asked = partial(views.Absences, folder=folder, words=visit.words)
    found, skip = visit.get_page(views.Absent, asked, _ROWS, lambda found: found.total)
    return Page("absent", {"absent": found, "folder": folder, "skip": skip, "step": _ROWS})
