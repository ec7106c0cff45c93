"""`log --grep`: the events whose change added or dropped a line that has some text."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from wardfs import paths, secrets
from wardfs.errors import WardError
from wardfs.operations.history.provenance.authors import Authors
from wardfs.operations.history.provenance.steps import key_of, steps
from wardfs.steps import Work
from wardfs.store import refused_texts
from wardfs.store.proposals import Proposed
from wardfs.store.store import Store
from wardfs.store.texts.replay import Replay
from wardfs.text import folded

_LONGEST = 200  # characters of the line that is shown


def matches(store: Store, top: str, text: str) -> Work[dict[int, str]]:
    """Each such event, held and refused ones too, with its first such line after + or -."""
    wanted, found, authors = folded(text), dict[int, str](), Authors(store)
    for path in store.history.paths(top):
        for step in steps(store, path):
            gone = b"\n".join(line for each in step.splices for line in each.gone)
            come = b"\n".join(line for each in step.splices for line in each.come)
            if line := _match(wanted, gone, come):
                found[authors.ending(path, step).get("seq", step.version.seq)] = line
            yield
    found |= yield from _held(store, top, wanted)
    for event in refused_texts.events(store, top):
        with suppress(WardError):
            base, data = refused_texts.sides(store, event)
            if line := _match(wanted, base, data, only_added=True):
                found[event["seq"]] = line
        yield
    return found


def _held(store: Store, top: str, wanted: str) -> Work[dict[int, str]]:
    """The events that held a text which adds such a line."""
    lines: dict[str, dict[int, str]] = {}
    replay = Replay(store.contents)
    for proposal, edit in (yield from store.proposals.by_file()):
        with suppress(WardError):  # its text is damaged
            if paths.is_within(edit.path, top):
                gone, come = yield from _changed_lines(store, replay, edit)
                if line := _match(wanted, gone, come, only_added=True):
                    lines.setdefault(edit.path, {})[proposal.id] = line
        yield
    found = {}
    for path, by_proposal in lines.items():
        for event in store.ledger.naming(path, "proposal"):
            if event.get("decision") == "held" and event.get("proposal") in by_proposal:
                found[event["seq"]] = by_proposal[event["proposal"]]
        yield
    return found


def _changed_lines(store: Store, replay: Replay, edit: Proposed) -> Work[tuple[bytes, bytes]]:
    """The lines in which a proposed text may differ from its base. None do if either is pruned."""
    base = store.history.version(edit.path, edit.base_version or 0)
    if not edit.content or not (yield from replay.has(edit.content, edit.hash)):
        return b"", b""
    if base is None:
        return b"", bytes(replay.text)
    head, tail = yield from replay.seek(base.content)
    if replay.digest() != base.hash:
        return b"", b""
    old = replay.text
    head, end = old.rfind(b"\n", 0, head) + 1, old.find(b"\n", len(old) - tail)
    tail = len(old) - end if end >= 0 else 0
    gone = bytes(old[head : len(old) - tail])
    yield from replay.seek(edit.content)
    return gone, bytes(replay.text[head : len(replay.text) - tail])


def _match(wanted: str, gone: bytes, come: bytes, *, only_added: bool = False) -> str | None:
    old, new = _having(wanted, gone), _having(wanted, come)
    for sign, lines in (("+", new - old), ("-", Counter() if only_added else old - new)):
        for line in lines:
            shown = secrets.masked(paths.decode(line).strip())
            start = max(0, min(folded(shown).find(wanted) - _LONGEST // 2, len(shown) - _LONGEST))
            return f"{sign} {shown[start : start + _LONGEST]}"
    return None


def _having(wanted: str, text: bytes) -> Counter[bytes]:
    lines: Iterable[bytes] = text.split(b"\n") if wanted in folded(paths.decode(text)) else ()
    return Counter(key_of(line) for line in lines if wanted in folded(paths.decode(line)))
