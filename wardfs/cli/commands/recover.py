"""recover, import."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wardfs import home, signing
from wardfs.cli import session
from wardfs.cli.arguments import AsJson, System
from wardfs.cli.commands import mount, protect
from wardfs.cli.commands.backup import name_left_out, outside_file
from wardfs.cli.render import output
from wardfs.cli.render.output import say, warn
from wardfs.cli.session import Session
from wardfs.client import BadInput, Status, WardError, keyfile, ssh_agent
from wardfs.policy import POLICY_FILE, Limits
from wardfs.setup.backup import new_ward, weave_import
from wardfs.setup.backup import recover as recovery
from wardfs.text import counted, some

OldFile = Annotated[str, typer.Argument(metavar="FILE", help="The file to read.")]
NewFolder = Annotated[str, typer.Argument(metavar="DIR", help="A new or empty folder.")]
MaxBytes = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="The largest file to read. The default is 256 MiB."),
]


def recover(
    ctx: typer.Context,
    file: OldFile,
    folder: NewFolder,
    system: System = False,
    as_json: AsJson = False,
) -> None:
    """Bring a ward back from a backup, verify it, and mount it."""
    directory = session.starting_point(ctx, folder)
    from_backup(outside_file(file), directory, is_system=system, as_json=as_json)


def import_(
    ctx: typer.Context,
    file: OldFile,
    folder: NewFolder,
    max_bytes: MaxBytes = None,
    system: System = False,
    as_json: AsJson = False,
) -> None:
    """Make a ward from a .weave file, and mount it."""
    directory = session.starting_point(ctx, folder)
    from_weave(outside_file(file), directory, max_bytes, is_system=system, as_json=as_json)


def from_backup(file: Path, directory: Path, *, is_system: bool, as_json: bool) -> None:
    with protect.stages() as stage:
        done = recovery.recover(file, directory, stage, is_system=is_system)
    record, seal, mine = done.record, done.seal, _own_fingerprint()
    if mine not in done.trusted and (held := ssh_agent.one_of(done.trusted)):
        mine = held.fingerprint
    found = Session(record).status()
    if as_json:
        said = {"made": seal.made, "signer": done.signer, "trusted": done.trusted}
        output.print_json({**found.model_dump(), **said, "left_out": seal.left_out})
    else:
        _announce(found, "recovered, verified")
        output.labelled(
            [
                ("From", f"{seal.directory}, as it was at {output.when(seal.made)}"),
                ("Signed by", _named(done.signer, mine)),
                ("Obeys", ", ".join(_named(each, mine) for each in done.trusted)),
                ("Waiting", counted(found.pending, "proposal")),
                *protect.prospects(record, found),
            ]
        )
    if mine not in done.trusted:
        warn(
            "You cannot approve, edit or unmount until you name one of its keys in WARDFS_KEY.\n"
            f"If they are lost, or not yours: `kill {found.pid}`, {record.command('key recover')}, "
            f"then {record.command('mount')}."
        )
    for other in home.survey()[0]:
        if other.id == record.id and other.state != record.state:
            warn(f"The same ward is at {other.directory}. From now on, each goes its own way.")
    if seal.has_alerts:
        warn("Alert URLs are not in a backup. Add them again: see `wardfs alerts --help`.")
    if done.set_id:
        warn(f"These have lost their set-id bits: {some(done.set_id)}")
    if damage := sorted(set(seal.problems) - {each.message for each in found.surfaces}):
        warn(f"The ward had this damage when it was backed up: {some(damage)}")
    if done.signer != seal.fingerprint:
        output.warn("This ward is not backed up until you run `wardfs backup --every` for it.")
    name_left_out(seal.left_out)
    mount.warn_of(record, found)


def from_weave(
    file: Path, directory: Path, most: int | None, *, is_system: bool, as_json: bool
) -> None:
    new_ward.check_place(directory)
    parcel = weave_import.read(file, most or Limits().weave_bytes)
    with _own_key() as key, protect.stages() as stage:
        build = partial(weave_import.build, parcel, key, stage)
        record = new_ward.make(directory, build, is_system=is_system)
    found, mine = Session(record).status(), signing.fingerprint(key.public_key())
    signer = parcel.seal.fingerprint if parcel.seal else None
    if as_json:
        said = {"signer": signer, "left_out": parcel.left_out, "free_files": parcel.free}
        output.print_json({**found.model_dump(), **said})
    else:
        _announce(found, "imported")
        output.labelled(
            [
                ("Signed by", _named(signer, mine) if signer else "nobody"),
                ("Obeys", f"your key, {keyfile.described()}"),
                ("Rules", f"the {POLICY_FILE} that it carried"),
                ("Not carried", "free files, history, the ledger and proposals"),
                *protect.prospects(record, found),
            ]
        )
    if signer is None:
        warn(
            "The file is unsigned. Its hashes agree, but anyone could have made or changed it. "
            f"Read its files, and {POLICY_FILE} first, before an agent does."
        )
    elif signer != mine:
        warn(
            "The signature proves that the file is as that key's holder left it, not who that is. "
            "Compare the fingerprint with the one that `wardfs export` showed its sender."
        )
    output.warnings(f"{POLICY_FILE}: {each}" for each in parcel.policy.warnings)
    if parcel.free:
        warn(f"Its {POLICY_FILE} does not guard these, so they are free: {some(parcel.free)}")
    if others := parcel.other_writers:
        warn(f"Threads for these writers are left out, as {POLICY_FILE} has none: {some(others)}")
    name_left_out(parcel.left_out)
    mount.warn_of(record, found)


@contextmanager
def _own_key() -> Iterator[Ed25519PrivateKey]:
    file = home.key_file()
    if key := keyfile.load(file, session.asker()):
        yield key
        return
    if os.path.lexists(file):
        raise BadInput(f"The key {file} cannot be read. Name another in WARDFS_KEY.")
    key = keyfile.create(file)
    try:
        yield key
    except BaseException:
        if not home.survey()[0]:  # else another run may have taken it up meanwhile
            file.unlink()
            Path(f"{file}.pub").unlink()
        raise
    output.made_key(file)


def _own_fingerprint() -> str | None:
    """The fingerprint of the user's key. It asks for no passphrase, since nothing is signed."""
    with suppress(WardError, OSError):
        if key := keyfile.load(home.key_file(), None):
            return signing.fingerprint(key.public_key())
    with suppress(WardError, OSError):
        line = Path(f"{home.key_file()}.pub").read_text(errors="replace")
        return signing.fingerprint(signing.parse_public_line(line))
    return None


def _named(fingerprint: str, mine: str | None) -> str:
    return f"{fingerprint} ({'your key' if fingerprint == mine else 'not your key'})"


def _announce(found: Status, done: str) -> None:
    guarded = counted(len(found.surfaces), "file")
    say(f"{found.directory} is {done} and mounted, with {guarded} guarded.\n", "green")
