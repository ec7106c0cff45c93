"""What the gate can answer, besides the store's `Permit`."""

from dataclasses import dataclass

from wardfs.errors import Refused
from wardfs.store.permit import Edit, Move


@dataclass(frozen=True, slots=True)
class Refuse:
    path: str
    cause: str
    advice: str
    error: type[Refused] = Refused


@dataclass(frozen=True, slots=True)
class Hold:
    path: str
    cause: str
    advice: str = ""
    is_memory: bool = False
    edits: tuple[Edit, ...] = ()  # what the proposal keeps
    move: Move | None = None
