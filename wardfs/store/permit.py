"""What the store accepts: edits, and the gate's permit to make them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from wardfs.store.events.ledger import Entry
from wardfs.store.modes import LINK_MODE

ANY_EDIT = "change"  # as a permit's event: name each event after its edit


@dataclass(frozen=True, slots=True)
class Meta:
    """File metadata to set. What is None stays as it is."""

    mode: int | None = None
    uid: int | None = None
    gid: int | None = None
    atime: int | None = None
    mtime: int | None = None


@dataclass(frozen=True, slots=True)
class Write:
    """The whole new content of a surface. It makes a file, unless its own mode is `LINK_MODE`."""

    path: str
    data: bytes
    meta: Meta = Meta()
    moved_from: str | None = None
    in_place: bool = False  # the file was never truncated, so open readers may see it grow

    @property
    def is_link(self) -> bool:
        return self.meta.mode == LINK_MODE


@dataclass(frozen=True, slots=True)
class Append:
    path: str
    data: bytes


@dataclass(frozen=True, slots=True)
class Remove:
    path: str
    moved_to: str | None = None


@dataclass(frozen=True, slots=True)
class Restat:
    """A change of metadata alone. An xattr whose value is None is removed."""

    path: str
    meta: Meta = Meta()
    xattr: tuple[bytes, bytes | None] | None = None


@dataclass(frozen=True, slots=True)
class Release:
    """The policy no longer guards this file. It stays in the vault, free."""

    path: str


Edit = Write | Append | Remove | Restat | Release


@dataclass(frozen=True, slots=True)
class Move:
    """The rename that some edits come from. It carries a folder's free files along."""

    source: str
    target: str
    exchange: bool = False


@dataclass(frozen=True, slots=True)
class Permit:
    """Leave to commit some edits. Only the gate makes one, and no surface changes without."""

    edits: tuple[Edit, ...]
    entry: Entry
    move: Move | None = None
    # The weight of each outgoing version that `keep` is to measure later edits against.
    peaks: Mapping[str, int] = field(default_factory=dict)
    # What each file's event is to say of why it landed, and what the screens found in it.
    details: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    flagged: Mapping[str, Sequence[str]] = field(default_factory=dict)
    resets_baseline: bool = False
    mends: bool = False  # what is stored for these surfaces may be damaged
    new_threads: bool = False


def event_of(edit: Edit) -> str:
    names = {Write: "write", Append: "append", Remove: "delete", Restat: "metadata"}
    return names.get(type(edit), "release")
