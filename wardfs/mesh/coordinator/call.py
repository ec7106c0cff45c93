"""What a method is given: the database inside a transaction, the time, and who is calling."""

from dataclasses import dataclass

from wardfs.mesh.coordinator.database import MeshDatabase
from wardfs.mesh.errors import MeshError, require
from wardfs.mesh.models import ControlPrincipal, TaskPrincipal
from wardfs.mesh.models.base import Incarnation, stamp


@dataclass(frozen=True, slots=True)
class Caller:
    authentication: str
    principal: ControlPrincipal | TaskPrincipal


@dataclass(frozen=True, slots=True)
class Call:
    db: MeshDatabase
    now: int  # milliseconds since the epoch
    caller: Caller

    @property
    def time(self) -> str:
        return stamp(self.now)

    @property
    def is_policy(self) -> bool:
        return self.caller.principal.kind == "policy"

    @property
    def owner(self) -> str | None:
        """The caller's name, as the owner of a task that it registers."""
        who = self.caller.principal
        return f"{who.kind}:{who.principal_id}" if isinstance(who, ControlPrincipal) else None

    def control_plane(self) -> ControlPrincipal:
        if not isinstance(who := self.caller.principal, ControlPrincipal):
            raise MeshError("control_plane_authority_required")
        return who

    def is_task(self, task: Incarnation) -> bool:
        who = self.caller.principal
        return isinstance(who, TaskPrincipal) and who.is_same(task)

    def must_be(self, task: Incarnation) -> None:
        require(self.is_task(task), "authenticated_principal_mismatch")

    def governs(self, *owners: str) -> bool:
        return self.is_policy or all(each == self.owner for each in owners)
