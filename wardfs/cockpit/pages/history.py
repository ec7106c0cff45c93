"""A file's life, any two of its versions, and going back to one."""

from functools import partial

from wardfs.cockpit import chart, diffs
from wardfs.cockpit.visit import Page, Redirect, Visit
from wardfs.errors import BadInput, Refused
from wardfs.messages import history, requests, views
from wardfs.text import visible

_VERSIONS = 15


def life(visit: Visit) -> Page:
    path = visit.text("path")
    asked = partial(views.Timeline, path=path)
    found, skip = visit.get_page(views.Life, asked, _VERSIONS, lambda life: life.latest)
    values = {"path": path, "life": found, "skip": skip, "step": _VERSIONS}
    return Page("file", {**values, "chart": chart.drawn(found) if found.points else None})


def comparison(visit: Visit) -> Page:
    """The page that compares two versions of a file. Version 0 is no file."""
    path, new = visit.text("path"), visit.number("to", 1)
    old = visit.number("from", max(new - 1, 0))
    found = newest(visit, path)
    before, after = (text_of(visit, path, number) if number else None for number in (old, new))
    values = {"path": path, "life": found, "old": old, "new": new}
    values["made"] = made(visit, path, found, new)
    return Page("compare", {**values, "diff": diff_of(visit, path, before, after)})


def way_back(visit: Visit) -> Page:
    path, version = visit.text("path"), visit.number("version")
    step, then = _step(visit), text_of(visit, path, version)
    now = text_of(visit, path, step.before) if step and step.before else None
    values = {
        "path": path,
        "version": version,
        "step": step,
        "diff": diff_of(visit, path, now, then),
        "losses": losses(visit, path, then),
        "shown": step and {"path": path, "version": version, "over": step.before},
    }
    return Page("restore", values)


def restore(visit: Visit) -> Redirect:
    path, version = visit.text("path"), visit.number("version")
    if (step := _step(visit)) is None or (step.before or 0) != visit.number("over"):
        raise changed_since(path)
    warnings = visit.order(history.Restore(path=path, version=version, reason=visit.reason))
    said = f"Restored {visible(path)} to version {version}."
    return Redirect(said, visit.url("file", path=path), warnings)


def changed_since(path: str) -> Refused:
    return Refused(f"{visible(path)} has changed since it was shown, and is left as it is.")


def newest(visit: Visit, path: str) -> views.Life:
    """A file's life, with just its last version."""
    return visit.get(views.Life, views.Timeline(path=path, limit=1))


def made(visit: Visit, path: str, life: views.Life, version: int) -> views.Made | None:
    """When and by whom a version was made."""
    asked = views.Timeline(path=path, skip=max(life.latest - version, 0), limit=_VERSIONS)
    return next((e for e in visit.get(views.Life, asked).versions if e.version == version), None)


def text_of(visit: Visit, path: str, version: int | None) -> bytes:
    return visit.get(history.Content, history.Show(path=path, version=version)).data


def diff_of(visit: Visit, path: str, before: bytes | None, after: bytes | None) -> diffs.SideBySide:
    return diffs.side_by_side(path, before, after, diffs.Budget.of(visit))


def losses(visit: Visit, path: str, data: bytes | None) -> list[str]:
    """What that text would protect less, if it is the ward's rules."""
    if path != "ward.toml" or data is None:
        return []
    try:
        return list(visit.ask(requests.Losses(data=data)))
    except BadInput as error:
        return [str(error)]


def _step(visit: Visit) -> history.Difference | None:
    asked = history.PlanRestore(path=visit.text("path"), version=visit.number("version"))
    return next(iter(visit.get(history.Restoration, asked).files), None)
