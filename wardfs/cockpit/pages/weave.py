"""The first page, a file's threads, and mending them."""

from collections import Counter
from contextlib import suppress

from wardfs import paths
from wardfs.client import status_checks
from wardfs.cockpit import diffs, files, proposals
from wardfs.cockpit.visit import Page, Redirect, Visit
from wardfs.errors import WardError
from wardfs.messages import replies, requests, views

_ROWS = 16
_PROPOSALS = 5
_EVENTS = 6


def overview(visit: Visit) -> Page:
    folder, skip = visit.text("folder") or None, visit.number("skip")
    status = visit.get(replies.Status, requests.Status(brief=True))
    asked = views.Weave(folder=folder, words=visit.words, skip=skip, limit=_ROWS)
    cloth, waiting = visit.get(views.Cloth, asked), proposals.listed(visit)
    others = {name for row in cloth.rows for name in row.writers} - {"principal", "familiar"}
    values = {
        "status": status_checks.seen_from_outside(visit.record, status, visit.ask),
        "beat": visit.get(views.Beat, views.Pulse()),
        "cloth": cloth,
        "writers": ["principal", "familiar", *sorted(others)],
        "folder": folder,
        "trail": [*paths.folders_of(f"{folder}/.")][::-1] if folder else [],
        "skip": skip,
        "step": _ROWS,
        "waiting": proposals.by_urgency(waiting)[:_PROPOSALS],
        "held": Counter(p for each in waiting for p in (each.path, *paths.folders_of(each.path))),
        "events": visit.get(views.Found, views.Search(limit=_EVENTS, quick=True)).events,
    }
    return Page("weave", values)


def thread(visit: Visit) -> Page:
    path = visit.text("path")
    knot = visit.get(views.Knot, views.Threads(path=path, deep=visit.wants == "rest"))
    room, diff = diffs.Budget.of(is_large=bool(visit.text("all"))), None
    if knot.in_vault is not None:
        with suppress(WardError):  # the committed text may be what is damaged
            committed = None if knot.version is None else files.text_of(visit, path, None)
            diff = diffs.side_by_side(path, committed, knot.in_vault, room)
    values = {
        "path": path,
        "knot": knot,
        "unfinished": not visit.is_refresh,
        "rule": visit.get(replies.Explanation, requests.Explain(path=path)),
        "diff": diff,
        "losses": files.losses(visit, path, knot.in_vault),
        "shown": diff and {"path": path, "hash": knot.in_vault_hash},
    }
    return Page("thread", values)


def repair(visit: Visit) -> Redirect:
    path = visit.text("path")
    return Redirect(f"Repaired {path}.", visit.url(), visit.order(requests.Repair(path=path)))


def adopt(visit: Visit) -> Redirect:
    path = visit.text("path")
    warnings = visit.order(views.Adopt(path=path, hash=visit.text("hash")))
    return Redirect(f"{path} holds again, with the change adopted.", visit.url(), warnings)


def reweave(visit: Visit) -> Redirect:
    path = visit.text("path")
    warnings = visit.order(requests.Reweave(path=path, reason=visit.text("reason")))
    return Redirect(f"{path} holds again, with new threads.", visit.url(), warnings)
