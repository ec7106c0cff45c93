"""A message's three state machines, and which intents go with which modes and relationships."""

from collections.abc import Collection
from typing import Literal

Intent = Literal["notify", "suggest", "steer", "interrupt"]
Mode = Literal[
    "store-only",
    "side-channel",
    "checkpoint-offer",
    "wake-idle",
    "active-steer",
    "interrupt-request",
]
Delivery = Literal[
    "control-plane-accepted",
    "durably-received",
    "receiver-notified",
    "checkpoint-offered",
    "context-admitted",
    "adapter-submitted",
    "failed",
    "expired",
]
Answer = Literal["accepted", "rejected", "deferred", "stale", "expired", "unsupported", "revoked"]
Decision = Literal["pending", Answer]
Outcome = Literal["not-observed", "effect-observed", "externally-verified", "failed"]
Reason = Literal[
    "accepted",
    "policy-denied",
    "receiver-rejected",
    "receiver-deferred",
    "stale-incarnation",
    "stale-run",
    "stale-objective",
    "expired",
    "unsupported-intent",
    "unsupported-delivery-mode",
    "structured-gate-required",
    "revoked",
    "backpressure",
    "evidence-insufficient",
    "adapter-failed",
    "other",
]

STATE_CHANGING = ("steer", "interrupt")
IN_CHARGE = ("supervisor", "parent")  # the relationships that may send those
UNDECIDED = ("pending", "deferred")

MODES: dict[Intent, tuple[Mode, ...]] = {  # the usual one first
    "notify": ("side-channel", "store-only"),
    "suggest": ("checkpoint-offer", "wake-idle", "side-channel", "store-only"),
    "steer": ("active-steer",),
    "interrupt": ("interrupt-request",),
}
REASONS: dict[str, tuple[Reason, ...]] = {  # the default first
    "accepted": ("accepted",),
    "rejected": (
        *("receiver-rejected", "policy-denied", "structured-gate-required"),
        *("backpressure", "evidence-insufficient", "other"),
    ),
    "deferred": ("receiver-deferred", "backpressure", "other"),
    "stale": ("stale-objective", "stale-incarnation", "stale-run"),
    "expired": ("expired",),
    "unsupported": ("unsupported-intent", "unsupported-delivery-mode", "structured-gate-required"),
    "revoked": ("revoked",),
}

_ENDS = ("adapter-submitted", "failed", "expired")
_SETTLED = ("accepted", "rejected", "stale", "expired", "revoked")
_MOVES: dict[str, dict[str, tuple[str, ...]]] = {
    "delivery": {
        "control-plane-accepted": ("durably-received", "failed", "expired"),
        "durably-received": ("receiver-notified", "checkpoint-offered", "context-admitted", *_ENDS),
        "receiver-notified": ("checkpoint-offered", "context-admitted", *_ENDS),
        "checkpoint-offered": ("context-admitted", *_ENDS),
        "context-admitted": _ENDS,
    },
    "decision": {
        "pending": (*_SETTLED, "deferred", "unsupported"),
        "deferred": _SETTLED,
        "accepted": ("revoked",),
    },
    "outcome": {
        "not-observed": ("effect-observed", "externally-verified", "failed"),
        "effect-observed": ("externally-verified",),
    },
}


def may_move(machine: str, source: str, target: str) -> bool:
    return target in _MOVES[machine].get(source, ())


def mismatch(
    intents: Collection[Intent], modes: Collection[Mode], checked: Collection[Intent] = MODES
) -> str | None:
    """What keeps two lists from agreeing. Only the `checked` intents need a mode."""
    for intent, own in MODES.items():
        if intent in intents and intent in checked and not set(own) & set(modes):
            return f"{intent} needs the delivery mode {' or '.join(own)}"
        for mode in own:
            if mode in modes and intent not in intents and mode not in MODES["notify"]:
                return f"the delivery mode {mode} needs the intent {intent}"
    return None
