"""One plan for one harness or for many: shown, carried out, and then reported from the facts."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import typer

from wardfs import harness_table as table
from wardfs import home
from wardfs.cli import session
from wardfs.cli.commands.connecting import folders
from wardfs.cli.commands.connecting.folders import Folder, Planner, Step
from wardfs.cli.commands.connecting.writing import Writer
from wardfs.cli.render import diffs
from wardfs.cli.render.output import say
from wardfs.client import ProposedFile
from wardfs.errors import Refused, WardError
from wardfs.harness import door, interlock
from wardfs.harness.recipes import Recipe
from wardfs.harness.settings import Rewrite
from wardfs.text import visible


def agrees(question: str, *, yes: bool) -> bool:
    if yes:
        return True
    if not session.at_terminal():
        raise Refused("Nothing was changed. To do what is shown, run it again with --yes.")
    return typer.confirm(question, default=True, err=True)


def must_see_home(harness: str, writer: Writer) -> None:
    """Refuse if its home is a ward that is down, and so would seem to have no settings."""
    row = table.HARNESSES[harness]
    more = [Path(table.COVEN.home(), "code")] if row is table.COVEN_CODE else []
    for folder in (Path(row.home()), *more):
        writer.must_see(folder)


def folders_of(recipe: Recipe) -> list[Folder]:
    return [Folder(home.resolved(x), name, recipe.harness) for x, name in recipe.folders.items()]


def homes_of(recipe: Recipe) -> list[Folder]:
    name = table.HARNESSES[recipe.harness].home_preset
    places = (home.resolved(recipe.once_moved(each)) for each in recipe.homes)
    return [Folder(each, name, recipe.harness) for each in places]


@dataclass(slots=True)
class SettingsChange:
    """All that changes in one harness's own files."""

    recipe: Recipe
    rewrites: list[Rewrite]

    def __bool__(self) -> bool:
        return bool(self.rewrites or self.recipe.move)

    def show(self, *, in_full: bool = True) -> None:
        if move := self.recipe.move:
            old, new = visible(str(move.old)), visible(str(move.new))
            say(f"Move {old} to {new} and leave a symlink, as `coven` would later do", "bold")
        for each in self.rewrites:
            path = str(each.file)
            if in_full and each.file not in self.recipe.files:
                diffs.show(ProposedFile(path=path, before=each.before, after=each.after, mode=None))
            else:
                verb = "Write" if each.before is None else "Change"
                say(f"{'Delete' if each.after is None else verb} {visible(path)}", "bold")

    def carry_out(self, writer: Writer) -> None:
        for each in self.rewrites:
            if (guard := writer.guard_of(each.file)) and not guard[0].has_key():
                raise Refused(
                    f"Nothing was changed: {visible(str(each.file))} is guarded, and there is no "
                    f"key at {visible(str(home.key_file()))} to sign for it. Set WARDFS_KEY."
                )
        if self.recipe.move:
            self.recipe.move.carry_out()
        for each in self.rewrites:
            writer.carry_out(each)


@dataclass(slots=True)
class Guarding:
    """The folders of a plan, and what has gone wrong in guarding them."""

    wanted: list[Folder]
    writer: Writer
    failures: dict[Path, WardError | OSError] = field(default_factory=dict)

    def plan(self) -> list[Step]:
        return Planner(self.writer).plan(self.wanted)

    def carry_out(self, step: Step) -> None:
        """A folder that fails is reported at the end, and does not stop the others."""
        try:
            folders.carry_out(step.folder, self.writer)
        except (WardError, OSError) as error:
            self.failures[step.folder.place] = error

    def outcome(self) -> list[Step]:
        """Look at each folder again. Only what a running ward guards now counts as guarded."""
        steps = [Planner(self.writer).look(each) for each in folders.unique(self.wanted)]
        for step in steps:
            step.problem = self.failures.get(step.folder.place, step.problem)
        return steps


def loose_settings(recipe: Recipe, writer: Writer) -> list[str]:
    """The files with our entries that lie outside the harness's home, and that no ward guards."""
    outside = (x for x in recipe.entries if not any(map(x.is_relative_to, recipe.homes)))
    found = []
    for file in outside:
        with suppress(WardError):
            if writer.guard_of(file):
                continue
        found.append(f"{file}, which names commands that the harness runs")
    return found


def missing_seeds(steps: list[Step]) -> list[str]:
    return [
        f"{visible(str(each.folder.place))} lacks files that its agent cannot make in a ward. "
        f"Put `{each.folder.harness}` on PATH, and run this again to copy its templates."
        for each in steps
        if each.lacks_seeds
    ]


def identity_warnings(harness: str, steps: list[Step]) -> list[str]:
    found = []
    for step in steps if harness in ("claude-code", "codex") else ():
        try:
            if step.is_guarded and step.folder.harness == harness and step.folder.place.is_dir():
                interlock.rehearse(harness, str(step.folder.place))
        except door.Failed as failure:
            found.append(f"Until this is put right, no compaction can go through: {failure}")
    return list(dict.fromkeys(found))
