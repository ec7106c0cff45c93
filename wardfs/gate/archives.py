"""Finds where a writer has moved a note's lines to, from the ledger and the history.

A move is two changes, often by two processes: the lines are added to one note, and then dropped
from another. Only copies that stand now, where they are safe, count.
"""

from collections.abc import Iterator, Set
from contextlib import suppress

from wardfs import paths
from wardfs.errors import BadInput, WardError
from wardfs.gate.change import Change
from wardfs.gate.in_force import InForce
from wardfs.gate.rules import names
from wardfs.gate.rules.moved_lines import ARCHIVED_IN, LARGEST, counted_lines
from wardfs.gate.rules.words import less
from wardfs.gate.standing import StandingApprovals
from wardfs.store.events.latest_writes import LatestWrites
from wardfs.store.store import Store
from wardfs.store.texts.history import BASELINE_SPAN
from wardfs.text import visible

_LATELY = 10 * 60 * 10**9
_MOST_EVENTS = 2000
_MOST_READ = 4 * LARGEST  # bytes of other notes, for one change


class Archives:
    def __init__(self, store: Store, in_force: InForce, standing: StandingApprovals) -> None:
        self._store, self._in_force, self._standing = store, in_force, standing
        self._writes = LatestWrites(store.ledger, _MOST_EVENTS)

    def copies(self, change: Change, path: str, wanted: Set[bytes]) -> dict[str, set[bytes]]:
        """Which of these lines of the file stand in which other notes.

        They count if the writer has just added them there. So do those that the file gave to that
        note within the last day, since `keep` measures erosion over that time.
        """
        if not wanted or self._in_force.policy.rule(path).journal:
            return {}
        store, found, room = self._store, dict[str, set[bytes]](), _MOST_READ
        added, earlier = self._just_written(change.writer.name), self._earlier_archives(path)
        gone_already = (
            wanted - counted_lines(store.text_of(path) or b"").keys() if earlier else set()
        )
        for note in dict.fromkeys([*earlier, *added]):
            surface = store.catalog.get(note)
            if (
                not surface
                or surface.size > min(room, LARGEST)
                or not self._is_safe(change, path, note)
            ):
                continue
            room -= surface.size
            if not (standing := counted_lines(store.bodies.of(surface).data).keys() & wanted):
                continue
            counted = set(gone_already if note in earlier else ())
            for run in added.get(note, ()):
                if (room := room - surface.size) >= 0:
                    counted |= self._added_by(note, *run)
            found[note] = standing & counted
        return found

    def place_for(self, path: str) -> str | None:
        """A note to suggest as the archive of this one, if moving lines there would count."""
        policy, (folder, name) = self._in_force.policy, paths.split(path)
        rule = policy.rule(path)
        if rule.journal or rule.keep is None or not policy.settings.allow_moved_lines:
            return None
        places = (paths.join(folder, f"archive/{name}"), f"memory/archive/{name}")
        return next((each for each in places if self._takes_lines(path, each)), None)

    def checked_place(self, path: str, wanted: str | None) -> str:
        """The archive for a note: `wanted`, or the suggested one. It must be one that counts."""
        rule, suggested = self._in_force.policy.rule(path), self.place_for(path)
        allows = self._in_force.policy.settings.allow_moved_lines
        if rule.journal or rule.keep is None or not allows:
            cause = (
                "it is a journal, which only grows"
                if rule.journal
                else "its rule does not allow it"
            )
            raise BadInput(f"Lines cannot be archived out of {visible(path)}: {cause}.")
        if (place := wanted or suggested) and self._takes_lines(path, place):
            return place
        example = f", such as {visible(suggested)}" if suggested else ""
        raise BadInput(
            f"Nothing was moved: the archive must be another note that wardfs keeps, with no "
            f"hidden name and no standing approval{example}."
        )

    def _is_safe(self, change: Change, path: str, note: str) -> bool:
        is_changing = any(edit.path == note for edit in change.edits)
        return not (is_changing or self._store.tensions.get(note)) and self._takes_lines(path, note)

    def _takes_lines(self, path: str, note: str) -> bool:
        is_visible = names.hidden_names(note) <= names.hidden_names(paths.split(path)[0])
        is_kept = bool(self._in_force.policy.rule(note).keep) and not self._store.catalog.is_link(
            note
        )
        return note != path and is_visible and is_kept and not self._standing.over(note)

    def _just_written(self, writer: str) -> dict[str, list[list[int]]]:
        """The files that it has lately written, with the first and last version of each run."""
        since, runs = self._store.clock() - _LATELY, dict[str, list[list[int]]]()
        for event in self._writes.since(since):
            if event["writer"] == writer:
                known, version = runs.setdefault(event["path"], []), event["version"]
                if known and known[-1][0] <= version + 1:
                    known[-1][0] = version
                else:
                    known.append([version, version])
        return runs

    def _added_by(self, note: str, first: int, last: int) -> set[bytes]:
        history = self._store.history
        with suppress(WardError):  # a version that is pruned or damaged shows nothing
            earlier = history.version(note, first - 1)
            before = history.read(note, earlier) if earlier and earlier.removed is None else b""
            after = history.text(note, last) or b""
            return set(less(counted_lines(after), counted_lines(before)))
        return set()

    def _earlier_archives(self, path: str) -> list[str]:
        return list(dict.fromkeys(self._archives_since(path, self._store.clock() - BASELINE_SPAN)))

    def _archives_since(self, path: str, since: int) -> Iterator[str]:
        for event in self._store.ledger.naming(path, ARCHIVED_IN, _MOST_EVENTS):
            if event["time"] < since:
                return
            yield from event.get("detail", {}).get(ARCHIVED_IN, ())
