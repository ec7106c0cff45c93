"""protect, unprotect."""

import os
import signal
import stat
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from wardfs import home, signing
from wardfs.cli import session
from wardfs.cli.arguments import AsJson, System, WardFolder
from wardfs.cli.commands import mount
from wardfs.cli.render import output, status_page
from wardfs.cli.render.output import say, warn
from wardfs.cli.session import Session
from wardfs.client import BadInput, Refused, Status, keyfile
from wardfs.harness import coven
from wardfs.home import Phase, Record
from wardfs.messages import requests
from wardfs.policy import POLICY_FILE, PRESETS
from wardfs.setup import given_policy, preflight, repository, survey
from wardfs.setup import protect as inward
from wardfs.setup import unprotect as outward
from wardfs.setup.given_policy import GivenPolicy
from wardfs.setup.service import autostart, system
from wardfs.setup.transfer import OnBytes
from wardfs.text import counted, some, visible

_MOST_LISTED = 40

Folder = Annotated[str | None, typer.Argument(metavar="DIR", help="The agent's workspace.")]
Familiar = Annotated[
    str | None, typer.Option(metavar="ID", help="In place of DIR: this coven familiar's workspace.")
]
Preset = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help=f"For a folder with no ward.toml: {', '.join(PRESETS)}. "
        "Left out, it is a harness's own for that harness's folder, and otherwise default.",
        autocompletion=lambda: list(PRESETS),
    ),
]
PolicyFile = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="In place of a preset: copy this file in as its ward.toml."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show each file's tier, and stop.")]
Principal = Annotated[
    str | None,
    typer.Option(metavar="PUBKEY", help="Trust this OpenSSH Ed25519 public key, not your own."),
]
NoAutostart = Annotated[
    bool, typer.Option("--no-autostart", help="Never mount this ward by itself after a reboot.")
]


def protect(
    ctx: typer.Context,
    folder: Folder = None,
    familiar: Familiar = None,
    preset: Preset = None,
    policy: PolicyFile = None,
    dry_run: DryRun = False,
    principal: Principal = None,
    system: System = False,
    no_autostart: NoAutostart = False,
    as_json: AsJson = False,
) -> None:
    """Move a folder's files to a vault, and guard them through a mount in its place."""
    if (folder is None) == (familiar is None):
        raise BadInput("Name one folder to protect, or else a coven familiar with --familiar ID.")
    if preset is not None and policy is not None:
        raise BadInput("--preset and --policy each choose the rules. Give only one of them.")
    given = None
    if policy is not None:
        given = given_policy.read(session.starting_point(ctx) / os.path.expanduser(policy))
    if familiar is not None:
        folder = str(coven.workspace(familiar))
    directory, returns = session.starting_point(ctx, folder), not no_autostart
    if warning := coven.warning(directory):
        warn(warning)
    guard(
        directory,
        preset,
        principal,
        given=given,
        dry_run=dry_run,
        as_json=as_json,
        is_system=system,
        returns=returns,
    )


def unprotect(ctx: typer.Context, folder: WardFolder = None, as_json: AsJson = False) -> None:
    """Give the plain folder back, with modes and times."""
    give_back(session.chosen(ctx, folder), as_json=as_json)


