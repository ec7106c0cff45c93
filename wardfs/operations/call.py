"""What an operation is given when a request calls it, and what it gives back."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wardfs.gate.change import Writer
from wardfs.gate.gate import Gate
from wardfs.gate.landed import Landed
from wardfs.home import Record
from wardfs.messages import replies
from wardfs.store.store import Store

Progress = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Call:
    store: Store
    gate: Gate
    record: Record
    writer: Writer  # the principal, for a command: its signature has been checked
    mounted: bool
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class Done:
    result: Any
    landed: Landed | None = None
    stops: bool = False


# Long work yields between its steps, and the mount is served then. A commit is always one step.
Steps = Generator[Progress, None, Done]


def changed(
    store: Store, landed: Landed, path: str | None = None, set_aside: Path | None = None
) -> Done:
    """The answer to a command that may have changed files. `path` is the one that it named."""
    catalog, names = store.catalog, landed.created + landed.changed + landed.removed
    surface = catalog.get(path or (names[0] if names else ""))
    outcome = replies.Outcome(
        changed=names,
        version=surface.version if surface else None,
        now_guarded=[each for each in landed.reclassified if catalog.get(each)],
        now_free=[each for each in landed.reclassified if not catalog.get(each)],
        set_aside=str(set_aside) if set_aside else None,
        warnings=list(landed.warnings),
    )
    return Done(outcome, landed)


def progress(steps: Iterable[object], total: int) -> Iterator[Progress]:
    return ((min(done, total), total) for done, _ in enumerate(steps))
