"""status, list."""

import sys
from typing import Any

import typer

from wardfs import home, mountpoint
from wardfs.cli import output, session
from wardfs.cli.arguments import AllWards
from wardfs.cli.output import AsJson, say
from wardfs.cli.session import Session
from wardfs.client import NoDaemon, Status, SurfaceStatus, WardError
from wardfs.home import Record
from wardfs.text import argument, counted, size, visible

_LEVELS = {
    "mount": "nothing gets past the gate in this folder. A program that runs as your user could "
    "still reach the vault, the daemon or an unencrypted key; changes to the vault are detected.",
    "sandbox": "what `wardfs run` has started cannot reach the vault, the daemon or the key, and "
    "can neither unmount nor move the folder. A program started in any other way still could.",
    "system": "the agent's user cannot reach the vault, the daemon or the key, and can neither "
    "unmount nor move the folder, however the agent is started.",
}
_SHORT_OF_SYSTEM = "a system ward, but the agent's user has a way round it: see the warnings."
_SCREENFUL = 30
_TENSION_STYLES = {"Holds": "green", "Frayed": "bold yellow", "Snapped": "bold red"}


def status(ctx: typer.Context, every: AllWards = False, as_json: AsJson = False) -> None:
    """Say whether the ward is healthy, and what waits for you."""
    if not every:
        ward = session.chosen(ctx)
        found = ward.status()
        output.print_json(found) if as_json else _show(ward.record, found)
        raise typer.Exit(_exit_code(found))
    wards, code = _look_at_all()
    if as_json:
        output.print_json([_as_json(record, each) for record, each in wards])
    for number, (record, each) in enumerate(() if as_json else wards):
        if number:
            say()
        _show(record, each) if isinstance(each, Status) else say(str(each), "red")
    raise typer.Exit(code)


def list_wards(as_json: AsJson = False) -> None:
    """List every ward, with its health."""
    wards, _ = _look_at_all()
    if as_json:
        output.print_json([_as_json(record, each, exclude={"surfaces"}) for record, each in wards])
    elif wards:
        output.table(("FOLDER", "HEALTH", "GUARDED", "WAITING"), (_row(*each) for each in wards))
    else:
        home.must_be_in_sight()
        say("There is no ward yet. Make one with `wardfs protect DIR`.")


def level(record: Record, found: Status) -> str:
    is_short = record.is_system and found.level != "system"
    return f"{found.level}: {_SHORT_OF_SYSTEM if is_short else _LEVELS[found.level]}"


def _look_at_all() -> tuple[list[tuple[Record, Status | WardError]], int]:
    records, unreadable = home.survey()
    for error in unreadable:
        output.warn(str(error), "red")
    wards: list[tuple[Record, Status | WardError]] = []
    for record in records:
        try:
            wards.append((record, Session(record).status()))
        except WardError as error:
            wards.append((record, error))
    return wards, max([int(bool(unreadable)), *(_exit_code(each) for _, each in wards)])


def _exit_code(found: Status | WardError) -> int:
    if isinstance(found, WardError):
        return found.exit_code
    return int(not found.healthy) if found.mounted else NoDaemon.exit_code


def _as_json(
    record: Record, found: Status | WardError, exclude: set[str] | None = None
) -> dict[str, Any]:
    if isinstance(found, Status):
        return {**found.model_dump(exclude=exclude), "healthy": found.healthy}
    return {
        "directory": str(record.directory),
        "mounted": False,
        "healthy": False,
        "error": str(found),
    }


def _health(record: Record, found: Status) -> tuple[str, str]:
    tensions = [surface.tension for surface in found.surfaces]
    troubles = [f"{n} {t.lower()}" for t in ("Snapped", "Frayed") if (n := tensions.count(t))]
    if not found.mounted:
        is_dead = mountpoint.is_mounted(record.directory)
        troubles.insert(0, "its daemon has died" if is_dead else "not mounted")
    return (", ".join(troubles), "bold red") if troubles else ("healthy", "green")


def _row(record: Record, found: Status | WardError) -> tuple[output.Cell, ...]:
    if isinstance(found, WardError):
        return str(record.directory), (str(found), "red"), "", ""
    return found.directory, _health(record, found), f"{len(found.surfaces):,}", f"{found.pending:,}"


def _show(record: Record, found: Status) -> None:
    waiting = "no proposals"
    if found.oldest_pending:
        since = output.when(found.oldest_pending)
        waiting = f"{counted(found.pending, 'proposal')}, since {since}: see `wardfs proposals`"
    facts: list[tuple[str, output.Cell]] = [
        ("Ward", (found.directory, "bold")),
        ("Health", _health(record, found)),
        ("Waiting", (waiting, "yellow" if found.pending else "")),
        ("Level", level(record, found)),
        ("Vault", found.vault),
        ("History", size(found.store_bytes)),
    ]
    output.labelled(facts)
    say()
    ranked = sorted(found.surfaces, key=lambda each: (each.tension == "Holds", each.tier))
    shown = ranked[:_SCREENFUL] if sys.stdout.isatty() else ranked
    output.table(("FILE", "TIER", "TENSION", "VERSION", "SIZE"), map(_surface_row, shown))
    if len(shown) < len(ranked):
        say(f"and {len(ranked) - len(shown):,} more: `wardfs status | less` lists them all", "dim")
    for surface in ranked:
        if surface.message:
            say(f"\n{visible(surface.message)}", "red")
            say(_way_back(surface))
    for warning in found.warnings:
        say(f"\n{warning}", "yellow")
    if not found.mounted:
        say(f"\nThe agent cannot reach its files. Run {record.command('mount')}.", "bold")


def _surface_row(surface: SurfaceStatus) -> tuple[output.Cell, ...]:
    return (
        surface.path,
        output.tier(surface.tier, surface.keep),
        (surface.tension.lower(), _TENSION_STYLES[surface.tension]),
        str(surface.version or ""),
        "" if surface.size is None else size(surface.size),
    )


def _way_back(surface: SurfaceStatus) -> str:
    name = argument(surface.path)
    if surface.tension == "Snapped":
        return f"It is read-only. `wardfs reweave {name} --reason ...` starts it afresh."
    undoes = "sets it aside" if surface.version is None else "puts the committed version back"
    return f"`wardfs repair {name}` {undoes}; with --adopt, it keeps what is in the vault."
