"""Keeps a standing approval from covering the deletion of a whole skill.

`rm -r` arrives a file at a time, and each deletion is covered until it reaches SKILL.md. Only then
is it plain what the writer is doing, so the files that went before are put back, and their
deletion joins the proposal.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from wardfs.errors import WardError
from wardfs.gate.change import Change, Order, Writer
from wardfs.gate.proposals.bursts import LONGEST_PAUSE, MOST_FILES
from wardfs.store.permit import Meta, Write
from wardfs.store.store import Store

_REASON = "it was put back, since the whole skill was being deleted"


def putting_back(store: Store, skill: str, writer: Writer) -> Change | None:
    """The change that brings back what the writer has just deleted there under an approval."""
    edits = []
    for path in dict.fromkeys(_just_deleted(store, skill, writer.name)):
        last = store.history.version(path, store.history.latest(path))
        if last and not store.catalog.get(path):
            with suppress(WardError):  # its text was pruned
                meta = Meta(last.mode, writer.uid, writer.gid)
                edits.append(Write(path, store.history.read(path, last), meta))
    return Change(tuple(edits), writer, Order("write", _REASON)) if edits else None


def _just_deleted(store: Store, skill: str, writer: str) -> Iterator[str]:
    moment = store.clock()
    for event in islice(store.ledger.backwards(skill), MOST_FILES):
        if moment - event["time"] > LONGEST_PAUSE:
            return
        detail = event.get("detail", {})
        is_covered = event["writer"] == writer and "standing" in detail
        if is_covered and event["event"] == "delete" and "moved_to" not in detail:
            moment = event["time"]
            yield event["path"]
