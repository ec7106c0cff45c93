"""setup: `protect` and `connect` for every agent on the machine, with one plan and one question."""

import io
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

import typer

from wardfs import harness_table as table
from wardfs import home
from wardfs.cli import session
from wardfs.cli.arguments import AsJson, DryRun
from wardfs.cli.commands import protect
from wardfs.cli.commands.connect import Yes
from wardfs.cli.commands.connecting import plan
from wardfs.cli.commands.connecting.folders import Folder, Need, Planner, Step
from wardfs.cli.commands.connecting.plan import Guarding, SettingsChange
from wardfs.cli.commands.connecting.writing import Writer
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.errors import WardError
from wardfs.harness import discovery, places
from wardfs.harness.recipes import NOTES_PRESET
from wardfs.policy import POLICY_FILE
from wardfs.setup import preflight
from wardfs.text import visible


def setup(
    ctx: typer.Context, yes: Yes = False, dry_run: DryRun = False, as_json: AsJson = False
) -> None:
    """Find the agents on this machine, show one plan, and protect and connect them all."""
    home.must_be_in_sight()
    machine = _Machine(session.starting_point(ctx))
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        steps = machine.guarding.plan()
        is_due = any(each.change for each in machine.agents) or any(x.is_due for x in steps)
        if is_due:
            machine.show(steps)
        is_done = not is_due
        if is_due and not dry_run and plan.agrees("\nDo all of that?", yes=yes):
            machine.carry_out(steps)
            is_done = True
        facts = machine.outcome(steps, is_done=is_done)
        if is_done:
            machine.tell(facts)
        else:
            say("\nNothing was changed." + (" Run it without --dry-run." if dry_run else ""))
    if as_json:
        output.print_json({**facts.as_json(), "dry_run": dry_run})
    if facts.has_failed if is_done else not dry_run:
        raise typer.Exit(1)


@dataclass(slots=True)
class _Agent:
    """One harness that is in use here."""

    harness: str
    change: SettingsChange | None = None
    problem: str | None = None
    unguarded: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        return table.HARNESSES[self.harness].title

    @property
    def obstacles(self) -> list[str]:
        """Why it is not connected, once the plan has been carried out."""
        if self.problem or self.change is None:
            return [f"{self.title}: {self.problem}"]
        return [f"{x} Put that right, and run this again." for x in self.change.recipe.obstacles]


@dataclass(slots=True)
class _Facts:
    agents: list[dict[str, object]]
    guarded: list[str]
    unguarded: list[str]
    next_steps: list[str]
    has_failed: bool

    def as_json(self) -> dict[str, object]:
        return {"harnesses": self.agents, "guarded": self.guarded, "unguarded": self.unguarded}


