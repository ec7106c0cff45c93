"""apply: a command's work on a copy of the ward, as one signed change."""

import re
import signal
import sys
import termios
from functools import partial
from typing import Annotated

import typer

from wardfs import paths
from wardfs.cli import session, workdir
from wardfs.cli.arguments import AsJson
from wardfs.cli.commands.edit import show_losses, show_new_tiers
from wardfs.cli.render import apply_diff, diffs, output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import BadInput, Outcome, ProposedFile, Refused, WardError, status_checks
from wardfs.messages.apply import Apply
from wardfs.policy import load
from wardfs.sandbox import agent, apply_copy, process
from wardfs.sandbox.apply_copy import Workbench
from wardfs.sandbox.apply_worktree import CONFIG, WorktreeCopy
from wardfs.sandbox.layout import Layout
from wardfs.text import counted, some, visible

_POLICY = "ward.toml"
_PLAIN_TEXT = "\x18\x1b\\\x1b[0m\x1b(B\x0f\x1b[?7h"  # ends what could hide or garble the diff

# What follows CMD's name is CMD's, even with no `--`: an installer's --yes is not ours.
CONTEXT_SETTINGS = {"allow_interspersed_args": False}


def apply(
    ctx: typer.Context,
    command: Annotated[list[str], typer.Argument(metavar="CMD", help="Such as: git pull")],
    yes: Annotated[bool, typer.Option("--yes", help="Commit without asking.")] = False,
    ssh_agent: Annotated[
        bool, typer.Option("--ssh-agent", help="Let the command use your ssh agent.")
    ] = False,
    copy: Annotated[
        bool, typer.Option("--copy", help="Copy even large folders of free files, which is slow.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run a command on a copy of the ward, and commit all that it changed, or none."""
    ward = session.chosen(ctx)
    if not yes and (as_json or not session.at_terminal()):
        cause = "--json asks no question" if as_json else "there is no terminal to ask at"
        raise BadInput(f"Nothing was run: {cause}. To commit whatever CMD changes, add --yes.")
    ward.record.must_be_in_reach()
    ward.largest_file()  # no daemon, or no key, is better news before the command than after it
    if not ward.has_key():
        ward.order(Apply(box="apply-none", digest="", command="?"))  # refused, and on the record
    surfaces = [each.path for each in ward.status().surfaces if each.version]
    rules = ward.read(_POLICY)
    for ending in (signal.SIGTERM, signal.SIGHUP):  # so that the copy is removed
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    with apply_copy.opened(ward.record, load(rules, max_bytes=len(rules))) as bench:
        with output.progress() as update:
            bench.fill(surfaces, partial(update, "Copying"), None if copy else command)
        _run(ward, bench, command, ssh_agent, as_json)
        bench.pack()
        output.warnings(f"{visible(p)} is a special file, and is left out." for p in bench.left_out)
        guarded = _guarded(bench, set(surfaces))
        if bench.worktree:
            _show_records(bench.worktree, as_json)
        if bench.steps and not as_json:
            apply_diff.show(bench, guarded)
        shown = _losses(ward, bench)
        outcome = _commit(ward, bench, command, yes) if bench.has_changes else Outcome()
    output.warnings(each for each in outcome.warnings if each not in shown)
    if as_json:
        files = [apply_diff.described(step, step.path in guarded) for step in bench.steps]
        output.print_json({**outcome.model_dump(exclude={"version"}), "files": files})
    else:
        _report(bench, guarded, outcome)


def _run(
    ward: Session, bench: Workbench, command: list[str], ssh_agent: bool, as_json: bool
) -> None:
    top, remotes = ward.record.directory, bench.text_of(".git/config")
    if bench.worktree:
        remotes = paths.decode(bench.worktree.settings()[0])
    layout = Layout(ward.record, [*command, str(top), remotes])
    if bench.worktree:
        layout.bind(bench.worktree.copy, bench.worktree.place, writable=True)
    if bench.overlay:
        layout.overlay(*bench.overlay.layers, top)
    else:
        layout.bind(bench.copy, top, writable=True)
    if ssh_agent:
        agent.lend(layout, status_checks.trusted(ward.ask))
    output.warnings(process.gaps())
    free = (p for p in bench.copied if p.startswith(".git/h") and not bench.policy.rule(p).guarded)
    if hooks := list(filter(apply_diff.is_run_by_git, free)):
        output.warn(f"The agent can write these hooks, and git may run them: {some(hooks)}")
    folder = workdir.HERE if workdir.HERE.is_relative_to(top) else top
    stdout = sys.stderr.fileno() if as_json else None
    modes = termios.tcgetattr(sys.stdin) if session.at_terminal() else None
    with process.started(layout, command, folder, user=bench.user, stdout=stdout) as sandbox:
        status = sandbox.run()
    if modes:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, modes)
        if sys.stdout.isatty():
            print(_PLAIN_TEXT, end="")
    if status:
        how = f"ended with status {status}" if status > 0 else "was ended by a signal"
        error = WardError(f"Nothing was changed: `{visible(command[0])}` {how}.")
        if not ssh_agent and re.search(r"url = (ssh://|[^/\s]+:(?!//))", remotes):
            error.add_note("It cannot read ~/.ssh. For a remote over ssh, add --ssh-agent.")
        if bench.overlay:
            error.add_note("If it could not rename a folder (a cross-device link), add --copy.")
        if not bench.worktree and bench.text_of(".git"):
            error.add_note(
                "The repository that .git names was read-only to it, since that does not list "
                "this folder as a worktree. If either has moved, run `git worktree repair` here."
            )
        raise error


def _show_records(worktree: WorktreeCopy, as_json: bool) -> None:
    place = visible(str(worktree.place))
    if worktree.left_out:
        output.warn(f"The changes to these, in {place}, are left out: {some(worktree.left_out)}")
    if worktree.changed and not as_json:
        say(f"git's own records: {counted(len(worktree.changed), 'change')} in {place}", "dim")
        if CONFIG in worktree.changed:
            before, after = worktree.settings()
            path = str(worktree.place / CONFIG)
            diffs.show(ProposedFile(path=path, before=before, after=after, mode=None))


def _guarded(bench: Workbench, surfaces: set[str]) -> set[str]:
    """The changed paths that are guarded before the change, or after it."""
    kinds = {s.path: s.after.kind for s in bench.steps if s.after and s.after.kind != "folder"}
    will_be = {p for p in kinds if bench.policy.rule(p, is_link=kinds[p] == "symlink").guarded}
    return will_be | surfaces.intersection(step.path for step in bench.steps)


def _losses(ward: Session, bench: Workbench) -> list[str]:
    for number, step in enumerate(bench.steps):
        if step.path == _POLICY and (sides := bench.sides(number, 1 << 62)):
            return show_losses(ward, sides[1] or b"")
    return []


def _commit(ward: Session, bench: Workbench, command: list[str], yes: bool) -> Outcome:
    if not yes:
        # What the command made the terminal say is no answer of the principal's.
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        if not typer.confirm("Commit all of this?", err=True):
            raise Refused("Nothing was changed.")
    request = bench.sealed(process.for_the_record(command))
    if bench.worktree:
        bench.worktree.must_be_as_copied()
    # From here the daemon decides, and an interrupt would only hide how.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    outcome = ward.order(request)
    if bench.worktree:
        bench.worktree.carry_back()
    return outcome


def _report(bench: Workbench, guarded: set[str], outcome: Outcome) -> None:
    if not bench.has_changes:
        say("The command changed nothing.")
        return
    records = len(bench.worktree.changed) if bench.worktree else 0
    others = counted(len(bench.steps) + records - len(guarded), "other change")
    say(f"Applied: {counted(len(guarded), 'guarded file')}, and {others}.", "green")
    show_new_tiers(outcome)
