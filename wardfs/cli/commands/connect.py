"""connect, disconnect. Both show all, ask, and only then change anything."""

import sys
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from wardfs import home
from wardfs.cli import session
from wardfs.cli.arguments import AsJson, DryRun
from wardfs.cli.commands import protect
from wardfs.cli.commands.hook import Harness
from wardfs.cli.render import diffs, output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import ProposedFile, Refused
from wardfs.harness import door, interlock, openclaw, recipes
from wardfs.harness.recipes import Recipe
from wardfs.harness.settings import Rewrite
from wardfs.text import argument, some, visible

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing, and do all that is shown.")]


def connect(
    ctx: typer.Context,
    harness: Harness,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Guard a harness's memory, and install its hooks and the MCP server."""
    Connection(harness, session.starting_point(ctx), yes, dry_run, as_json).make()


def disconnect(
    ctx: typer.Context,
    harness: Harness,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Take wardfs out of a harness's settings. Its folders stay guarded."""
    Connection(harness, session.starting_point(ctx), yes, dry_run, as_json).undo()


@dataclass(frozen=True, slots=True)
class Connection:
    harness: str
    cwd: Path
    yes: bool
    dry_run: bool
    as_json: bool

    def make(self) -> None:
        with_mcp = find_spec("mcp") is not None
        recipe = recipes.recipe(self.harness, self.cwd, with_mcp=with_mcp, remove=False)
        if not with_mcp:
            recipe.next_steps.append(
                "For the MCP server, install wardfs's extra `mcp` and connect again."
            )
        rewrites = recipe.rewrites(remove=False)
        folders = {home.resolved(folder): preset for folder, preset in recipe.folders.items()}
        seeds = {each: self._templates(each) for each in folders}
        new = [each for each in folders if not home.holding(each)]
        with redirect_stdout(sys.stderr if self.as_json else sys.stdout):
            self._show(recipe, rewrites)
            for folder in folders:
                state = f"to be protected, by the {folders[folder]} preset or its own ward.toml"
                say(f"{visible(str(folder))}: {state if folder in new else 'guarded already'}")
                if seeds[folder]:
                    say(f"  OpenClaw's templates go in as yours: {some(list(seeds[folder]))}")
            if rewrites and self._agrees("Change these settings?"):
                for each in rewrites:
                    each.carry_out()
            elif rewrites and not self.dry_run:
                raise Refused("Nothing was changed.")
            for folder, preset in folders.items():
                if (folder in new or seeds[folder]) and self._agrees(
                    f"Do that to {visible(str(folder))}?"
                ):
                    _guard(folder, preset, seeds[folder])
            guarded = [each for each in folders if home.holding(each)]
            left = [str(each) for each in folders if each not in guarded and not self.dry_run]
            self._conclude(
                [*left, *recipe.unguarded], [*self._warnings(guarded), *recipe.next_steps]
            )
        self._report(rewrites, guarded=list(map(str, guarded)), unguarded=left + recipe.unguarded)

    def undo(self) -> None:
        recipe = recipes.recipe(self.harness, self.cwd, with_mcp=True, remove=True)
        rewrites = recipe.rewrites(remove=True)
        guarded = [
            str(ward.directory) for f in recipe.folders if (ward := home.holding(home.resolved(f)))
        ]
        with redirect_stdout(sys.stderr if self.as_json else sys.stdout):
            self._show(recipe, rewrites)
            if not rewrites:
                say(f"{self.harness} is not connected.")
            elif self._agrees("Change these settings?"):
                for each in rewrites:
                    each.carry_out()
                for folder in {file.parent for file in recipe.files}:
                    with suppress(OSError):
                        folder.rmdir()
                say(f"{self.harness} is disconnected. Restart it if it runs.", "green")
            else:
                say("Nothing was changed.")
            for folder_name in guarded:
                say(f"Still guarded, until you run: wardfs unprotect {argument(folder_name)}")
        self._report(rewrites, guarded=guarded)

    def _templates(self, folder: Path) -> dict[str, bytes]:
        if self.harness != "openclaw":
            return {}
        if record := home.holding(folder):
            Session(record).largest_file()  # unmounted, it would seem to have no files
        return openclaw.templates(folder)

    def _show(self, recipe: Recipe, rewrites: list[Rewrite]) -> None:
        for each in rewrites:
            if each.file in recipe.files:
                verb = "Delete" if each.after is None else "Write"
                say(f"{verb} {visible(str(each.file))}", "bold")
            else:
                path = str(each.file)
                diffs.show(ProposedFile(path=path, before=each.before, after=each.after, mode=None))

    def _agrees(self, question: str) -> bool:
        if self.dry_run or self.yes:
            return not self.dry_run
        if not session.at_terminal():
            raise Refused("Nothing was changed. To do what is shown, run it again with --yes.")
        return typer.confirm(question, default=True, err=True)

    def _warnings(self, guarded: list[Path]) -> list[str]:
        found = []
        for folder in guarded if self.harness in ("claude-code", "codex") else ():
            try:
                interlock.injection(self.harness, door.ward_of(str(folder)))
            except door.Failed as failure:
                found.append(f"Until this is put right, no compaction can go through: {failure}")
        return found

    def _conclude(self, unguarded: list[str], next_steps: list[str]) -> None:
        if self.dry_run:
            say("\nNothing was changed. Run it without --dry-run to connect.")
        else:
            say(f"\n{self.harness} is connected, from its next start.", "green")
        output.labelled(
            [*(("Unguarded", each) for each in unguarded), *(("Next", each) for each in next_steps)]
        )

    def _report(self, rewrites: list[Rewrite], **more: list[str]) -> None:
        if self.as_json:
            said = {"harness": self.harness, "changed": [str(each.file) for each in rewrites]}
            output.print_json({**said, **more, "dry_run": self.dry_run})


def _guard(folder: Path, preset: str, seeds: dict[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if record := home.holding(folder):
        ward = Session(record, folder)
        for name, data in seeds.items():
            ward.put(ward.path(name), data)
        return
    for name, data in seeds.items():  # `protect` takes what it finds as the principal's
        with (folder / name).open("xb") as out:
            out.write(data)
    has_rules = (folder / "ward.toml").exists()
    say()
    protect.guard(folder, None if has_rules else preset, None)
