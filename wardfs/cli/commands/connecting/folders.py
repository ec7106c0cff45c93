"""Plans how each of a harness's folders will be guarded, does that, and checks what came of it."""

from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from pathlib import Path

from wardfs import home
from wardfs.cli.commands import protect
from wardfs.cli.commands.connecting.writing import Writer
from wardfs.errors import BadInput, WardError
from wardfs.harness import nesting, openclaw
from wardfs.harness.settings import Rewrite
from wardfs.policy import POLICY_FILE, Policy, load, preset
from wardfs.setup import survey
from wardfs.text import some, visible

_loaded = cache(load)  # twenty projects may share one ward


class Need(Enum):
    NOTHING = auto()
    WARD = auto()  # of its own
    RULES = auto()  # in the ward round it


@dataclass(frozen=True, slots=True)
class Folder:
    place: Path
    preset: str
    harness: str


@dataclass(slots=True)
class Step:
    folder: Folder
    need: Need = Need.NOTHING
    ward: Path | None = None  # that has it, or will
    seeds: dict[str, bytes] = field(default_factory=dict)
    free: list[str] = field(default_factory=list)  # vital files that the owner's rules leave free
    has_own_rules: bool = False
    problem: WardError | OSError | None = None
    lacks_seeds: bool = False  # a ward has it anyway, but the harness cannot start there

    @property
    def is_due(self) -> bool:
        return not self.problem and (self.need is not Need.NOTHING or bool(self.seeds))

    @property
    def is_guarded(self) -> bool:
        return not self.problem and self.need is Need.NOTHING and not self.free

    def shortfall(self) -> str:
        """What is unguarded here, and why."""
        place = visible(str(self.folder.place))
        if self.problem:
            cause = " ".join(str(self.problem).removeprefix(f"{place} was not protected:").split())
            return f"{place}: {cause}"
        if self.free:
            edit = f"Add rules with `wardfs edit {POLICY_FILE}` there."
            return f"{some(self.free)} in {place}, which its {POLICY_FILE} leaves free. {edit}"
        return place

    def lines(self) -> list[str]:
        """The step, for a person who is about to agree to it."""
        if self.problem or (self.free and self.need is Need.NOTHING):
            return [f"Cannot protect {self.shortfall()}"]
        rules = (
            f"its own {POLICY_FILE}" if self.has_own_rules else f"the {self.folder.preset} preset"
        )
        ward = visible(str(self.ward))
        if self.need is Need.WARD:
            state = f"to be protected, by {rules}"
        elif self.need is Need.RULES:
            state = f"to be protected, by adding the rules of {rules} to the ward at {ward}"
        elif self.ward == self.folder.place:
            state = "guarded already"
        else:
            state = f"covered by the ward at {ward}"
        found = [f"{visible(str(self.folder.place))}: {state}"]
        if self.free:
            found.append(f"  Those rules leave free: {some(self.free)}")
        if self.seeds:
            found.append(
                f"  It cannot start without these, which go in as yours: {some([*self.seeds])}"
            )
        return found


class Planner:
    """Looks at folders, outer ones first, as if the steps that it has given were done."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._planned: dict[Path, bytes] = {}  # a ward's folder: its ward.toml to be

    def plan(self, folders: list[Folder]) -> list[Step]:
        places = {each.place for each in folders}
        order = sorted(unique(folders), key=lambda x: len(places.intersection(x.place.parents)))
        return list(map(self.look, order))

    def look(self, folder: Folder) -> Step:
        step = Step(folder)
        try:
            self._fill_in(step)
        except (WardError, OSError) as error:
            step.problem = error
        return step

    def _fill_in(self, step: Step) -> None:
        place, name = step.folder.place, step.folder.preset
        step.ward = next((each for each in self._planned if place.is_relative_to(each)), None)
        if not step.ward and (record := home.holding(place)):
            step.ward = record.directory
            self._planned[step.ward] = self._writer.session(record).read(POLICY_FILE)
        try:
            step.seeds = _seeds(step.folder)
        except BadInput:
            if step.ward is None:
                raise
            step.lacks_seeds = True
        if step.ward is None:
            step.need, step.has_own_rules = Need.WARD, (place / POLICY_FILE).exists()
            self._planned[place] = _rules_for(place, None if step.has_own_rules else name)
            step.ward = place
        text = self._planned[step.ward]
        policy = _loaded(text)
        if step.ward == place:
            step.free = _left_free(step.folder, policy)
            return
        inner = str(place.relative_to(step.ward))
        if nesting.looser(name, inner, lambda each: policy.rule(each).tier):
            step.need = Need.RULES
            self._planned[step.ward] = nesting.extended(text, inner, name)


def unique(folders: list[Folder]) -> list[Folder]:
    """The first that is wanted at each place."""
    found: dict[Path, Folder] = {}
    for each in folders:
        found.setdefault(each.place, each)
    return list(found.values())


def carry_out(folder: Folder, writer: Writer) -> None:
    """Guard the folder, going by how things are now: an earlier step may have failed."""
    step, place = Planner(writer).look(folder), folder.place
    if step.problem:
        raise step.problem
    place.mkdir(parents=True, exist_ok=True)
    if step.need is Need.RULES and step.ward:
        before = (file := step.ward / POLICY_FILE).read_bytes()
        after = nesting.extended(before, str(place.relative_to(step.ward)), folder.preset)
        writer.carry_out(Rewrite(file, before, after))
    for name, data in step.seeds.items():  # `protect` takes what it finds as the principal's
        writer.carry_out(Rewrite(place / name, None, data))
    if step.need is Need.WARD:
        protect.guard(place, None if step.has_own_rules else folder.preset, None)


def _rules_for(place: Path, name: str | None) -> bytes:
    """The ward.toml that a ward here would have. Raises if there can be none."""
    advice = "To have one ward here, unprotect those inside it, and run this again."
    if why := survey.unfit(place, advice):
        raise BadInput(why)
    if place.exists():
        survey.plan(place, name)
    return preset(name, "SHA256:") if name else (place / POLICY_FILE).read_bytes()


def _left_free(folder: Folder, policy: Policy) -> list[str]:
    names = (each for each in nesting.vital(folder.preset) if not policy.rule(each).guarded)
    return [each for each in names if (folder.place / each).exists()]


def _seeds(folder: Folder) -> dict[str, bytes]:
    """The files that the harness would make as it starts, and could not make in a ward."""
    if (folder.harness, folder.preset) == ("openclaw", "default"):
        return openclaw.templates(folder.place)
    if folder.preset == "hermes" and not (folder.place / "SOUL.md").exists():
        return {"SOUL.md": b""}  # which it takes to mean its built-in identity
    return {}
