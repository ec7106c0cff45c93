"""Finds coven's familiars, and the home of its engine, coven-code, which that may yet move."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from wardfs import harness_table as table
from wardfs import home
from wardfs.errors import BadInput
from wardfs.harness import settings
from wardfs.text import argument, some, visible


def familiars() -> dict[str, Path]:
    """Each familiar's workspace, by its id."""
    top = Path(table.COVEN.home())
    listed = settings.values(top / "familiars.toml").get("familiar")
    return {
        str(name): top / os.path.expanduser(str(each.get("workspace") or f"familiars/{name}"))
        for each in (listed if isinstance(listed, list) else ())
        if (name := settings.dig(each, "id"))
    }


def workspace(familiar: str) -> Path:
    known = familiars()
    if familiar not in known:
        there = f"It has {some(sorted(known))}." if known else "Set COVEN_HOME if it is elsewhere."
        file = visible(os.path.join(table.COVEN.home(), "familiars.toml"))
        raise BadInput(f"There is no familiar {visible(familiar)} in {file}. {there}")
    return known[familiar]


@dataclass(frozen=True, slots=True)
class Move:
    """What coven-code does to its home when `coven` first starts it, unless `new` has files.

    That would carry a ward away from the place that wardfs knows it by. So `connect` does it first.
    """

    old: Path
    new: Path

    def carry_out(self) -> None:
        self.new.parent.mkdir(0o700, parents=True, exist_ok=True)
        if self.new.exists():
            self.new.rmdir()
        if self.old.is_symlink():
            self.new.symlink_to(self.old.resolve())
            return
        self.old.mkdir(0o700, exist_ok=True)
        shutil.move(self.old, self.new)
        self.old.symlink_to(self.new)

    def leads_into_ward(self) -> bool:
        """Whether a guard stands in its way, and so in coven-code's too."""
        return self.old.exists() and home.holding(home.resolved(self.new)) is not None

    def wards(self) -> list[Path]:
        """The wards that it would carry away, or has."""
        records = home.survey(everyones=True)[0]
        return [each.directory for each in records if each.directory.is_relative_to(self.old)]


def every_engine_home() -> list[str]:
    """Each place where coven-code may have its home, however it is started."""
    homes = (*table.COVEN_CODE.homes(), os.path.join(table.COVEN.home(), "code"))
    return list(dict.fromkeys(map(os.path.realpath, homes)))


def engine_homes() -> tuple[list[Path], Move | None]:
    """The homes that coven-code has now, and the move that is still to come, if one is."""
    move, used = _move(), Path(table.COVEN_CODE.home())
    if move.old.is_symlink() and (lost := move.wards()):
        now = move.old.resolve() / lost[0].relative_to(move.old)
        raise BadInput(
            f"Nothing was changed: coven-code has moved {visible(str(move.old))}, and a ward with "
            f"it. Run `wardfs move {argument(str(lost[0]))} {argument(str(now))}`, and then this "
            "again."
        )
    is_taken = move.new.is_dir() and any(move.new.iterdir())
    is_same = move.new.name == move.old.name or move.new.resolve() == move.old.resolve()
    if not is_taken and not is_same and (move.old.is_dir() or used != move.new):
        return [move.old], move
    both = [each for each in (used, move.new) if each.is_dir()] or [used]
    return list(dict.fromkeys(map(home.resolved, both))), None


def warning(folder: Path) -> str | None:
    """Why a ward at this place would not last, if coven-code has yet to move it."""
    move = _move()
    if not folder.is_relative_to(move.old) or (move.new.is_dir() and any(move.new.iterdir())):
        return None
    return (
        f"The first time that `coven` starts coven-code, that will move {visible(str(move.old))}, "
        f"and wardfs will lose track of {visible(str(folder))}. Before then, run `wardfs unprotect "
        f"{argument(str(folder))}` and `wardfs connect coven-code`, which makes the move safely."
    )


def _move() -> Move:
    old, used = Path.home() / table.COVEN_CODE.folder, Path(table.COVEN_CODE.home())
    new = Path(table.COVEN.home(), "code") if used == old else used
    return Move(home.resolved(old.parent) / old.name, new)
