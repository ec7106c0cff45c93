"""Carries out one request. It knows no socket, so commands can also run it with no daemon."""

import logging
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any

from wardfs.daemon import authority, reports
from wardfs.errors import Refused, WardError
from wardfs.gate import approval, audit, mending, principal, strands
from wardfs.gate.change import Change, Writer
from wardfs.gate.decide import entry_for
from wardfs.gate.gate import Gate
from wardfs.gate.principal import Landed
from wardfs.home import Record
from wardfs.messages import replies, requests

log = logging.getLogger(__name__)

Progress = tuple[int, int]
_MOST_PROBLEMS = 1000


@dataclass(frozen=True, slots=True)
class Done:
    result: Any
    landed: Landed | None = None
    stops: bool = False


class Service:
    def __init__(self, gate: Gate, record: Record, *, mounted: bool) -> None:
        self.gate = gate
        self.warnings: list[str] = []
        self._record = record
        self._mounted = mounted

    def serve(self, line: bytes, nonce: str, caller: Writer) -> Generator[Progress, None, Done]:
        """Long work yields between its steps. A change to a surface is always one step."""
        envelope, request = authority.opened(line)
        if isinstance(request, requests.Query):
            return Done((yield from self._answer(request)))
        writer = authority.principal(self.gate, caller, nonce, envelope, request)
        if isinstance(request, requests.Unprotect):
            yield from _counted(self.gate.inspector.sweep(deep=True), len(self.gate.store.catalog))
            self._must_be_fit_to_leave()
        if isinstance(request, requests.Unmount | requests.Unprotect):
            self._log_leaving(writer, request.op)
            return Done(replies.Outcome(), stops=True)
        return self._change(writer, request)

    def _answer(self, query: requests.AnyQuery) -> Generator[Progress, None, Any]:
        gate = self.gate
        match query:
            case requests.Status():
                yield from _counted(gate.inspector.sweep(deep=False), len(gate.store.catalog))
                return reports.status(gate, self._record, self._mounted, self.warnings)
            case requests.Verify():
                return (yield from self._verify())
            case requests.Log():
                return reports.log(gate, query)
            case requests.Show():
                return reports.show(gate, query.path, query.version)
            case requests.Explain():
                return reports.explain(gate, query.path)
            case requests.Proposals():
                return reports.proposals(gate)
            case requests.Proposal():
                return reports.proposal(gate, query.which)
            case requests.Thread():
                return reports.thread(gate, query.id)

    def _change(self, writer: Writer, command: requests.AnyCommand) -> Done:
        gate, mended = self.gate, mending.Mended(Landed())
        match command:
            case requests.Put(path=path, data=data, base=base):
                mended = mending.Mended(principal.put(gate, writer, path, data, base))
            case requests.Remove(path=path):
                mended = mending.Mended(principal.remove(gate, writer, path))
            case requests.Approve(id=number, digest=digest, reason=reason):
                mended = mending.Mended(approval.approve(gate, writer, number, digest, reason))
            case requests.Reject(id=number, reason=reason):
                approval.reject(gate, writer, number, reason)
            case requests.Snap(path=path, reason=reason):
                mending.snap(gate, writer, path, reason)
            case requests.Repair(path=path, adopt=adopt):
                mended = mending.repair(gate, writer, path, adopt=adopt) or mended
            case requests.Reweave(path=path, reason=reason):
                mended = mending.reweave(gate, writer, path, reason)
        landed, catalog = mended.landed, gate.store.catalog
        changed = landed.created + landed.changed + landed.removed
        surface = catalog.get(getattr(command, "path", changed[0] if changed else ""))
        outcome = replies.Outcome(
            changed=changed,
            version=surface.version if surface else None,
            now_guarded=[path for path in landed.reclassified if catalog.get(path)],
            now_free=[path for path in landed.reclassified if not catalog.get(path)],
            set_aside=str(mended.set_aside) if mended.set_aside else None,
            warnings=list(landed.warnings),
        )
        return Done(outcome, landed)

    def _verify(self) -> Generator[Progress, None, replies.Verification]:
        store = self.gate.store
        total = audit.steps(store)
        problems: list[str] = []
        for done, problem in enumerate(audit.problems(self.gate)):
            if problem and len(problems) < _MOST_PROBLEMS:
                problems.append(problem)
            yield min(done, total), total
        return replies.Verification(
            ok=not problems,
            surfaces=len(store.catalog),
            versions=store.history.count(),
            events=store.ledger.head(),
            problems=problems,
        )

    def _must_be_fit_to_leave(self) -> None:
        """The vault is about to become the folder, so it must hold only committed bytes."""
        store = self.gate.store
        store.settle()
        for path in sorted({*dict(store.tensions.items()), *store.mirror.behind}):
            surface, trouble = store.catalog.get(path), store.tensions.get(path)
            if surface is None or strands.vault_fault(store, surface):
                cause = trouble.message if trouble else f"the vault has no room for {path!r}"
                raise Refused(
                    f"The folder was not given back: {cause}.\n"
                    "Mend that first. `wardfs status` says how."
                )

    def _log_leaving(self, writer: Writer, event: str) -> None:
        entry = entry_for(Change((), writer), event, self.gate.channel, "permitted", None)
        try:
            self.gate.store.ledger.append(replace(entry, channel=None))
        except WardError as error:  # a full disk must not lock anyone in
            log.error("The %s could not be recorded: %s", event, error)


def _counted(steps: Iterator[None], total: int) -> Iterator[Progress]:
    return ((min(done, total), total) for done, _ in enumerate(steps))
