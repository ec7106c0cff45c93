"""From the ids and paths on a command line to the proposals that they mean.

A path means that file or folder and no more, so a proposal that changes other files too is split.
"""

from dataclasses import dataclass

from wardfs import paths
from wardfs.cli.session import Session
from wardfs.client import BadInput, Proposal, ProposalDetail
from wardfs.client.ward import send_signed
from wardfs.messages import requests
from wardfs.text import visible


@dataclass(frozen=True, slots=True)
class Chosen:
    proposal: ProposalDetail
    only: tuple[str, ...] = ()  # the files or folders that are meant, if not all of it is
    by_path: bool = False

    def apart(self, ward: Session) -> ProposalDetail:
        """A proposal of just what is meant."""
        return split(ward, self.proposal, list(self.only))[1] if self.only else self.proposal


def id_of(which: str) -> int | None:
    return int(which) if which.isascii() and which.isdecimal() and len(which) < 30 else None


def find(ward: Session, which: str) -> ProposalDetail:
    number = id_of(which)
    return ward.proposal(ward.path(which) if number is None else number)


def split(ward: Session, proposal: ProposalDetail, names: list[str]) -> list[ProposalDetail]:
    """Take files out of a proposal. Returns what is left of it, and the new one that has them."""
    command = requests.Split(id=proposal.id, digest=proposal.digest, paths=names)
    return [ProposalDetail.model_validate(each) for each in send_signed(ward, command)]


def named(ward: Session, given: list[str], *, newest_only: bool = True) -> list[Chosen]:
    """What the arguments mean, oldest first. Nothing is changed yet.

    A folder means all that waits in it. So does a file, or with `newest_only` its newest proposal.
    """
    whole = {number: ward.proposal(number) for number in map(id_of, given) if number is not None}
    tops = ["" if ward.is_top(each) else ward.path(each) for each in given if id_of(each) is None]
    waiting, parts = ward.proposals() if tops else [], dict[int, tuple[ProposalDetail, list[str]]]()
    for top in tops:
        found = [each for p in waiting if (each := _touching(ward, p, top))]
        if newest_only and not found:
            raise BadInput(
                f"There is no proposal for {visible(top) or 'this ward'}. "
                "`wardfs proposals` lists those that wait."
            )
        is_a_file = any(edit.path == top for each in found for edit in each.edits)
        for each in found[-1:] if newest_only and is_a_file else found:
            parts.setdefault(each.id, (each, []))[1].append(top)
    chosen = {number: _part(*pair) for number, pair in parts.items()}
    chosen |= {number: Chosen(each) for number, each in whole.items()}
    return [chosen[number] for number in sorted(chosen)]


def _touching(ward: Session, proposal: Proposal, top: str) -> ProposalDetail | None:
    ends = ["" if proposal.path == "." else proposal.path, *filter(None, [proposal.moves_to])]
    if any(paths.is_within(end, top) for end in ends):
        return ward.proposal(proposal.id)
    if proposal.files == 1 or not any(paths.is_within(top, end) for end in ends):
        return None
    detail = ward.proposal(proposal.id)
    return detail if any(paths.is_within(edit.path, top) for edit in detail.edits) else None


def _part(proposal: ProposalDetail, tops: list[str]) -> Chosen:
    is_all = all(any(paths.is_within(e.path, top) for top in tops) for e in proposal.edits)
    return Chosen(proposal, () if is_all or proposal.moves_to else tuple(tops), by_path=True)
