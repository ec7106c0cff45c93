"""What the ledger's events add up to, for a digest. It does no I/O."""

import re
from collections import Counter
from dataclasses import dataclass

from wardfs.gate import standing
from wardfs.gate.change import PRINCIPAL
from wardfs.gate.decision import PLACEHOLDER
from wardfs.messages.digest import How, Refusal
from wardfs.store import rescue
from wardfs.store.events.ledger import Event

WARD = "."
_MOST_PROGRAMS = 5
_FOUNDING = ("adopt", "import", "release")  # these bring a file under guard, or let it go


@dataclass(slots=True)
class Run:
    """Changes by the familiar to one file, with nobody else's between them."""

    first: int  # the event
    before: int | None  # the version that stood. None if the ledger has not said yet
    after: int = 0  # 0 stands for no file
    is_open: bool = True


class Tally:
    """Is shown the events in order."""

    def __init__(self) -> None:
        self.runs: dict[str, list[Run]] = {}
        self.yours: dict[str, None] = {}
        self.leased: dict[str, None] = {}
        self.granted: dict[str, None] = {}
        self.settled = Counter[tuple[str, How]]()
        self.refused: dict[str | None, Refusal] = {}
        self.flags: dict[tuple[str, str], None] = {}
        self.secrets: dict[str, Event] = {}  # the first event that brought one to each file
        self.sources: dict[str, dict[str, None]] = {}  # what each file was written after reading
        self._versions: dict[str, int] = {}

    def add(self, event: Event, count: int) -> None:
        path, detail = event.get("path") or WARD, event.get("detail", {})
        for kind in (*detail.get("flags", ()), *filter(None, [_flag(event)])):
            self.flags[path, str(kind)] = None
        if "secret" in detail.get("flags", ()):
            self.secrets.setdefault(path, event)
        if event.get("sources") and event.get("decision") in ("permitted", "held"):
            self.sources.setdefault(path, {}).update(dict.fromkeys(event["sources"]))
        if PLACEHOLDER in detail:
            return
        if event.get("decision") == "refused":
            self._refusal(event, count)
        elif (event["event"], event.get("decision")) == (standing.EVENT, "granted"):
            self.granted[path] = None
        elif how := _settlement(event):
            self.settled[path, how] += 1
        elif event.get("decision") == "permitted" and (version := _version_left(event)) is not None:
            self._change(path, event, version)

    def _refusal(self, event: Event, count: int) -> None:
        if event["writer"] == PRINCIPAL:
            return
        earlier = self.refused.get(path := event.get("path"))
        programs = [link.rpartition("[")[0] for link in event.get("chain", ())[:1]]
        self.refused[path] = Refusal(
            path=path,
            count=count + (earlier.count if earlier else 0),
            reason=event.get("reason", ""),
            programs=[*dict.fromkeys((earlier.programs if earlier else []) + programs)][
                :_MOST_PROGRAMS
            ],
        )

    def _change(self, path: str, event: Event, version: int) -> None:
        detail, runs = event.get("detail", {}), self.runs.get(path, [])
        if "lease" in detail:
            self.leased[path] = None
        if "standing" in detail:
            self.settled[path, "standing"] += 1
        if event["writer"] != PRINCIPAL or event["event"] == "approve":  # the text is not yours
            if not (runs and runs[-1].is_open):
                runs.append(Run(event["seq"], self._versions.get(path)))
            runs[-1].after = version
            self.runs[path] = runs
        else:
            for run in runs[-1:]:
                run.is_open = False
            if event["event"] not in _FOUNDING:
                self.yours[path] = None
        self._versions[path] = version


def _version_left(event: Event) -> int | None:
    """The version that the event leaves its file at, or 0 for none. None if it changes no text."""
    detail = event.get("detail", {})
    if event["event"] == "delete" or detail.get("deleted"):
        return 0
    return event.get("version") if "size" in detail else None


def _settlement(event: Event) -> How | None:
    if event["event"] != "proposal":
        return None
    is_yours = event["writer"] == PRINCIPAL
    match event.get("decision"):
        case "merged":
            return "merged"
        # Not if it names a proposal that has taken its place, which has still to be decided.
        case "superseded" if not re.search(r"\bproposal \d", event.get("reason", "")):
            return "superseded"
        case "approved":
            return "approved" if is_yours else "promoted"
        case "rejected" | "vetoed" if is_yours:
            return "rejected"
    return None


def _flag(event: Event) -> str | None:
    """The kind of flag that an event deserves, though it carries none."""
    reason = event.get("reason", "")
    match event["event"], event.get("decision"):
        case "fray", None:
            return "frayed"
        case "snap", None:
            return "snapped"
        case rescue.EVENT, _:
            return "store-taken-away"
        case "key", "recovered":
            return "key-recovered"
        case "mount", _ if reason:
            return "stray-files"
        case "unmount", None if "was renamed" in reason:
            return "folder-renamed"
        case "compaction", "stopped":
            return "compaction-stopped"
        case "proposal", "rejected" if event["writer"] != PRINCIPAL:
            return "did-not-land"
        case "unreadable", _:
            return "unreadable-event"
        case _, "held" if reason.startswith("it fails the "):
            return "failed-check"
    return None
