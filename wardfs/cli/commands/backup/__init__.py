"""backup, export."""

import os
from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated, Any

import typer
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wardfs import home, signing
from wardfs.cli import session, workdir
from wardfs.cli.arguments import AsJson
from wardfs.cli.commands.backup import schedule
from wardfs.cli.commands.backup.schedule import KEPT
from wardfs.cli.commands.protect import stages, top_of
from wardfs.cli.render import output
from wardfs.cli.render.output import say, warn
from wardfs.cli.session import Session
from wardfs.client import BadInput, Outcome, keyfile
from wardfs.home import Record
from wardfs.messages import Message, carry
from wardfs.messages.upkeep import MOST_KEPT
from wardfs.policy import Tier
from wardfs.setup.backup import create as backups
from wardfs.setup.backup import outfile, scheduled, weave_export
from wardfs.setup.backup.packing import UNREADABLE
from wardfs.text import counted, size, some, visible

NewFile = Annotated[str, typer.Argument(metavar="FILE", help="The file to make.")]


def backup(
    ctx: typer.Context,
    file: Annotated[
        str | None,
        typer.Argument(metavar="FILE", help="The file to make or, with --every, their folder."),
    ] = None,
    every: Annotated[
        str | None,
        typer.Option(metavar="PERIOD", help="Back up by a timer: hour, 6h, day, week or never."),
    ] = None,
    keep: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, max=MOST_KEPT, help=f"How many of those stay. By default {KEPT}."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Copy the whole ward to one file, while the agent goes on working, or do so by a timer."""
    ward = _Sender(session.chosen(ctx).record)
    hours = None if every is None else schedule.hours_in(every)
    if keep is not None and not hours:
        raise BadInput("--keep is for backups on a schedule. Add --every day, or leave it out.")
    if hours and file:
        folder = home.resolved(outside_file(file))
        schedule.begin(ward, ward.signed, folder, hours, keep or KEPT, as_json=as_json)
    elif hours:
        raise BadInput(f"Name a folder for them, as in `wardfs backup --every {every} ~/backups`.")
    elif every is not None:
        schedule.end(ward, ward.signed, as_json=as_json)
    elif file is None:
        schedule.show(ward, as_json=as_json)
    else:
        write_backup(ward.record, outside_file(file), as_json=as_json)


def export(ctx: typer.Context, file: NewFile, as_json: AsJson = False) -> None:
    """Write the guarded files to a signed .weave file, or to a lossy .af for Letta."""
    write_export(session.chosen(ctx).record, outside_file(file), as_json=as_json)


def outside_file(given: str) -> Path:
    """Resolve FILE from the working directory, not from -C: these files belong outside the ward."""
    if given == "-":
        raise BadInput("FILE must be a real file, and cannot be `-`. Give its name.")
    place = workdir.HERE / os.path.expanduser(given)
    return home.resolved(place.parent) / place.name


class _Sender(Session):
    def signed(self, command: Message) -> tuple[Any, Ed25519PrivateKey]:
        """Send it, with or without a daemon. Returns the answer, and the key that was accepted."""
        key = self._signer()
        answer = scheduled.exchange(self.record, command, key)
        assert key
        return answer, key


def write_backup(record: Record, file: Path, *, as_json: bool) -> None:
    record.must_be_in_reach()
    outfile.check_for_backup(file)
    ward = _Sender(record)
    answer, key = ward.signed(carry.Backup(file=str(file)))
    problems = ward.verify().problems
    with stages() as stage:
        made = backups.write(record, file, key, problems, stage)
    seal, length = made.seal, file.stat().st_size
    if as_json:
        said = seal.model_dump(include={"directory", "made", "problems", "left_out"})
        told = {"files": made.files, "bytes": length, "restless": made.restless}
        output.print_json({"file": str(file), "signer": seal.fingerprint, **said, **told})
    else:
        what = f"{counted(made.files, 'file')}, with history, ledger and proposals"
        say(f"Backed up {what}, to {file} ({size(length)}).", "green")
        say("Keep it private: it is not encrypted, and holds the ledger's key.")
        say(f"Your own key is not in it. Back up {keyfile.described()} apart from it.")
    for warning in Outcome.model_validate(answer).warnings:
        warn(warning)
    if seal.has_alerts:
        warn("Alert URLs are secrets, and are not in the backup.", "dim")
    if made.restless:
        warn(f"These kept changing, and may be torn or missing in it: {some(made.restless)}")
    if problems:
        warn(f"`wardfs verify` finds this, and the backup has it too: {some(problems)}")
    name_left_out(seal.left_out)
    raise typer.Exit(int(UNREADABLE in seal.left_out.values()))


def write_export(record: Record, file: Path, *, as_json: bool) -> None:
    record.must_be_in_reach()
    outfile.check(file)
    if around := home.holding(file):
        ward = Session(around)
        if ward.explain(ward.path(str(file))).tier != Tier.FREE:
            raise BadInput(f"{file} would be a guarded file of its ward. Name a file outside it.")
    answer, key = _Sender(record).signed(carry.Export(file=str(file)))
    cargo, is_lossy = carry.Cargo.model_validate(answer), file.name.lower().endswith(".af")
    with stages():
        done = weave_export.write(record, cargo, file, None if is_lossy else key)
    signer = None if is_lossy else signing.fingerprint(key.public_key())
    troubled = [each.path for each in done.carried if each.trouble]
    if as_json:
        output.print_json(
            {
                "file": str(file),
                "lossy": is_lossy,
                "signer": signer,
                "surfaces": [each.path for each in done.carried],
                "left_out": done.left_out,
                "free_files": done.free,
                "older_versions": cargo.older_versions,
                "proposals": cargo.proposals,
            }
        )
    else:
        files, length = counted(len(done.carried), "guarded file"), size(file.stat().st_size)
        say(f"Exported {files} to {file} ({length}).", "green")
        if signer:
            say(f"Signed by {signer}. Whoever imports it should see the same.")
        if signer and troubled:
            say(f"Frayed or snapped, and carried so, as last committed: {some(troubled)}")
        _tell_what_stays(cargo, done.free)
    name_left_out(done.left_out)
    if is_lossy:
        warn(
            "An .af file is lossy: it has the texts, but no threads, tension or signature, so "
            "nothing guards them. It cannot be imported; export a .weave file for that."
        )


def name_left_out(left_out: dict[str, str]) -> None:
    """Name all that was left out: unlike a free file, each is something that its owner expects."""
    by_cause = defaultdict(list)
    for path, why in sorted(left_out.items()):
        by_cause[why].append(path)
    for why, names in by_cause.items():
        warn(f"Left out, since {why}:")
        for name in names:
            warn(f"  {visible(name)}")


def _tell_what_stays(cargo: carry.Cargo, free: list[str]) -> None:
    tops = [
        f"{name} ({counted(count, 'file')})" if name.endswith("/") else name
        for name, count in Counter(map(top_of, free)).items()
    ]
    more = " (--json lists them all)" if len(tops) > 10 else ""
    lines = [
        f"{counted(len(free), 'free file')}: {some(tops)}{more}" if free else None,
        f"history ({counted(cargo.older_versions, 'older version')}) and the ledger",
        counted(cargo.proposals, "pending proposal") if cargo.proposals else None,
        "trusted keys, alerts, owners, extended attributes and empty folders",
    ]
    say("\nNot carried (`wardfs backup` takes a whole ward):")
    for line in filter(None, lines):
        say(f"  {line}")
