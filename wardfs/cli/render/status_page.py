"""How a ward's status reads. `quick_status` shares it, so it loads neither typer nor pydantic."""

import sys
from typing import TYPE_CHECKING

from wardfs import mountpoint
from wardfs.cli.render import lease_summary, output
from wardfs.cli.render.output import say
from wardfs.home import Record
from wardfs.text import argument, counted, size, visible

if TYPE_CHECKING:
    from wardfs.client import Status, SurfaceStatus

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


def level(record: Record, found: "Status") -> str:
    is_short = record.is_system and found.level != "system"
    return f"{found.level}: {_SHORT_OF_SYSTEM if is_short else _LEVELS[found.level]}"


def health(record: Record, found: "Status") -> tuple[str, str]:
    troubles = [cause.words for cause in getattr(found, "causes", ())]  # `quick_status` has none
    if not (found.mounted or found.displaced):
        is_dead = mountpoint.is_mounted(record.directory)
        troubles.insert(0, "its daemon has died" if is_dead else "not mounted")
    return (", ".join(troubles), "bold red") if troubles else ("healthy", "green")


def show(record: Record, found: "Status") -> None:
    waiting = "no proposals"
    if found.oldest_pending:
        since = output.when(found.oldest_pending)
        waiting = f"{counted(found.pending, 'proposal')}, since {since}: see `wardfs proposals`"
    facts: list[tuple[str, output.Cell]] = [
        ("Ward", (found.directory, "bold")),
        ("Health", health(record, found)),
        ("Waiting", (waiting, "yellow" if found.pending else "")),
        ("Level", level(record, found)),
        ("Vault", found.vault),
        ("History", size(found.store_bytes)),
    ]
    for lease in map(dict, getattr(found, "leases", ())):  # an older daemon has none
        facts.append((f"Lease {lease['id']}", (lease_summary.terms(lease), "yellow")))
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
    if told := getattr(found, "lease_run_out", None) or before_the_interview(found):
        say(f"\n{told}")
    for warning in found.warnings:
        say(f"\n{warning}", "yellow")
    if not (found.mounted or found.displaced):
        say(f"\nThe agent cannot reach its files. Run {record.command('mount')}.", "bold")


def before_the_interview(found: "Status") -> str | None:
    """OpenClaw leaves BOOTSTRAP.md in a workspace until its agent has written who it is."""
    tiers = {each.path: each.tier for each in found.surfaces}
    if "BOOTSTRAP.md" not in tiers or tiers.get("SOUL.md", 0):
        return None
    return None if getattr(found, "leases", None) else lease_summary.INTERVIEW


def _surface_row(surface: "SurfaceStatus") -> tuple[output.Cell, ...]:
    return (
        surface.path if surface.link is None else f"{surface.path} -> {surface.link}",
        output.tier(surface.tier, surface.keep),
        (surface.tension.lower(), _TENSION_STYLES[surface.tension]),
        str(surface.version or ""),
        "" if surface.size is None else size(surface.size),
    )


def _way_back(surface: "SurfaceStatus") -> str:
    name = argument(surface.path)
    if surface.tension == "Snapped":
        return f"It is read-only. `wardfs reweave {name} --reason ...` starts it afresh."
    undoes = "sets it aside" if surface.version is None else "puts the committed version back"
    return f"`wardfs repair {name}` {undoes}; with --adopt, it keeps what is in the vault."
