"""move."""

from pathlib import Path
from typing import Annotated

import typer

from wardfs import home
from wardfs.cli import session, workdir
from wardfs.cli.arguments import AsJson
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import BadInput
from wardfs.harness import old_paths
from wardfs.home import Record
from wardfs.messages.relocation import Relocate
from wardfs.setup import finding, moving, survey
from wardfs.setup.moving import Moved
from wardfs.setup.service import launch
from wardfs.text import argument, visible

Old = Annotated[str, typer.Argument(metavar="OLD", help="The ward's folder, or where it was.")]
New = Annotated[str, typer.Argument(metavar="NEW", help="Its new path, or where it is now.")]


def move(ctx: typer.Context, old: Old, new: New, as_json: AsJson = False) -> None:
    """Give a ward another path, with its history, its proposals and its unit."""
    source, target = (session.starting_point(ctx, each) for each in (old, new))
    there = home.holding(target)
    if there and there.directory == target and moving.is_unfinished(there, source):
        there.must_be_in_reach()
        done, is_mounted = moving.finish(there, source), Session(there).is_running()
        done.to_do.extend(old_paths.advice(source, target))
    else:
        ward = Session(_ward_of(source))
        is_mounted, source = ward.is_running(), ward.record.directory
        done = relocate(ward, target)
    if not as_json:
        say(f"The ward at {visible(str(source))} has moved to {visible(str(target))}.", "green")
    tell(done)
    if not is_mounted:
        output.warn(f"It is not mounted. {done.record.command('mount')} brings its files back.")
    elif done.record != there and (warning := launch.start(done.record)):
        output.warn(warning)
    if as_json:
        said = {"directory": str(target), "was": str(source), "mounted": is_mounted}
        output.print_json({**said, "to_do": done.to_do})
    if workdir.HERE.is_relative_to(source):
        here = target / workdir.HERE.relative_to(source)
        output.warn(f"Your shell is still in the old folder. Run: cd {argument(str(here))}")
    else:
        session.hint_at_cd(target, is_new=is_mounted)


def relocate(ward: Session, new: Path) -> Moved:
    """Move a ward, with the principal's signature, and leave it unmounted."""
    record, order = ward.record, Relocate(file=str(new))
    moving.check(record, new)
    users = [each for place in (record.directory, new) for each in survey.users_of(place)]
    ward.order(order) if ward.is_running() else ward.order_offline(order)
    done = moving.move(record, new)
    done.to_do.extend(old_paths.advice(record.directory, new))
    if users:
        done.to_do.append(f"Restart these, which still use the old folder: {', '.join(users)}")
    return done


def tell(done: Moved) -> None:
    for each in done.to_do:
        output.warn(visible(each))


def _ward_of(folder: Path) -> Record:
    if not home.holding(folder) and (found := finding.ward_at(folder)) and found[1] == folder:
        return found[0]
    if (record := home.find(folder)).directory != folder:
        raise BadInput(
            f"{visible(str(folder))} is inside the ward at {visible(str(record.directory))}. "
            "`wardfs move` takes a ward's own folder. To rename a file in it, use `mv`."
        )
    return record
