"""What an adapter can do."""

from typing import Annotated, Literal

from pydantic import Field

from wardfs.mesh.models.base import Model, Name, Some, Spec, sized
from wardfs.mesh.states import STATE_CHANGING, Intent, Mode, mismatch


class Harness(Model):
    name: Name
    version_range: Annotated[str, Field(max_length=200)] | None = None


class Features(Model):
    related_task_discovery: Literal["none", "explicit-only", "relationship-scoped"]
    task_incarnation: bool
    objective_versioning: bool
    checkpoint_events: bool
    idle_wake: bool
    model_turn_cancellation: bool
    subprocess_cancellation: bool
    context_admission: Literal["none", "receiver-mediated", "native"]
    provenance_rendering: Literal["none", "side-channel-only", "model-visible"]
    disposition_callbacks: bool
    structured_gate_responses: Literal["none"]
    durable_submission_idempotency: Literal["none", "stable-key", "queryable-receipt"]
    typed_interruption_results: bool


class Capabilities(Model):
    spec_version: Spec
    adapter_name: Name
    adapter_version: Annotated[str, sized(100)]
    harness: Harness | None = None
    intents: Some[Intent]
    delivery_modes: Some[Mode]
    features: Features

    def _flaw(self) -> str | None:
        has, intents = self.features, self.intents
        is_durable = has.task_incarnation and has.durable_submission_idempotency != "none"
        cancels = has.model_turn_cancellation or has.subprocess_cancellation
        if set(intents) & set(STATE_CHANGING) and not is_durable:
            return "steer and interrupt need taskIncarnation and durableSubmissionIdempotency"
        if "steer" in intents and not has.objective_versioning:
            return "steer needs objectiveVersioning"
        if "interrupt" in intents and not (cancels and has.typed_interruption_results):
            return "interrupt needs typedInterruptionResults and a kind of cancellation"
        if has.idle_wake != ("wake-idle" in self.delivery_modes):
            return "idleWake and the delivery mode wake-idle go together"
        shows_source = "suggest" in intents and has.provenance_rendering == "model-visible"
        if has.context_admission != "none" and not shows_source:
            return "contextAdmission needs suggest, and model-visible provenance"
        if has.related_task_discovery == "relationship-scoped" and not has.task_incarnation:
            return "relationship-scoped discovery needs taskIncarnation"
        return mismatch(intents, self.delivery_modes)
