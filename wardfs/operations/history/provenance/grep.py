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
from wardfs.store.store import Store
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
    for proposal in store.proposals.everything():
        for edit in store.proposals.edits(proposal.id):
            with suppress(WardError):  # its text was pruned
                proposed = store.proposals.read(edit) if paths.is_within(edit.path, top) else None
                base = proposed and store.history.text(edit.path, edit.base_version)
                if proposed and (line := _match(wanted, base or b"", proposed, only_added=True)):
                    events = store.ledger.naming(edit.path, "proposal", value=proposal.id)
                    found |= {e["seq"]: line for e in events if e.get("decision") == "held"}
            yield
    for event in refused_texts.events(store, top):
        with suppress(WardError):
            base, data = refused_texts.sides(store, event)
            if line := _match(wanted, base, data, only_added=True):
                found[event["seq"]] = line
        yield
    return found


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
