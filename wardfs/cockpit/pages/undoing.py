"""Taking back one change, or all that a process or a session wrote, and leaving the rest."""

import hashlib

from wardfs.cockpit import diffs
from wardfs.cockpit.pages.history import changed_since, losses, text_of
from wardfs.cockpit.visit import Page, Redirect, Visit
from wardfs.errors import Refused
from wardfs.messages import history, line, provenance
from wardfs.messages.provenance import UndoPlan, Who
from wardfs.messages.replies import ProposedFile
from wardfs.operations.history.undoing import without_change
from wardfs.text import counted, visible


def plan(visit: Visit) -> Page:
    if who := _who(visit):
        found = visit.get(UndoPlan, provenance.PlanUndo(**who.model_dump()))
        shown: dict[str, object] = {who.kind: who.id, "plan": _hash(found.files)}
    else:
        found, over = _plan_for_change(visit)
        shown = {"path": visit.text("path"), "version": visit.number("version"), "over": over}
    values = {
        "who": who,
        "plan": found,
        "files": diffs.of_files(found.files, diffs.Budget.of(visit)),
        "losses": [told for each in found.files for told in losses(visit, each.path, each.after)],
        "shown": shown if found.files else None,
    }
    return Page("undo", values)


def undo(visit: Visit) -> Redirect:
    if who := _who(visit):
        return _undo_writer(visit, who)
    path, version = visit.text("path"), visit.number("version")
    if (step := _step(visit)) is None or step.before != visit.number("over"):
        raise changed_since(path)
    command = history.Restore(path=path, without=(version, version), reason=visit.reason)
    said = f"Undid the change that made version {version} of {visible(path)}."
    return Redirect(said, visit.url("text", path=path), visit.order(command))


def _undo_writer(visit: Visit, who: Who) -> Redirect:
    files = visit.get(UndoPlan, provenance.PlanUndo(**who.model_dump())).files
    if not files or _hash(files) != visit.text("plan"):
        raise Refused("Nothing was undone: a file has changed since this was shown. Look again.")
    texts = list(map(provenance.NewText.of, files))
    warnings = visit.order(provenance.Undo(**who.model_dump(), files=texts, reason=visit.reason))
    stands = len(files) == 1 and files[0].after is not None
    to = visit.url("text", path=files[0].path) if stands else visit.url()
    said = f"Took back what that {who.kind} wrote, in {counted(len(files), 'file')}."
    return Redirect(said, to, warnings)


def _who(visit: Visit) -> Who | None:
    kind = next(filter(visit.text, ("process", "session")), None)
    return Who.model_validate({"kind": kind, "id": visit.text(kind)}) if kind else None


def _step(visit: Visit) -> history.Difference | None:
    version = visit.number("version")
    asked = history.PlanRestore(path=visit.text("path"), without=(version, version))
    return next(iter(visit.get(history.Restoration, asked).files), None)


def _plan_for_change(visit: Visit) -> tuple[UndoPlan, int | None]:
    """The file without one change, as the daemon will make it, and the version that it replaces."""
    path, version, files = visit.text("path"), visit.number("version"), []
    if step := _step(visit):
        old, new, now = (text_of(visit, path, n) for n in (step.after, version, step.before))
        after = without_change(old, new, now)
        files.append(ProposedFile(path=path, before=now, after=after, mode=None))
    found = UndoPlan(files=files, unsettled=[], copies=[], free_files=[], children=[])
    return found, step.before if step else None


def _hash(files: list[ProposedFile]) -> str:
    return hashlib.sha256(line(files)).hexdigest()
