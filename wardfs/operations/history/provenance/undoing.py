"""`undo --process` and `undo --session`: the plan, and the one commit that carries it out.

The owner signs the texts of the plan that they were shown. As in an amended approval, what has
been appended to a file meanwhile follows its signed text.
"""

from collections.abc import Iterator

from blake3 import blake3

from wardfs.errors import BadInput, Refused
from wardfs.gate.change import Change, Order
from wardfs.gate.sessions import UNKNOWN
from wardfs.messages import provenance
from wardfs.messages.provenance import Unsettled
from wardfs.messages.replies import ProposedFile
from wardfs.operations.call import Call, Done, Steps, changed
from wardfs.operations.editing import land, owned_like_folder
from wardfs.operations.history import past
from wardfs.operations.history.provenance import remnants
from wardfs.operations.history.provenance.authors import Author, Authors
from wardfs.operations.history.provenance.blame import is_note
from wardfs.operations.history.provenance.lines import LARGEST, Lines
from wardfs.operations.history.provenance.reversal import Reversal, has_words, joined
from wardfs.operations.history.provenance.steps import key_of
from wardfs.operations.review.amending import carried_along
from wardfs.policy import POLICY_FILE
from wardfs.steps import Work
from wardfs.store.events.ledger import Event
from wardfs.store.permit import Edit, Meta, Remove, Write
from wardfs.store.store import Store
from wardfs.store.texts.contents import pruned_by
from wardfs.store.texts.history import Version
from wardfs.text import argument, size, visible


def plan(call: Call, query: provenance.PlanUndo) -> Steps:
    return Done((yield from past.with_progress(call.store, _plan(call, query))))


def _plan(call: Call, who: provenance.PlanUndo) -> Work[provenance.UndoPlan]:
    store, policy = call.store, call.gate.policy
    events = yield from _events_of(store, who)
    touched = {event["path"] for event in events if event.get("path")}
    _must_be_readable(store, who, events)
    since, sizes = events[0]["seq"], store.history.changed_since(events[0]["seq"])
    left = {path: why for path in touched if (why := _out_of_reach(call, path, sizes.get(path, 0)))}
    notes = (p for p, most in sizes.items() if most <= LARGEST and is_note(policy, p))
    lines = Lines(Authors(store))
    yield from lines.read(store, sorted({*touched, *notes} - left.keys() - {POLICY_FILE}))

    def is_theirs(author: Author) -> bool:
        return who.id == (author.process if who.kind == "process" else author.session)

    (reversal := Reversal(lines, is_theirs, since)).work_out()
    files = []
    for path in sorted({*touched, *reversal.coming, *(line.path for line in reversal.going)}):
        if path not in left and (why := _out_of_reach(call, path, 0)):
            left[path] = why
        if path not in left and (rewrite := _rewrite(store, reversal, path)):
            files.append(rewrite)
        yield
    unsettled = [Unsettled(path=path, why=why) for path, why in sorted(left.items())]
    return provenance.UndoPlan(
        files=files,
        unsettled=[*unsettled, *remnants.unsettled(store, reversal, events)],
        copies=(yield from remnants.copies(reversal)),
        free_files=store.touched.by(who.kind, who.id),
        children=remnants.children(store, events) if who.kind == "process" else [],
    )


def _events_of(store: Store, who: provenance.PlanUndo) -> Work[list[Event]]:
    if (who.kind, who.id) == ("session", UNKNOWN):
        raise BadInput(
            "That is no session: it says that two could have written. Use `undo --process`, or "
            "`wardfs undo PATH@N`."
        )
    found: list[Event] = []
    for page in store.ledger.having(who.kind, who.id):
        found += (each for each in page if each.get("decision") in ("permitted", "held"))
        yield
    if not found:
        raise BadInput(
            f"Nothing was changed: no {who.kind} {visible(who.id)} has written to a guarded file "
            "of this ward. `wardfs blame PATH` shows the ids."
        )
    return found