class _Machine:
    def __init__(self, cwd: Path) -> None:
        self._writer = Writer()
        self.agents = [self._agent(each, cwd) for each in discovery.in_use()]
        self.guarding = Guarding(self._folders(), self._writer)

    def _agent(self, harness: str, cwd: Path) -> _Agent:
        try:
            plan.must_see_home(harness, self._writer)
            recipe = discovery.recipe(harness, cwd, with_mcp=find_spec("mcp") is not None)
            return _Agent(harness, SettingsChange(recipe, recipe.rewrites(remove=False)))
        except (WardError, OSError) as error:
            cause = str(error).removeprefix("Nothing was changed: ")
            return _Agent(harness, problem=cause, unguarded=[f"all the files of {harness}"])

    def _folders(self) -> list[Folder]:
        """Each home that can be one ward, and the folders that such a ward would not cover."""
        recipes = {x.harness: x.change.recipe for x in self.agents if x.change is not None}
        others = [each for recipe in recipes.values() for each in plan.folders_of(recipe)]
        homes = []
        for agent in (each for each in self.agents if each.harness in recipes):
            for top in plan.homes_of(recipes[agent.harness]):
                if top not in others and (why := self._against(top, others)):
                    agent.unguarded.append(f"the instructions and settings in {why}")
                else:
                    homes.append(top)
        steps = Planner(self._writer).plan([*homes, *others])
        tops = {each.place for each in homes}
        covered = (each.folder for each in steps if each.is_guarded and each.ward in tops)
        implied = {each for each in covered if each.preset == NOTES_PRESET}  # there may be dozens
        return [each.folder for each in steps if each.folder not in implied]

    def _against(self, top: Folder, others: list[Folder]) -> str | None:
        """Why a harness's home should not become a ward, so that its parts can."""
        planner = Planner(self._writer)
        if (step := planner.look(top)).problem:
            return step.shortfall()
        inside = [x for x in others if top.place in x.place.parents and x.preset != NOTES_PRESET]
        for each in inside if step.need is Need.WARD else ():
            inner = planner.look(each)
            if (each.place / POLICY_FILE).exists() or (inner.need is Need.RULES and inner.problem):
                return (
                    f"{top.place}: wards cannot be nested, and {each.place} needs one of its own. "
                    "Move that folder out, and run this again."
                )
        return None

    def show(self, steps: list[Step]) -> None:
        for agent in self.agents:
            say(f"\n{agent.title}", "bold underline")
            if agent.change is not None:
                agent.change.show(in_full=False)
            own = (each for each in steps if each.folder.harness == agent.harness)
            lines = [line for each in own for line in each.lines()]
            lines += (f"Cannot protect {visible(each)}" for each in agent.unguarded)
            say("\n".join([*lines, *agent.obstacles]))
        say("\nTo see a harness's settings line by line, run `wardfs connect HARNESS --dry-run`.")

    def carry_out(self, steps: list[Step]) -> None:
        if any(each.is_due and each.need is Need.WARD for each in steps):
            preflight.require(trial=True)
        for agent in self.agents:
            try:
                if agent.change:
                    agent.change.carry_out(self._writer)
            except (WardError, OSError) as error:
                agent.problem = str(error)
        failed = {each.harness for each in self.agents if each.problem}
        for step in steps:
            if step.is_due and step.folder.harness not in failed:
                say(f"Protecting {visible(str(step.folder.place))}", "dim")
                with redirect_stdout(io.StringIO()):  # its table and its advice, for each ward
                    self.guarding.carry_out(step)

    def outcome(self, planned: list[Step], *, is_done: bool) -> _Facts:
        steps = self.guarding.outcome()
        has_failed = any(each.problem or each.free or each.lacks_seeds for each in steps)
        facts = _Facts([], [], [], plan.missing_seeds(steps), has_failed)
        facts.guarded = [str(each.folder.place) for each in steps if each.is_guarded]
        short = [x for x in steps if not x.is_guarded] if is_done else planned
        facts.unguarded = [x.shortfall() for x in short if is_done or x.problem or x.free]
        for agent in self.agents:
            change, takes_hooks = agent.change, agent.harness in places.HARNESSES
            is_connected = takes_hooks and not agent.obstacles and (is_done or not change)
            changed = [] if change is None or agent.problem else change.rewrites
            said = {"connected": is_connected, "changed": [str(each.file) for each in changed]}
            facts.agents.append({"harness": agent.harness, **said})
            facts.has_failed |= bool(agent.obstacles)
            facts.unguarded += agent.unguarded
            facts.next_steps += [*agent.obstacles, *plan.identity_warnings(agent.harness, steps)]
            if change is not None:
                facts.unguarded += plan.loose_settings(change.recipe, self._writer)
                facts.unguarded += change.recipe.limits
                facts.next_steps += change.recipe.next_steps if changed else ()
        facts.next_steps += (
            f"{table.HARNESSES[each].title} has never run here. Run it once, and then this again."
            for each in discovery.unused()
        )
        return facts

    def tell(self, facts: _Facts) -> None:
        if not self.agents:
            titles = ", ".join(each.title for each in table.HARNESSES.values())
            say(f"No agent was found. wardfs looks for the homes of {titles}.")
            say("To guard the folder of any other agent, run `wardfs protect DIR`.")
        connected = [str(each["harness"]) for each in facts.agents if each["connected"]]
        rows = [("Protected", each) for each in facts.guarded]
        rows += [("Connected", f"{each}, from its next start") for each in connected]
        rows += [("Unguarded", each) for each in facts.unguarded]
        rows += [("Next", each) for each in dict.fromkeys(facts.next_steps)]
        if facts.guarded and (record := home.holding(Path(facts.guarded[0]))):
            rows += [
                ("To edit", "run `wardfs edit FILE` there. Any other write counts as the agent's."),
                ("To review", "`wardfs review --all`. Changes made in a harness's menus wait too."),
                (
                    "Back up",
                    f"each ward with `wardfs backup FILE`, and your key, {home.key_file()}",
                ),
                *protect.prospects(record, self._writer.session(record).status()),
                ("To undo", "`wardfs disconnect HARNESS` and `wardfs unprotect DIR`"),
            ]
        if rows:
            say()
            output.labelled(rows)
