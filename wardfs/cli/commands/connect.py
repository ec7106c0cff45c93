"""connect, disconnect. Both show all, ask, and only then change anything."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from wardfs import home
from wardfs.cli import session
from wardfs.cli.arguments import AsJson, DryRun
from wardfs.cli.commands.connecting import plan, writing
from wardfs.cli.commands.connecting.folders import Planner, Step
from wardfs.cli.commands.connecting.plan import Guarding, SettingsChange
from wardfs.cli.commands.connecting.writing import Writer
from wardfs.cli.commands.hook import Harness
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.errors import BadInput, NoDaemon, Refused
from wardfs.harness import recipes
from wardfs.harness.recipes import Recipe
from wardfs.text import argument, visible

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
    writer: Writer = field(default_factory=Writer)

    def make(self) -> None:
        change = self._change(remove=False)
        recipe = change.recipe
        guarding = Guarding(plan.folders_of(recipe), self.writer)
        steps = guarding.plan()
        if steps and all(each.problem for each in steps):
            causes = "\n".join(f"Cannot protect {each.shortfall()}" for each in steps)
            kind = NoDaemon if isinstance(steps[0].problem, NoDaemon) else BadInput
            raise kind(f"Nothing was changed.\n{causes}")
        with redirect_stdout(sys.stderr if self.as_json else sys.stdout):
            change.show()
            say("\n".join(line for each in steps for line in each.lines()))
            if change and self._agrees("Change these settings?"):
                change.carry_out(self.writer)
            elif change and not self.dry_run:
                raise Refused("Nothing was changed.")
            for step in steps:
                if step.is_due and self._agrees(f"Do that to {visible(str(step.folder.place))}?"):
                    say()
                    guarding.carry_out(step)
            outcome = guarding.outcome()
            left = [
                each.shortfall()
                for each in (steps if self.dry_run else outcome)
                if each.problem or each.free or not (each.is_guarded or self.dry_run)
            ]
            left += self._beyond(recipe)
            self._conclude(recipe, left, outcome)
        guarded = [str(each.folder.place) for each in outcome if each.is_guarded]
        is_connected = not (recipe.obstacles or (self.dry_run and change))
        self._report(change, guarded=guarded, unguarded=left, connected=is_connected)
        if any(each.problem or each.lacks_seeds for each in (steps if self.dry_run else outcome)):
            raise typer.Exit(1)

    def undo(self) -> None:
        change = self._change(remove=True)
        places = [*plan.folders_of(change.recipe), *plan.homes_of(change.recipe)]
        wards = filter(None, (home.holding(each.place) for each in places))
        guarded = list(dict.fromkeys(str(each.directory) for each in wards))
        with redirect_stdout(sys.stderr if self.as_json else sys.stdout):
            change.show()
            if not change:
                say(f"{self.harness} is not connected.")
            elif self._agrees("Change these settings?"):
                change.carry_out(self.writer)
                writing.tidy({file.parent for file in change.recipe.files})
                say(f"{self.harness} is disconnected. Restart it if it runs.", "green")
            else:
                say("Nothing was changed.")
            for folder_name in guarded:
                say(f"Still guarded, until you run: wardfs unprotect {argument(folder_name)}")
        self._report(change, guarded=guarded)

    def _change(self, *, remove: bool) -> SettingsChange:
        plan.must_see_home(self.harness, self.writer)
        with_mcp = find_spec("mcp") is not None
        recipe = recipes.recipe(self.harness, self.cwd, with_mcp=with_mcp, remove=remove)
        return SettingsChange(recipe, recipe.rewrites(remove=remove))

    def _beyond(self, recipe: Recipe) -> list[str]:
        """What the harness obeys or remembers outside the folders that `connect` guards."""
        wanted = {each.place for each in plan.folders_of(recipe)}
        homes = [
            f"the instructions, settings and other memory in {each.place}; see `wardfs setup`"
            for each in plan.homes_of(recipe)
            if each.place not in wanted
            and not (home.holding(each.place) and Planner(self.writer).look(each).is_guarded)
        ]
        loose = plan.loose_settings(recipe, self.writer)
        return [*recipe.unguarded, *homes, *loose, *recipe.limits]

    def _agrees(self, question: str) -> bool:
        return not self.dry_run and plan.agrees(question, yes=self.yes)

    def _conclude(self, recipe: Recipe, unguarded: list[str], outcome: list[Step]) -> None:
        if self.dry_run:
            say("\nNothing was changed. Run it without --dry-run to connect.")
        elif recipe.obstacles:
            say(f"\n{self.harness} has the settings, but will not use them yet.", "yellow")
        else:
            say(f"\n{self.harness} is connected, from its next start.", "green")
        obstacles = [f"{each} Put that right, and connect again." for each in recipe.obstacles]
        next_steps = [
            *obstacles,
            *plan.missing_seeds(outcome),
            *plan.identity_warnings(self.harness, outcome),
            *recipe.next_steps,
        ]
        output.labelled(
            [*(("Unguarded", each) for each in unguarded), *(("Next", each) for each in next_steps)]
        )

    def _report(self, change: SettingsChange, **more: object) -> None:
        if self.as_json:
            said = {"harness": self.harness, "changed": [str(x.file) for x in change.rewrites]}
            output.print_json({**said, **more, "dry_run": self.dry_run})