def guard(
    directory: Path,
    preset: str | None,
    principal: str | None,
    *,
    given: GivenPolicy | None = None,
    dry_run: bool = False,
    as_json: bool = False,
    is_system: bool = False,
    returns: bool = True,
) -> None:
    known = _at(directory)
    if known and is_system and not known.is_system:
        raise BadInput(
            f"{visible(str(directory))} is a ward already, and not a system one. To make it one, "
            "run `wardfs backup FILE` and `wardfs unprotect`, move the folder aside, and run "
            "`sudo wardfs recover FILE DIR --system`."
        )
    is_system = is_system or bool(known and known.is_system)
    if dry_run:
        plan = survey.plan(directory, preset, given)
        if is_system:
            _vet(directory, principal)
        _show(plan, as_json=as_json, dry_run=True)
        return
    data = home.SYSTEM if is_system else home.data_folder()
    with ExitStack() as stack:
        if is_system:
            system.require(directory)
            if known is None:
                survey.plan(directory, preset, given)
                _vet(directory, principal)
            stack.callback(system.tidy)
            system.prepare()
        stack.enter_context(inward.one_at_a_time(data))
        record = _begun(directory)
        if record is None:
            plan = survey.plan(directory, preset, given)
            preflight.require(trial=directory)
            key = (
                _public_key(principal)
                if principal
                else keyfile.own(session.asker(), output.made_key)
            )
            if not as_json:
                _show(plan, as_json=False, dry_run=False)
            users = survey.users_of(directory)
            with stages() as stage:
                record = inward.copy_in(plan, [key], stage, data)
            if users:
                warn(f"Restart these, which still use the old folder: {visible(', '.join(users))}")
        elif record.phase is Phase.PROTECTED and (preset or principal):
            warn("It is a ward already, and keeps its policy and its key.")
        if record.phase is not Phase.PROTECTED:
            record, aside = inward.clear_out(record)
            if aside.paths:
                warn(
                    f"These changed during the move, and the ward has them as they were before: "
                    f"{some(aside.paths)}. The changed ones are in {aside.place}"
                )
    if warning := autostart.arrange(record, wanted=returns):
        warn(warning)
    ward = Session(record)
    is_new = mount.ensure_mounted(ward)
    repository.exclude_policy(directory)
    if given and ward.content(POLICY_FILE).data != given.data:
        raise Refused(
            f"{visible(str(directory))} is a ward already, and keeps its {POLICY_FILE}, which "
            f"differs from {given.name}. To replace it, give that file to "
            f"{record.command(f'put {POLICY_FILE}')} on standard input."
        )
    found = ward.status()
    output.print_json(found) if as_json else _welcome(record, found, bool(principal))
    mount.warn_of(record, found, is_new=is_new)


def give_back(ward: Session, *, as_json: bool) -> None:
    ward.record.must_be_in_reach()
    with ExitStack() as stack:
        stack.enter_context(inward.one_at_a_time(ward.record.data))
        if ward.record.is_system:
            stack.callback(system.tidy)
        record = Record.read(ward.record.state)
        if record.phase is Phase.COPYING:
            inward.discard(record)
            say(f"{visible(str(record.directory))} was never protected, and is as it was.")
            return
        if record.phase is Phase.PROTECTED and ward.is_running():
            ward.order(requests.Unprotect())
        elif record.phase in (Phase.PROTECTED, Phase.CLEARING):
            ward.order_offline(requests.Unprotect())
        with stages() as stage:
            retired = outward.give_back(record, stage)
    if as_json:
        output.print_json({"directory": str(record.directory), "history": str(retired.place)})
    else:
        say(f"{visible(str(record.directory))} is a plain folder again, unguarded.", "green")
        say(f"Its history and ledger are kept in {retired.place}; delete that when you like.")
    if (retired.place / "proposals").exists():
        warn(f"The texts of the proposals that were waiting are in {retired.place / 'proposals'}")
    if retired.set_aside:
        place = retired.place / "set-aside"
        warn(f"These stray files were in the way: {some(retired.set_aside)}. They are in {place}")
    if autostart.is_in_fstab(record.directory, even_noauto=True):
        warn("Take its line out of /etc/fstab now, or the next boot may stop at it.")
    session.hint_at_cd(record.directory)


def _at(directory: Path) -> Record | None:
    return next((r for r in home.survey(everyones=True)[0] if r.directory == directory), None)


def _vet(directory: Path, principal: str | None) -> None:
    files, trusted = [home.key_file()], []
    if principal:
        trusted.append(signing.fingerprint(_public_key(principal)))
        public = Path(principal).absolute()
        files = [public.with_suffix(""), public] if os.path.exists(principal) else []
    system.vet(directory, directory.stat().st_uid, files, trusted)


def _begun(directory: Path) -> Record | None:
    """The ward that an earlier run left here, if it got far enough to count."""
    record = _at(directory)
    if record and record.phase is Phase.COPYING:
        inward.discard(record)
    elif record and record.phase is Phase.RELEASED:
        outward.retire(record)
    else:
        return record
    return None


