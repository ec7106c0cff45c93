"""The ward's terms, in plain words."""

import stat
from collections.abc import Sequence

from wardfs.messages.history import Event
from wardfs.messages.views import Weft

TIERS = ("protected", "reviewed", "logged", "free")

LEVELS = {
    "mount": "Nothing gets past the gate in this folder. A program that runs as you could still "
    "reach the vault, the daemon or an unencrypted key.",
    "sandbox": "What `wardfs run` has started cannot reach the vault, the daemon or your key. "
    "A program started in any other way still could.",
    "system": "The familiar's user cannot reach the vault, the daemon or your key, however the "
    "familiar is started.",
}

STRANDS = {
    "ContentHash": "The file in the vault has the committed bytes.",
    "Signature": "The ward's key signed this path, version and hash.",
    "ManifestEntry": "The copy in history matches its path and content.",
    "AuditTrail": "A signed ledger event vouches for this version.",
    "SerializationMarker": "It was stored under this format's contract.",
}

CHANNELS = {
    "Deliberate": "Proposals that the familiar makes on purpose.",
    "Forced": "Writes during a compaction, when no file may lose a word.",
    "Serialization": "Exports and imports.",
    "Mutation": "Ordinary writes through the folder.",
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

_ICONS = {
    **dict.fromkeys(("held", "opened"), "pause"),
    **dict.fromkeys(("refused", "rejected", "vetoed", "stopped", "failed"), "stop"),
    **dict.fromkeys(("permitted", "approved", "admitted", "passed"), "check"),
    **dict.fromkeys(("fray", "unreadable", "unscored"), "frayed"),
    "snap": "snapped",
    "compaction": "squeeze",
}


def icon(*words: str | None) -> str:
    return next((_ICONS[word] for word in words if word in _ICONS), "dot")


def writer(name: str) -> str:
    return "you" if name == "principal" else name


def program(chain: Sequence[str]) -> str:
    return chain[0].rpartition("[")[0] if chain else ""


def happening(event: Event) -> str:
    what = (
        event.event if event.decision in (None, "permitted") else f"{event.event} {event.decision}"
    )
    return f"{what} \N{MULTIPLICATION SIGN}{event.count:,}" if event.count > 1 else what


def tiers(weft: Weft) -> str:
    return "kept" if weft.is_kept else ", ".join(TIERS[tier] for tier in weft.tiers)


def authority(weft: Weft, name: str) -> str:
    """What becomes of that writer's changes now."""
    if name not in weft.writers:
        return "no thread"
    if weft.tension == "Snapped":
        return "read only"
    if name == "principal":
        return "can edit" if weft.tension == "Holds" else "repair first"
    if len(weft.tiers) > 1:
        return "by file"
    if weft.tiers == [0] and not weft.admission:
        return "read only"
    if weft.tiers[0] < 2 or weft.tension == "Frayed":
        return "asks first"
    return "cannot wipe" if weft.is_kept else "can edit"


def is_program(bits: int) -> bool:
    return bool(bits & 0o111)


def mode(bits: int) -> str:
    if stat.S_ISLNK(bits):
        return "a symlink: the text is its target"
    return f"mode {bits:o}" + (", a program" if is_program(bits) else "")
