"""What a harness has not yet been told: of its writes that did not land, and of its proposals."""

import json
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from wardfs.daemon.door.harness_processes import GO_BETWEENS
from wardfs.errors import WardError
from wardfs.gate.change import Writer
from wardfs.gate.notices import ASK_THE_OWNER, Notices
from wardfs.store.events.ledger import Entry
from wardfs.store.proposals import Proposal
from wardfs.store.store import Store
from wardfs.text import visible

_DECIDED = ("approved", "rejected", "vetoed", "merged")
_AT_ONCE = 6000  # characters: harnesses cut longer texts. The rest waits for the next call
_LONGEST = 1000
_REMEMBERED = 1000


class News:
    def __init__(self, store: Store, notices: Notices) -> None:
        self._store, self._notices = store, notices
        self._told: set[int] | None = None  # kept in the store: a decision may take days
        self._decided: list[Proposal] | None = None
        self._warned: deque[tuple[str, str, int]] = deque(maxlen=_REMEMBERED)
        store.ledger.listeners.append(self._notice)

    def take(self, asker: Writer, is_at_home: bool) -> list[str]:
        """Give out the asker's news, once. A write is its own if its harness is behind it."""
        harness = next((x for x in asker.chain[1:] if _name(x) not in GO_BETWEENS), "")
        untold, said = self._notices.untold, dict[str, None]()
        for _ in range(len(untold)):
            writer, message = untold.popleft()
            is_own = writer.name == asker.name and _pid(harness) in map(_pid, writer.chain)
            if is_own and (message[:_LONGEST] in said or _has_room(said)):
                said[message[:_LONGEST]] = None
            else:
                untold.append((writer, message))
        if is_at_home or said:
            self._add_reverts(harness, said)
        if said:
            said[ASK_THE_OWNER] = None
        with suppress(WardError):  # a store that fails must not keep its failure from being told
            self._add_outcomes(asker.name, harness, _name if is_at_home else str, said)
        return list(said)

    def _add_reverts(self, harness: str, said: dict[str, None]) -> None:
        """Warn each harness that might commit, whoever it was that ran git."""
        git = self._notices.git
        for path, time in git.stopped().items():
            is_due = (harness, path, time) not in self._warned and _has_room(said)
            if is_due and (warning := git.warning(path)):
                said[warning[:_LONGEST]] = None
                self._warned.append((harness, path, time))

    def _notice(self, entry: Entry) -> None:
        if entry.event == "proposal":
            self._decided = None

    def _add_outcomes(
        self, writer: str, harness: str, sign: Callable[[str], str], said: dict[str, None]
    ) -> None:
        """Add decided proposals. At home a program's name is enough: its process may be gone."""
        store = self._store
        if self._told is None:
            self._told = set(json.loads(store.recall("told") or "[]"))
        if self._decided is None:
            closed = store.proposals.closed(_REMEMBERED)
            self._told &= {each.id for each in closed}
            self._decided = [p for p in closed if p.state in _DECIDED and p.id not in self._told]
        told = set()
        for proposal in self._decided:
            origin = proposal.origin
            is_own = origin.writer == writer and sign(harness) in map(sign, origin.chain)
            if is_own and _has_room(said):
                said[self._outcome(proposal)[:_LONGEST]] = None
                told.add(proposal.id)
        if told:
            self._decided = [each for each in self._decided if each.id not in told]
            self._told |= told
            store.remember("told", json.dumps(sorted(self._told)))

    def _outcome(self, proposal: Proposal) -> str:
        close = self._store.ledger.closing_of(proposal.path, proposal.id)
        how, why = close.get("detail", {}).get("amended"), close.get("reason")
        outcome = f"{how} and {proposal.state}" if how else proposal.state
        what = f"Your proposal {proposal.id}, for {proposal.path or '.'}, was {outcome}"
        if why:
            what += f" ({why})"
        if proposal.state in ("approved", "merged"):
            return visible(f"{what}. Read the file again before you change it.")
        return visible(f"{what}. The file was not changed. Do not send the same change again.")


def _has_room(said: dict[str, None]) -> bool:
    return sum(map(len, said)) < _AT_ONCE


def _name(link: str) -> str:
    return link.rpartition("[")[0]


def _pid(link: str) -> str:
    return link.rpartition("[")[2]
