"""The answer to a command that makes several commits in a row.

The mount is not served between them: the kernel must hear of a commit before its next call, and
`verify` wants the events of one signature side by side.
"""

from collections.abc import Iterable, Sequence

from wardfs.gate.landed import Landed
from wardfs.messages import views
from wardfs.operations.call import Done


def answer(commits: Sequence[Landed], left: dict[str, str]) -> Done:
    created, removed = _net((each.created, each.removed) for each in commits)
    made, gone = _net((each.created_folders, each.removed_folders) for each in commits)
    changed = {path for each in commits for path in each.changed}.difference(created, removed)
    landed = Landed(
        created=created,
        changed=sorted(changed),
        removed=removed,
        created_folders=made,
        removed_folders=gone,
        reclassified=[path for each in commits for path in each.reclassified],
        new_policy=any(each.new_policy for each in commits),
        warnings=tuple(dict.fromkeys(told for each in commits for told in each.warnings)),
    )
    batch = views.Batch(done=len(commits), left=left, warnings=list(landed.warnings))
    return Done(batch, landed)


def _net(steps: Iterable[tuple[list[str], list[str]]]) -> tuple[list[str], list[str]]:
    """The names that have come and stayed, and those that have gone, even if to come again."""
    come, gone = set[str](), set[str]()
    for created, removed in steps:
        gone.update(name for name in removed if name not in come)
        come = come.difference(removed).union(created)
    return sorted(come), sorted(gone)
