"""`blame`: for each line of a file, the change that first wrote it."""

from collections.abc import Iterator

from wardfs import paths
from wardfs.errors import OverLimit
from wardfs.gate.rules import names
from wardfs.messages import provenance, timestamp
from wardfs.operations.call import Call, Done, Steps
from wardfs.operations.history import past
from wardfs.operations.history.provenance.authors import Author, Authors
from wardfs.operations.history.provenance.lines import LARGEST, Line, Lines
from wardfs.policy import Policy
from wardfs.store.store import Store
from wardfs.text import argument, size, visible


def blame(call: Call, query: provenance.Blame) -> Steps:
    store, path = call.store, query.path
    surface = store.catalog.get(path)
    version = past.version_of(store, call.gate.policy, path, surface and surface.version)
    if version.size > LARGEST:
        raise OverLimit(
            f"{visible(path)} is over {size(LARGEST)}, which is too large for blame. "
            f"`wardfs log {argument(path)} --grep TEXT` finds who wrote one line."
        )
    lines = Lines(Authors(store))
    others = _sources(store, call.gate.policy, path)
    yield from past.with_progress(store, lines.read(store, [path, *others]))
    origins: list[provenance.Origin] = []
    places: dict[tuple[int, Author], int] = {}
    said = []
    for number, line in enumerate(lines.standing[path]):
        first = lines.first(line)
        author = author_of(lines, first)
        if (place := places.setdefault((first.born.seq, author), len(origins))) == len(origins):
            origins.append(origin(first, author))
        said.append((paths.decode(line.text.removesuffix(b"\n").removesuffix(b"\r")), place))
        if number % 1000 == 0:
            yield number, len(lines.standing[path])
    return Done({"origins": origins, "lines": said})


def author_of(lines: Lines, line: Line) -> Author:
    """Who put this line where it stood."""
    authors = lines.authors
    return Author() if line.is_uncertain else authors.of(authors.event(line.born.seq), line.text)


def origin(line: Line, author: Author) -> provenance.Origin:
    return {
        "version": line.born.number,
        "time": timestamp(line.born.committed),
        "writer": author.writer,
        "process": author.process,
        "session": author.session,
        "path": line.path,
        "program": author.chain[0].rpartition("[")[0] if author.chain else None,
        "script": author.script,
        "sources": list(author.sources),
        "proposal": author.proposal,
    }


def _sources(store: Store, policy: Policy, path: str) -> Iterator[str]:
    """The other files that its lines may have come from: notes, and what was renamed to it."""
    renamed, waiting = {path}, [path]
    while waiting:
        for event in store.ledger.naming(waiting.pop(), "moved_from"):
            if (source := event.get("detail", {}).get("moved_from")) and source not in renamed:
                renamed.add(source)
                waiting.append(source)
    for other, largest in store.history.shrunk().items():
        if other != path and largest <= LARGEST and (other in renamed or is_note(policy, other)):
            yield other


def is_note(policy: Policy, path: str) -> bool:
    return names.is_markdown(path) or policy.rule(path).keep is not None
