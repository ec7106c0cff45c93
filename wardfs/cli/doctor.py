"""doctor."""

import textwrap
from contextlib import suppress

import typer

from wardfs import home
from wardfs.cli import checkup, output, session, status_page
from wardfs.cli.arguments import WardFolder
from wardfs.cli.output import AsJson, say
from wardfs.errors import StoreBroken
from wardfs.home import Record


def doctor(ctx: typer.Context, folder: WardFolder = None, as_json: AsJson = False) -> None:
    """Find what is wrong with the set-up, and say how to mend it. It changes nothing."""
    home.must_be_in_sight()
    machine = checkup.of_machine()
    reports = [checkup.of_ward(record) for record in _wards(ctx, folder)]
    notes = [*machine, *(note for report in reports for note in report.notes)]
    is_ok = not any(note.severity == "fault" for note in notes)
    if as_json:
        wards = [
            {"directory": str(r.record.directory), "level": r.status.level if r.status else None}
            for r in reports
        ]
        output.print_json({"ok": is_ok, "wards": wards, "findings": [n._asdict() for n in notes]})
        raise typer.Exit(int(not is_ok))
    say("This machine", "bold")
    _show(machine, "FUSE works.")
    for report in reports:
        say(f"\n{report.record.directory}", "bold")
        if report.status:
            say(f"  level    {status_page.level(report.record, report.status)}")
        _show(report.notes, "It is mounted, answers, and returns after a reboot.")
    if not reports:
        say("\nThere is no ward yet. Make one with `wardfs protect DIR`.")
    raise typer.Exit(int(not is_ok))


def _wards(ctx: typer.Context, folder: str | None) -> list[Record]:
    """The one that is named or that the shell is in, and else all."""
    if folder is not None or ctx.find_root().params.get("directory") is not None:
        return [session.chosen(ctx, folder).record]
    with suppress(StoreBroken):  # that is one of the findings
        if around := home.holding(session.starting_point(ctx)):
            return [around]
    return home.survey()[0]


def _show(notes: list[checkup.Note], or_else: str) -> None:
    for note in notes:
        say(f"  {note.severity:9}{note.problem}", "red" if note.severity == "fault" else "yellow")
        say(textwrap.indent(note.fix, " " * 11))
    if not notes:
        say(f"  {'ok':9}{or_else}", "green")


COMMANDS = (doctor,)
