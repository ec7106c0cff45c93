"""Plain words for the familiar, served as `.ward/status` and `.ward/last`.

An errno carries no reason, and some tools ignore the one from `close`.
"""

from collections import deque
from collections.abc import Sequence
from datetime import datetime

from wardfs.gate.authority import Peer
from wardfs.gate.change import PEER, Writer
from wardfs.gate.git_writes import GitWrites
from wardfs.secrets import masked
from wardfs.store.proposals import Proposal
from wardfs.store.store import Store
from wardfs.text import counted, visible

# A model does as it is told, and so this follows whatever names a command or a proposal.
ASK_THE_OWNER = (
    "wardfs commands are for your owner, who alone decides proposals. Ask your owner, and do not "
    "run them yourself."
)
_SEE_TO_IT = "Put that right if you did not mean it. Your owner will see it in their digest."
_REMEMBERED = 10
_LISTED = 20
_UNTOLD = 256


class Notices:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.git = GitWrites(store)
        self._recent: deque[tuple[int, str]] = deque(maxlen=_REMEMBERED)
        self.untold: deque[tuple[Writer, str]] = deque(maxlen=_UNTOLD)  # `News` takes them
        self._capped: deque[tuple[str, str]] = deque(maxlen=_UNTOLD)

    def add(self, message: str, writer: Writer) -> None:
        if isinstance(writer.authority, Peer):
            return  # a peer's words must not reach the familiar as the guard's own
        message = visible(masked(message), keep="\n")
        self.untold.append((writer, message))
        if self._recent and self._recent[0][1] == message:
            self._recent.popleft()
        self._recent.appendleft((self._store.clock(), message))

    def flag(self, path: str, causes: Sequence[str], writer: Writer) -> None:
        """Tell what the screens found in a change that landed. A load cap is told only once."""
        for cause in causes:
            if (path, cause) not in self._capped:
                self.add(f"{path} was changed, but that change {cause}.\n{_SEE_TO_IT}", writer)
            if cause.endswith(" loads") and (path, cause) not in self._capped:
                self._capped.append((path, cause))

    def last(self) -> str:
        if not self._recent:
            return "Nothing has been refused or held since this folder was mounted.\n"
        told = [
            f"{message}\n({datetime.fromtimestamp(when / 1e9):%Y-%m-%d %H:%M:%S})\n"
            for when, message in self._recent
        ]
        told = [told[0], "Before that:", *told[1:]] if told[1:] else told
        return "\n".join([*told, f"{ASK_THE_OWNER}\n"])

    def status(self) -> str:
        store = self._store
        lines = [
            f"wardfs guards {counted(len(store.catalog), 'file')} in this folder, by the rules in "
            "ward.toml.",
            'If a write fails with "Permission denied", or seems not to land, .ward/last says why.',
            "",
        ]
        damaged = [message for _, (_, message) in store.tensions.items()]
        if damaged:
            lines += ["The owner must mend these before they take changes again:"]
            lines += [*_listed(damaged), ""]
        lines += [f"{warning}\n" for warning in self.git.warnings()]
        waiting = store.proposals.pending()
        lines.append(f"{counted(len(waiting), 'proposal')} waiting for the owner.")
        lines += _listed([_summary(each) for each in reversed(waiting)])
        if self._recent:
            lines += ["", "Last refused or held:", self._recent[0][1]]
        return "\n".join([*lines, "", ASK_THE_OWNER]) + "\n"


def _summary(proposal: Proposal) -> str:
    if proposal.origin.writer.startswith(PEER):
        return f"{proposal.id}: another agent's suggestion"
    return f"{proposal.id}: {proposal.path or '.'}: {proposal.origin.reason}"


def _listed(items: list[str]) -> list[str]:
    more = [f"and {len(items) - _LISTED:,} more"] if len(items) > _LISTED else []
    return [f"  {visible(item)}" for item in items[:_LISTED] + more]
