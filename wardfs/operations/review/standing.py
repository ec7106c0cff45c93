"""Standing approvals: what a proposal could get one for, and listing and revoking them."""

from collections.abc import Sequence

from wardfs import paths
from wardfs.errors import BadInput
from wardfs.gate import standing
from wardfs.gate.change import PEER
from wardfs.gate.rules import names, words
from wardfs.gate.standing import Grant, Scope
from wardfs.messages import replies, timestamp
from wardfs.messages.standing import Revoke, Standing, StandingApproval
from wardfs.operations.call import Call, Done
from wardfs.policy import Policy
from wardfs.store.proposals import Proposal, Proposed
from wardfs.store.store import Store
from wardfs.text import visible


def scope_of(store: Store, policy: Policy, proposal: Proposal) -> Scope | str:
    """What a standing approval with this proposal would be for, or why there can be none."""
    edits, writer = store.proposals.edits(proposal.id), proposal.origin.writer
    if writer.startswith(PEER):
        return "another agent suggested it"
    written = [edit for edit in edits if edit.hash]  # they may have been moved in from elsewhere
    skills = {names.skill_of(edit.path) for edit in written or edits}
    if len(skills) == 1 and (skill := skills.pop()):
        edits = [edit for edit in edits if paths.is_within(edit.path, skill)]
        scope = Scope("skill", _own_folder(store, skill, edits), writer)
        return _against_skill(store, policy, scope, edits) or scope
    scope = Scope("note", edits[0].path, writer)
    if why := standing.obstacle(policy, scope, scope.path):
        return f"{visible(scope.path)} is {why}"
    if proposal.move or edits[0].hash is None:
        return (
            "it moves or deletes files, and one is only for the rewrites of a note or for a skill"
        )
    if len(edits) > 1:
        return "it changes more than one note or skill"
    is_emptied = not words.weight(store.proposals.read(edits[0]) or b"")
    return f"it empties {visible(scope.path)}" if is_emptied else scope


def _own_folder(store: Store, top: str, edits: Sequence[Proposed]) -> str:
    """The skill's folder. It is below `top` if that is a category, which has no SKILL.md."""
    files = [*(each.path for each in edits), *(each.path for each in store.catalog.below(top))]
    folders = {paths.split(each)[0] for each in files if names.name_of(each) == names.SKILL_FILE}
    holding = (f for f in folders if all(paths.is_within(edit.path, f) for edit in edits))
    return min(holding, key=len, default=top)


def _against_skill(
    store: Store, policy: Policy, scope: Scope, edits: Sequence[Proposed]
) -> str | None:
    removed = {edit.path for edit in edits if edit.hash is None}
    left = {*(e.path for e in edits), *(s.path for s in store.catalog.below(scope.path))} - removed
    if not left or paths.join(scope.path, names.SKILL_FILE).lower() in map(str.lower, removed):
        return "it deletes the skill"
    obstacles = {edit.path: standing.obstacle(policy, scope, edit.path) for edit in edits}
    if all(obstacles.values()):
        return f"{visible(edits[0].path)} is {obstacles[edits[0].path]}"
    return None


def offer(call: Call, proposal: Proposal) -> dict[str, object]:
    """What a proposal's detail says of `always`. One that is in force already is not offered."""
    scope = scope_of(call.store, call.gate.policy, proposal)
    if isinstance(scope, str):
        return {"no_standing": scope}
    given = call.gate.standing.over(scope.path)
    return (
        {} if given and given.scope == scope else {"standing": shown(Grant(proposal.id, scope, 0))}
    )


def shown(grant: Grant) -> StandingApproval:
    scope, time = grant.scope, timestamp(grant.time) if grant.time else None
    return StandingApproval(
        id=grant.id, kind=scope.kind, path=scope.path, writer=scope.writer, time=time
    )


def list_standing(call: Call, query: Standing) -> Done:
    return Done([shown(grant) for grant in call.gate.standing.all()])


def revoke(call: Call, command: Revoke) -> Done:
    """End standing approvals, all or none."""
    in_force = {grant.id: grant for grant in call.gate.standing.all()}
    if unknown := [number for number in command.ids if number not in in_force]:
        raise BadInput(
            f"There is no standing approval {unknown[0]}. `wardfs standing` lists those in force."
        )
    call.gate.standing.revoke(call.writer, [in_force[n] for n in dict.fromkeys(command.ids)])
    return Done(replies.Outcome())
