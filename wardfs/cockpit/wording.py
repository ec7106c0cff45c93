"""The ward's terms, in plain words."""

import stat
from collections.abc import Sequence
from typing import NamedTuple

from wardfs.messages.history import Event
from wardfs.messages.replies import Proposal
from wardfs.messages.standing import StandingApproval
from wardfs.messages.views import ADOPTED, Weft

TIERS = ("protected", "reviewed", "logged", "free")

LEVELS = {
    "mount": "Nothing gets past the gate in this folder. A program that runs as you could still "
    "reach the vault, the daemon or an unencrypted key.",
    "sandbox": "What `wardfs run` has started cannot reach the vault, the daemon or your key. "
    "A program started in any other way still could.",
    "system": "The agent's user cannot reach the vault, the daemon or your key, however the "
    "agent is started.",
}

STRANDS = {
    "ContentHash": ("Text", "The file in the vault has the committed bytes."),
    "Signature": ("Signature", "The ward's key signed this path, version and hash."),
    "ManifestEntry": ("Copy in history", "The copy in history matches its path and content."),
    "AuditTrail": ("Record", "A signed ledger event vouches for this version."),
    "SerializationMarker": ("Format", "It was stored under this format's contract."),
}

CHANNELS = {
    "Deliberate": "Proposals that the agent makes on purpose",
    "Forced": "Writes during a compaction",
    "Serialization": "Exports and imports",
    "Mutation": "Ordinary writes through the folder",
}

APPROVAL_PATHS = {
    "auto": "It lands by itself unless you veto it.",
    "familiar_review": "It lands by itself unless you veto it.",
    "human_review": "It lands only if you approve it.",
    "human_required": "It lands only if you approve it and say why.",
}

KINDS = {
    None: "All",
    "held": "Held",
    "refused": "Refused",
    "damage": "Damage",
    "compaction": "Compactions",
    "principal": "By you",
}

PROPOSAL_KINDS = {
    "create": "New",
    "edit": "Changes",
    "delete": "Deletions",
    "move": "Moves",
    "outdated": "Outdated",
}


class Harm(NamedTuple):
    label: str
    title: str
    outlook: str  # what is safe, and what mending does
    remedy: str


HARMS = {
    "changed": Harm(
        "changed behind your back",
        "This file was changed behind your back",
        "Nothing is lost, and the agent has not seen that text: it still reads the file as it "
        "was, and none of its writes land. Putting that back keeps the other text for you.",
        "Put it back as it was",
    ),
    "deleted": Harm(
        "deleted behind your back",
        "This file was deleted behind your back",
        "Nothing is lost: its last version is whole, and the agent still reads it. It is read-only "
        "until you bring it back to the vault.",
        "Bring it back",
    ),
    "planted": Harm(
        "added behind your back",
        "This file was added behind your back",
        "It never passed the gate, so the agent cannot see it. Setting it aside moves it out of "
        "the vault, and keeps it for you.",
        "Set it aside",
    ),
    "failed": Harm(
        "fails a check",
        "The stored evidence for this file was altered",
        "The agent's writes to it do not land. Mending starts afresh from the newest version that "
        "can be trusted, and keeps any other text that is in the vault.",
        "Mend it",
    ),
    "frozen": Harm(
        "read-only",
        "You made this file read-only",
        "The agent still reads it, and nobody can change it.",
        "Make it writable",
    ),
}

_DEEDS = {
    "adopt": "first guarded",
    "append": "added to",
    "approve": "approved",
    "delete": "deleted",
    "metadata": "mode or time set",
    "release": "no longer guarded",
    "repair": "repaired",
    "restore": "restored",
    "reweave": "made writable",
    "snap": "made read-only",
    "split": "files left out",
    "write": "saved",
}

_ICONS = {
    **dict.fromkeys(("held", "opened"), "pause"),
    **dict.fromkeys(("refused", "rejected", "vetoed", "stopped", "failed"), "stop"),
    **dict.fromkeys(("permitted", "approved", "admitted", "passed", "merged"), "check"),
    **dict.fromkeys(("fray", "unreadable", "unscored"), "frayed"),
    "snap": "snapped",
    "compaction": "squeeze",
}


def icon(*words: str | None) -> str:
    return next((_ICONS[word] for word in words if word in _ICONS), "dot")


def writer(name: str) -> str:
    return {"principal": "you", "familiar": "the agent", "unknown": "someone unknown"}.get(
        name, name
    )


def program(chain: Sequence[str]) -> str:
    return chain[0].rpartition("[")[0] if chain else ""


def is_finding(event: Event) -> bool:
    """Whether it records damage that wardfs came upon, and did not do."""
    return event.event in ("fray", "snap") and event.decision is None


def is_adoption(event: Event) -> bool:
    """Whether the owner kept a text that somebody else had put in the vault."""
    return event.event == "repair" and event.reason == ADOPTED


def deed(event: Event) -> str:
    """What an event did."""
    reason = event.reason or ""
    if is_finding(event):
        return HARMS[_harm(reason)].label
    if event.decision not in (None, "permitted"):
        return f"{event.event} {event.decision}"
    if event.detail.get("moved_to"):
        return "renamed"
    if event.detail.get("deleted"):
        return "deleted"
    if is_adoption(event):
        return "outside change kept"
    if event.event == "restore" and reason.startswith("without "):
        return "undo"
    if event.event == "append" and event.proposal:
        return "new lines merged"
    return _DEEDS.get(event.event, event.event)


def _harm(reason: str) -> str:
    if " at strands " in reason:
        return "failed"
    signs = {"is gone from": "deleted", "was put in": "planted", "hash mismatch": "changed"}
    return next((harm for sign, harm in signs.items() if sign in reason), "failed")


def happening(event: Event) -> str:
    what = deed(event)
    return f"{what} \N{MULTIPLICATION SIGN}{event.count:,}" if event.count > 1 else what


def outcome(proposal: Proposal) -> str:
    """How a proposal was closed."""
    if proposal.amended:
        return f"{proposal.amended}, then approved"
    return "new lines merged" if proposal.state == "merged" else proposal.state


def allowed(approval: StandingApproval) -> str:
    """What lands unasked under a standing approval."""
    if approval.kind == "skill":
        return f"every change inside {approval.path}/, new scripts too"
    return f"every rewrite of {approval.path}, however much it drops"


def tiers(weft: Weft) -> str:
    return "kept" if weft.is_kept else ", ".join(TIERS[tier] for tier in weft.tiers)


def authority(weft: Weft, name: str) -> str:
    """What becomes of that writer's changes now."""
    if name not in weft.writers:
        return "cannot write"
    if weft.tension == "Snapped":
        return "read-only"
    if name == "principal":
        return "can edit" if weft.tension == "Holds" else "mend first"
    if len(weft.tiers) > 1:
        return "by file"
    if weft.tiers == [0] and not weft.admission:
        return "read-only"
    if weft.tiers[0] < 2 or weft.tension == "Frayed":
        return "asks first"
    return "cannot wipe" if weft.is_kept else "can edit"


def mode(bits: int) -> str:
    if stat.S_ISLNK(bits):
        return "a symlink: the text is its target"
    return f"mode {bits:o}" + (", a program" if bits & 0o111 else "")
