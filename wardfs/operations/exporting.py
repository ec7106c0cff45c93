"""The daemon's part of `backup`, `export` and `import`. The long copying is the client's."""

import json
import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace

import coven_threads as core
from coven_threads import Channel, Frayed, Snapped, StrandKind
from wardfs.errors import OverLimit, WardError
from wardfs.gate.change import Writer
from wardfs.gate.gate import Gate
from wardfs.messages import carry, replies
from wardfs.messages.carry import Cargo, Carried
from wardfs.operations.call import Call, Done, Steps, progress
from wardfs.store.catalog import Surface
from wardfs.store.events.ledger import Entry
from wardfs.store.store import Store
from wardfs.store.tensions import Trouble
from wardfs.store.texts.bodies import thread_surface
from wardfs.text import size

log = logging.getLogger(__name__)

_State = tuple[Surface, Trouble | None]


class Exporter:
    """Judges each surface, and again if it changes before the last has been judged."""

    def __init__(self, store: Store, gate: Gate, writer: Writer) -> None:
        self._store, self._gate = store, gate
        self._writer = writer
        self._judged: dict[str, tuple[_State, Carried | str]] = {}

    def judge_all(self) -> Iterator[None]:
        store = self._store
        for path in [surface.path for surface in store.catalog]:
            if surface := store.catalog.get(path):
                self._answer(surface)
                yield

    def cargo(self, file: str) -> Cargo:
        """List what leaves, in one step, so that it is the ward at one instant."""
        store, most = self._store, self._gate.policy.limits.weave_bytes
        answers = {surface.path: self._answer(surface) for surface in store.catalog}
        carried = [each for each in answers.values() if isinstance(each, Carried)]
        left_out = {path: "it was planted in the vault" for path, _ in store.tensions.items()}
        left_out = {path: why for path, why in left_out.items() if path not in answers}
        left_out |= {path: why for path, why in answers.items() if isinstance(why, str)}
        if sum(each.size for each in carried) > most:
            self._log("refused", f"it would be over {size(most)}", file)
            raise too_large(most)
        self._log("permitted", f"to {file}", file)
        return Cargo(
            carried=carried,
            left_out=left_out,
            most_bytes=most,
            older_versions=store.history.count() - len(store.catalog),
            proposals=store.proposals.waiting(),
        )

    def _answer(self, surface: Surface) -> Carried | str:
        state = surface, self._store.tensions.get(surface.path)
        known = self._judged.get(surface.path)
        if known is None or known[0] != state:
            known = self._judged[surface.path] = state, self._judge(*state)
        return known[1]

    def _judge(self, surface: Surface, trouble: Trouble | None) -> Carried | str:
        """A surface as cargo, or why it stays. Frayed and snapped threads leave as they are."""
        gate, path = self._gate, surface.path
        if thread_surface(path) != path:
            return "its name is not UTF-8"
        if path in self._store.bodies.unvouched or surface.marker != core.CONTRACT_HASH:
            return "its record in the store is damaged"
        rule = gate.policy.rule(path, is_link=surface.is_link)
        verdict = gate.threads.verdict(path, rule, self._writer.name, Channel.SERIALIZATION)
        if isinstance(verdict, core.Reject) and not isinstance(verdict.reason, core.ThreadSnapped):
            return f"the gate refused it ({type(verdict.reason).__name__})"
        return Carried(
            path=path,
            content=surface.content,
            hash=surface.hash.hex(),
            size=surface.size,
            mode=surface.mode,
            mtime=surface.mtime,
            threads=json.dumps([core.to_json(each) for each in gate.threads.of(path, rule)]),
            trouble=trouble.message if trouble else None,
        )

    def _log(self, decision: str, reason: str, file: str) -> None:
        entry = self._writer.entry("export", decision, reason, Channel.SERIALIZATION, file=file)
        self._store.ledger.append(entry)


def too_large(most: int) -> OverLimit:
    return OverLimit(
        f"Nothing was exported: the file would have over {size(most)}. Raise max_weave_bytes "
        "under [wardfs] in ward.toml, or use `wardfs backup`."
    )


def set_tensions(
    store: Store,
    gate: Gate,
    writer: Writer,
    troubles: Mapping[str, tuple[Trouble, StrandKind | None]],
) -> None:
    """Set an import's tension. Each kind is that of the strand to blame, whose id is new here."""
    for path, (trouble, blamed) in troubles.items():
        if isinstance(trouble.tension, Frayed):
            strand = gate.threads.id_of(path, blamed.value) if blamed else None
            trouble = trouble._replace(tension=replace(trouble.tension, strand=strand))
        event = "snap" if isinstance(trouble.tension, Snapped) else "fray"
        channel = Channel.SERIALIZATION.value
        with store.db.transaction():
            store.tensions.save(path, trouble)
            store.ledger.append(Entry(event, writer.name, path, channel, None, trouble.message))
        store.tensions.put(path, trouble)


def export(call: Call, command: carry.Export) -> Steps:
    store, gate, exporter = call.store, call.gate, Exporter(call.store, call.gate, call.writer)
    yield from progress(gate.inspector.sweep(deep=True), len(store.catalog))
    yield from progress(exporter.judge_all(), len(store.catalog))
    return Done(exporter.cargo(command.file))


def note_backup(call: Call, command: carry.Backup) -> Done:
    store, reason = call.store, f"to {command.file}"
    try:
        store.ledger.append(call.writer.entry(command.op, "permitted", reason))
        store.settle()
    except WardError as error:  # a full disk is the very time to copy the ward off it
        log.error("The backup could not be recorded: %s", error)
        return Done(replies.Outcome(warnings=[f"The backup is not in the ledger. {error}"]))
    return Done(replies.Outcome())
