"""How a proposal looks: as a row of a list, and in full."""

import sys
from collections.abc import Sequence

from wardfs.cli.render import diffs, output
from wardfs.cli.render.output import say
from wardfs.client import Outcome, Proposal, ProposalDetail, ProposedFile
from wardfs.messages.replies import Amended, Check
from wardfs.messages.standing import StandingApproval
from wardfs.text import after_reading, counted, size, visible

_PREVIEW = 48  # characters
_WIDE = 160  # columns. A narrower terminal leaves the last two to `proposals ID`
_STYLES = {"passed": "green", "failed": "bold red", "unscored": "yellow"}


def summary(proposal: Proposal) -> str:
    if proposal.moves_to:
        return f"move {proposal.path} to {proposal.moves_to}"
    if proposal.files == 1:
        return f"{proposal.action} {proposal.path}"
    many = counted(proposal.files, "file")
    if proposal.path != ".":
        return f"{proposal.action} {many} in {proposal.path}"
    more = ", ..." if proposal.files > len(proposal.first_files) else ""
    return f"{proposal.action} {many}: {', '.join(proposal.first_files)}{more}"


def allowed(approval: StandingApproval) -> str:
    """What a standing approval lets happen. It continues "From now on, ..."."""
    path = visible(approval.path)
    what = (
        f"every change inside {path}/ lands without asking you, new scripts too. "
        "Deleting the skill still waits."
        if approval.kind == "skill"
        else f"every rewrite of {path} lands without asking you, however much it drops. "
        "Deleting or emptying it still waits."
    )
    return f"{what} Old versions are kept, and `wardfs standing revoke {approval.id}` ends this."


def table(proposals: list[Proposal]) -> None:
    rows = (
        (
            (str(each.id), "bold"),
            (output.when(each.time), "dim"),
            summary(each) + (" (outdated)" if each.stale and each.state == "pending" else ""),
            _cut(each.preview or ""),
            _state(each),
            output.by(each.writer, each.chain),
            each.reason,
        )
        for each in proposals
    )
    headers = ("ID", "WHEN", "CHANGE", "CONTENT", "STATE", "BY", "WHY IT WAS HELD")
    is_narrow = sys.stdout.isatty() and output.console().width < _WIDE
    shown = len(headers) - 2 if is_narrow else len(headers)
    output.table(headers[:shown], (row[:shown] for row in rows))


def show(proposal: ProposalDetail) -> None:
    say(visible(f"Proposal {proposal.id}, {proposal.state}: {summary(proposal)}"), "bold")
    facts: list[tuple[str, output.Cell]] = [
        ("held because", proposal.reason),
        ("written by", f"{proposal.writer}: {' < '.join(proposal.chain)}"),
        ("at", output.when(proposal.time)),
    ]
    if proposal.sources:
        facts.append(("outside", (after_reading(proposal.sources), "yellow")))
    if proposal.state == "pending":
        since = f", since {proposal.note}" if proposal.note and not proposal.applies_at else ""
        facts.append((proposal.approval_path, _state(proposal) + since))
    elif proposal.note:
        facts.append((proposal.state, proposal.note))
    output.labelled(facts + _facts(proposal.checks, names_files=proposal.files > 1))
    if proposal.files > 1 or proposal.edits[0].moves_to:
        say()
        output.labelled(
            (_verb(each), " to ".join(filter(None, (each.path, each.moves_to))))
            for each in proposal.edits
        )
    for edit in (each for each in proposal.edits if not each.moves_to):
        say()
        diffs.show(edit)


def show_checks(checks: Sequence[Check]) -> None:
    """Show the checks of a merged or edited text, under its diff."""
    if checks:
        say()
        output.labelled(_facts(checks, names_files=False))


def show_carried(outcome: Outcome) -> None:
    if isinstance(outcome, Amended) and outcome.carried:
        say(f"The file also keeps {size(outcome.carried)} that was appended meanwhile.")


def has_text(proposal: ProposalDetail) -> bool:
    is_one_file = proposal.action in ("create", "edit") and proposal.files == 1
    return is_one_file and not proposal.edits[0].is_link


def _cut(line: str) -> str:
    return line if len(line) <= _PREVIEW else f"{line[: _PREVIEW - 3]}..."


def _facts(checks: Sequence[Check], *, names_files: bool) -> list[tuple[str, output.Cell]]:
    facts: list[tuple[str, output.Cell]] = []
    for check in checks:
        where = f" in {check.path}" if names_files and check.probe != "identity" else ""
        told = f"{check.status}{where}: {check.detail}"
        facts.append((check.probe, (told, _STYLES[check.status])))
    return facts


def _verb(edit: ProposedFile) -> str:
    if edit.after is None:
        return "move" if edit.moves_to else "delete"
    kind = " program" if edit.mode is not None and edit.mode & 0o111 else ""
    kind = " symlink" if edit.is_link else kind
    return f"{'create' if edit.before is None else 'edit'}{kind}"


def _state(proposal: Proposal) -> str:
    if proposal.state != "pending":
        return proposal.state
    if proposal.applies_at and proposal.merges:
        return f"its new lines land at {output.when(proposal.applies_at)[-8:]}"
    if proposal.applies_at:
        return f"{'lapses' if proposal.stale else 'lands'} {output.when(proposal.applies_at)[:-3]}"
    return "needs your reason" if proposal.approval_path == "human_required" else "needs you"
