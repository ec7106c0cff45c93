"""Answers `.ward/door`: how hooks and tools reach the daemon from a sandbox or a container."""

import json
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import cache

import trio
from pydantic import TypeAdapter, ValidationError

from wardfs.daemon.door import relay
from wardfs.daemon.door.compaction import Compactions
from wardfs.daemon.door.harness_processes import GO_BETWEENS, HarnessProcesses
from wardfs.daemon.door.news import News
from wardfs.errors import BadInput, Held, WardError
from wardfs.gate.change import Append, Change, Meta, Proposing, Write, Writer
from wardfs.gate.gate import Gate
from wardfs.gate.rules import leased
from wardfs.messages import door, line
from wardfs.policy import Rule, Tier
from wardfs.secrets import masked
from wardfs.store.failures import logged
from wardfs.store.store import Store
from wardfs.text import visible

_EFFECTS = {
    Tier.PROTECTED: "is protected. Only the owner can change it, so ask them.",
    Tier.REVIEWED: "is reviewed. Your change to it is kept as a proposal for the owner.",
    Tier.LOGGED: "is logged. Your change to it lands, and every version is kept.",
    Tier.FREE: "is not guarded. Write it as any file.",
}


class Door:
    def __init__(self, store: Store, gate: Gate) -> None:
        self._store, self._gate = store, gate
        self._news = News(store, gate.notices)
        self.compactions = Compactions(store, gate)
        self.harnesses = HarnessProcesses()
        self.on_answer: Callable[[], None] = lambda: None

    def answer(self, request: bytes, asker: Writer) -> Generator[None, None, bytes]:
        self._gate.leases.leave(asker, GO_BETWEENS)
        try:
            return line({"result": (yield from self._serve(_read(request), asker))})
        except WardError as error:
            return line({"error": str(error)})
        finally:
            self.on_answer()

    async def run(self) -> None:
        """End the compactions that nobody closes."""
        while True:
            opened = trio.Event()
            self.compactions.on_open = opened.set
            with trio.move_on_after(max(0, self.compactions.seconds_left())):
                await opened.wait()
            with logged("A compaction's end could not be recorded"):
                for _ in self.compactions.expire():
                    await trio.lowlevel.checkpoint()

    def _serve(self, request: door.Request, asker: Writer) -> Generator[None, None, object]:
        is_owners_too = isinstance(request, door.Waiting | door.Relay)
        harness = None if is_owners_too else self.harnesses.note(asker.process.pid)
        match request:
            case door.Session(session=name):
                if harness:
                    self._gate.sessions.hear(
                        harness, self.harnesses.watch(harness), name, request.phase
                    )
                for source in request.sources:
                    self._gate.sessions.note_source(name, masked(source))
                return None
            case door.News():
                return self._news.take(asker, request.is_own)
            case door.Waiting():
                return self._store.proposals.waiting()
            case door.Identity():
                return self.compactions.identity(request.folder or "")
            case door.Compaction():
                said = request.model_dump(include={"harness", "session", "trigger"})
                if request.op == "open":
                    yield from self.compactions.open(asker, said)
                else:
                    yield from self.compactions.close(asker, said, request.failure)
                return None
            case door.Explain():
                return self._explain(request.path, asker)
            case door.Propose():
                return self._propose(request, asker)
            case door.Archive():
                return self._gate.archives.checked_place(request.path, request.to)
            case door.Mean():
                asker.process.means = request.path
                return None
            case door.Relay():
                if request.request is None:
                    return relay.is_open(self._store, self._gate, asker)
                return (yield from relay.exchange(self._store, self._gate, request.request, asker))

    def _explain(self, path: str, asker: Writer) -> str:
        rule, trouble = self._gate.policy.rule(path), self._store.tensions.get(path)
        rule = leased.rule_for(self._gate.leases.acting(asker, [path]).authority, rule)
        lines = [f"{visible(path)} {_EFFECTS[rule.tier]}", *_provisos(rule, asker)]
        if archive := self._gate.archives.place_for(path):
            lines.append(f"Lines that you first append to {visible(archive)} may be dropped too.")
        if (grant := self._gate.standing.over(path)) and grant.scope.writer == asker.name:
            lines.append("But the owner has given a standing approval, so most changes land.")
        if trouble:
            lines.append(f"The owner must mend it before it takes changes: {trouble.message}.")
        return " ".join(lines)

    def _propose(self, request: door.Propose, asker: Writer) -> int | None:
        """Submit a text for review, and return its id. None if the file has that text already."""
        gate, path = self._gate, request.path
        if not gate.policy.rule(path).guarded:
            raise BadInput(f"{visible(path)} {_EFFECTS[Tier.FREE]}")
        data, is_new = request.text.encode(errors="replace"), not self._store.catalog.get(path)
        meta = Meta(0o644, asker.uid, asker.gid) if is_new else Meta()
        edit = Append(path, data) if request.append and not is_new else Write(path, data, meta)
        if not data and isinstance(edit, Append):
            return None
        try:
            gate.submit(Change((edit,), asker, Proposing(" ".join(request.reason.split()))))
        except Held as held:
            return held.proposal
        return None


def _provisos(rule: Rule, asker: Writer) -> list[str]:
    said = []
    if rule.writers is not None and asker.name not in rule.writers:
        said.append(f"But you write as {visible(asker.name)}, who may not change it at all.")
    if rule.admission:
        said.append("An addition at its end is kept as a proposal.")
    if rule.keep is not None:
        said.append(
            "Appending always keeps its text. To edit it, read it first, and leave "
            f"{rule.keep:.0%} of its words; otherwise your text is held."
        )
    if rule.journal:
        said.append("It is a journal: the new lines of a held save are appended a minute later.")
    if rule.probes:
        said.append(f"These checks must pass: {', '.join(each.id for each in rule.probes)}.")
    return said


@cache
def _requests() -> TypeAdapter[door.Request]:
    return TypeAdapter(door.Request)


def _read(request: bytes) -> door.Request:
    cause = "not JSON"
    with suppress(ValueError, RecursionError):
        try:
            return _requests().validate_python(json.loads(request))
        except ValidationError as error:
            cause = error.errors()[0]["msg"][:200]
    raise BadInput(
        f"The daemon cannot read that request ({cause}). "
        "If wardfs was upgraded, the owner must mount the ward anew."
    )
