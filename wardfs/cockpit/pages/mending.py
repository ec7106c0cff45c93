"""A file's checks, what has happened to a damaged one, and mending one file or many."""

from contextlib import suppress

from wardfs.cockpit import diffs
from wardfs.cockpit.pages import history
from wardfs.cockpit.visit import Page, Redirect, Visit
from wardfs.errors import BadInput, WardError
from wardfs.messages import replies, requests, views
from wardfs.text import counted, visible

_USUAL_REASON = "the owner put back its last committed version"


def thread(visit: Visit) -> Page:
    path, diff = visit.text("path"), None
    knot = visit.get(views.Knot, views.Threads(path=path, deep=visit.wants == "rest"))
    if knot.in_vault is not None:
        with suppress(WardError):  # the committed text may be what is damaged
            committed = None if knot.version is None else history.text_of(visit, path, None)
            diff = diffs.side_by_side(path, committed, knot.in_vault, diffs.Budget.of(visit))
    values = {
        "path": path,
        "knot": knot,
        "unfinished": not visit.is_refresh,
        "rule": visit.get(replies.Explanation, requests.Explain(path=path)),
        "diff": diff,
        "losses": history.losses(visit, path, knot.in_vault),
        "shown": diff and {"path": path, "hash": knot.in_vault_hash},
    }
    return Page("thread", values)


def damaged(visit: Visit) -> Page:
    folder = visit.text("folder") or None
    rows = visit.get(views.Cloth, views.Weave(folder=folder, limit=views.MOST_REPAIRED)).rows
    found = [row for row in rows if row.harm]
    values = {"folder": folder, "files": found, "has_more": len(found) == views.MOST_REPAIRED}
    return Page("mend", values)


def repair(visit: Visit) -> Redirect:
    path = visit.text("path")
    warnings = visit.order(requests.Repair(path=path))
    return Redirect(f"Repaired {visible(path)}.", visit.url(), warnings)


def adopt(visit: Visit) -> Redirect:
    path = visit.text("path")
    warnings = visit.order(views.Adopt(path=path, hash=visit.text("hash")))
    return Redirect(f"{visible(path)} is intact, with that change kept.", visit.url(), warnings)


def reweave(visit: Visit) -> Redirect:
    path = visit.text("path")
    warnings = visit.order(requests.Reweave(path=path, reason=visit.reason or _USUAL_REASON))
    return Redirect(f"{visible(path)} is intact, and can be written again.", visit.url(), warnings)


def mend_all(visit: Visit) -> Redirect:
    if not (chosen := visit.paths("path")):
        raise BadInput("Tick the files to mend first.")
    command = views.RepairMany(paths=chosen, reason=visit.reason or _USUAL_REASON)
    batch = views.Batch.model_validate(visit.signed(command))
    left = [f"{visible(path)} was not mended: {why}" for path, why in batch.left.items()]
    is_over = not left and not visit.text("more")
    to = visit.url() if is_over else visit.url("mend", folder=visit.text("folder"))
    return Redirect(f"Mended {counted(batch.done, 'file')}.", to, [*left[:10], *batch.warnings])