def _public_key(given: str) -> Ed25519PublicKey:
    if given.startswith("ssh-") and " " in given:
        return signing.parse_public_line(given)
    try:
        with open(given, encoding="utf-8-sig", errors="replace") as source:
            return signing.parse_public_line(source.read(1 << 16))
    except OSError as error:
        raise BadInput(
            f"The public key {visible(given)} cannot be read: {error.strerror}. Give a .pub file."
        ) from error


@contextmanager
def stages() -> Iterator[inward.Stage]:
    """Show the progress of long work, which SIGTERM stops as Ctrl-C does, so that it tidies up."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with output.progress() as update:

        def stage(label: str, total: int) -> OnBytes:
            done = 0

            def advance(amount: int) -> None:
                nonlocal done
                done += amount
                update(label, done, total)

            return advance

        try:
            yield stage
        finally:
            signal.signal(signal.SIGTERM, before)


def _show(plan: survey.FolderPlan, *, as_json: bool, dry_run: bool) -> None:
    files = [path for path, found in plan.entries if not stat.S_ISDIR(found.st_mode)]
    if plan.preset or plan.given:
        files.append(POLICY_FILE)
    rules = {path: plan.policy.rule(path, is_link=path in plan.links) for path in files}
    output.warnings(f"{POLICY_FILE}: {each}" for each in plan.policy.warnings)
    if as_json:
        listed = [
            {"path": p, "tier": r.tier, "keep": r.keep}
            | (
                {"link": plan.links[p], "unguarded": plan.unguarded.get(p)}
                if p in plan.links
                else {}
            )
            for p, r in sorted(rules.items())
        ]
        output.print_json(
            {"directory": str(plan.directory), "preset": plan.preset, "files": listed}
        )
        return
    say(f"Rules: {_source_of_rules(plan)}\n")
    # Past a screenful, the files of one top-level folder and one tier are a single row.
    is_short = len(rules) <= _MOST_LISTED
    rows = Counter(
        (rule.tier, path if is_short or (dry_run and rule.guarded) else top_of(path), rule.keep)
        for path, rule in rules.items()
    )
    output.table(
        ("FILE", "TIER"),
        (
            (
                f"{name} ({counted(count, 'file')})" if name[-1] == "/" else name,
                output.tier(t, keep),
            )
            for (t, name, keep), count in sorted(rows.items(), key=lambda row: row[0][:2])
        ),
    )
    if dry_run:
        output.warnings(plan.warnings)
        say("\nNothing was changed. Run it without --dry-run to protect the folder.")


def _source_of_rules(plan: survey.FolderPlan) -> str:
    if plan.given:
        return f"a copy of {plan.given.name}"
    return f"the {plan.preset} preset" if plan.preset else f"its own {POLICY_FILE}"


def top_of(path: str) -> str:
    return "".join(path.partition("/")[:2])


def prospects(record: Record, found: Status) -> list[tuple[str, str]]:
    reboot = " ".join(filter(None, autostart.outlook(record)))
    return [("Reboot", reboot), ("Level", status_page.level(record, found))]


def _welcome(record: Record, found: Status, other_key: bool) -> None:
    guarded = counted(len(found.surfaces), "file")
    say(f"\n{visible(found.directory)} is protected and mounted, with {guarded} guarded.", "green")
    key = "the private key" if other_key else f"your key, {keyfile.described()}"
    wardfs = record.program
    facts = [
        (
            "To edit",
            f"run `{wardfs} edit FILE` in the folder. Any other write counts as the agent's.",
        ),
        ("To review", f"`{wardfs} status`, `{wardfs} proposals` and `{wardfs} log`"),
        ("Back up", f"the ward with `{wardfs} backup FILE`, and {key}"),
        *prospects(record, found),
        ("To undo", record.command("unprotect")),
    ]
    say()
    output.labelled(facts)
    if hint := status_page.before_the_interview(found):
        say(f"\n{hint}")