def _must_be_readable(store: Store, who: provenance.PlanUndo, events: list[Event]) -> None:
    for event in events:
        path, number = event.get("path", ""), event.get("version") or 0
        for version in filter(None, (store.history.version(path, n) for n in (number, number - 1))):
            if seq := pruned_by(version.content):
                raise BadInput(
                    f"Nothing was changed: version {version.number} of {visible(path)} was pruned "
                    f"by event {seq}, so what that {who.kind} did there cannot be told. Take its "
                    f"lines out with `wardfs edit {argument(path)}`."
                )


def _out_of_reach(call: Call, path: str, largest: int) -> str | None:
    call.gate.inspector.glance(path)
    if path == POLICY_FILE:
        return f"the rules go back only by name: `wardfs undo {POLICY_FILE}`"
    if trouble := call.store.tensions.get(path):
        return trouble.message
    last = call.store.history.version(path, call.store.history.latest(path))
    if last and last.is_link:
        return "it is a symlink"
    if not call.gate.policy.rule(path).guarded:
        return "it is not guarded now"
    return f"it is over {size(LARGEST)}" if largest > LARGEST else None


def _rewrite(store: Store, reversal: Reversal, path: str) -> ProposedFile | None:
    standing, result = reversal.lines.standing.get(path, []), reversal.text_of(path)
    exists, then = store.catalog.get(path) is not None, _as_it_was(store, reversal, path)
    before, after, mode = joined(standing) if exists else None, joined(result), None
    if then and not exists:
        mode = then.mode
    if then and _keys(exact := past.text_of(store, path, then)) == _keys(after):
        after = exact  # with the line ends that it had
    is_made = then is None and not has_words(result) and _is_made_by(store, reversal, path)
    is_gone = is_made or (
        not exists and not reversal.coming[path] and not _is_deleted_by(reversal, path)
    )
    if before == (None if is_gone else after):
        return None
    return ProposedFile(path=path, before=before, after=None if is_gone else after, mode=mode)


def _keys(text: bytes) -> list[bytes]:
    return list(map(key_of, text.rstrip().split(b"\n")))


def _as_it_was(store: Store, reversal: Reversal, path: str) -> Version | None:
    """The version that the file had at the writer's first event, if it was there."""
    version = store.history.before(path, reversal.since)
    removals = (each["seq"] for each in reversal.lines.authors.removals(path))
    is_readable = version and not pruned_by(version.content)
    return (
        version
        if version and is_readable and not any(version.seq < n < reversal.since for n in removals)
        else None
    )


def _is_made_by(store: Store, reversal: Reversal, path: str) -> bool:
    """Did the writer make the file, or give it its name? One that was renamed since counts too."""
    authors = reversal.lines.authors
    while version := store.history.beginning(path):
        event = authors.event(version.seq)
        if reversal.is_theirs(authors.of(event)):
            return True
        source = event.get("detail", {}).get("moved_from")
        earlier = source and store.history.beginning(source)
        if not earlier or earlier.seq >= version.seq:
            break
        path = source
    return False


def _is_deleted_by(reversal: Reversal, path: str) -> bool:
    authors = reversal.lines.authors
    return any(reversal.is_theirs(authors.of(each)) for each in authors.removals(path)[-1:])


def undo(call: Call, command: provenance.Undo) -> Done:
    store, reason = call.store, f"without what {command.kind} {command.id} wrote"
    order = Order("restore", f"{reason}: {command.reason}" if command.reason else reason)
    edits, undo_at = tuple(_edits(store, command)), store.clock() - 1
    done = changed(store, land(store, call.gate, Change(edits, call.writer, order)))
    return Done(provenance.Undone(**done.result.model_dump(), undo_at=undo_at), done.landed)


def _edits(store: Store, command: provenance.Undo) -> Iterator[Edit]:
    for file in command.files:
        current = store.text_of(file.path)
        if file.data is None and current is not None and blake3(current).hexdigest() == file.base:
            yield Remove(file.path)
            continue
        text = file.data is not None and carried_along(
            current, file.data, file.base, file.base_size
        )
        if not isinstance(text, bytes) or file.path == POLICY_FILE:
            raise Refused(
                f"Nothing was changed: {visible(file.path)} has been rewritten since the diff was "
                "made. Run the command again."
            )
        meta = owned_like_folder(store, file.path, file.mode) if current is None else Meta()
        yield Write(file.path, text, meta)
