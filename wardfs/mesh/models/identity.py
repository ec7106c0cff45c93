"""Who is calling, and what a task is."""

import json
from typing import Annotated, Any, Literal

from pydantic import AfterValidator

from wardfs.mesh import canonical
from wardfs.mesh.models.base import (
    AuthenticationId,
    Count,
    Incarnation,
    Model,
    Name,
    Spec,
    Time,
    sized,
)

TaskState = Literal[
    "idle",
    "running",
    "waiting",
    "blocked",
    "completed",
    "failed",
    "interrupted",
    "archived",
    "unknown",
]
# As JavaScript would hold it: 1.0 is 1, and a number that it cannot hold is refused.
AdapterRef = Annotated[
    dict[str, Any], sized(32), AfterValidator(lambda value: json.loads(canonical.text(value)))
]


class ControlPrincipal(Model):
    kind: Literal["user", "policy"]
    principal_id: Name


class TaskPrincipal(Incarnation):
    kind: Literal["task"]


class AuthContext(Model):
    spec_version: Spec
    authentication_id: AuthenticationId
    mechanism: Literal["local-static-token", "mutual-tls", "oauth-access-token", "host-attested"]
    principal: ControlPrincipal | TaskPrincipal
    authenticated_at: Time


class Runtime(Model):
    run_id: Name | None = None
    objective_version: Count | None = None
    checkpoint: Name | None = None

    def _flaw(self) -> str | None:
        return None if self.dump() else "it needs runId, objectiveVersion or checkpoint"


class TaskInput(Incarnation):
    harness: Name
    state: TaskState | None = None
    adapter_ref: AdapterRef | None = None
    runtime: Runtime | None = None
