"""The answers that the owner has seen about a ward, so as to decide while its host is offline.

They are kept on the owner's device, and a proposal's only for as long as it is known to wait.
"""

import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from wardfs.errors import WardError
from wardfs.fleet import files
from wardfs.messages import Message, keys, requests


class Answer(files.Stored):
    said: Any


def _folder() -> Path:
    return files.folder() / "seen"


def forget_all_but(wards: Collection[str], waiting: Collection[str]) -> None:
    """Drop all about wards that have left the fleet, and the texts of those where nothing waits."""
    for each in _folder().glob("*"):
        if each.name not in wards:
            shutil.rmtree(each, ignore_errors=True)
        elif each.name not in waiting:
            Seen(each.name).forget_all_but(())


class Seen:
    def __init__(self, ward: str) -> None:
        self._folder = _folder() / ward

    def note(self, query: Message, answer: Any) -> None:
        if isinstance(query, requests.Proposals) and not query.closed:
            self.forget_all_but([each["id"] for each in answer])
        elif isinstance(query, requests.Proposal) and answer["state"] != "pending":
            self.forget([answer["id"]])
        elif (name := _name(query)) and self._read(name) != answer:
            with suppress(OSError):  # it only saves a later look
                files.made(_folder())
                files.write(self._folder / name, Answer(said=answer), sync=False)

    def recall(self, query: Message) -> Any:
        """The last answer to that query, or None."""
        if isinstance(query, requests.Proposals) and not query.closed:
            found = (self._read(each.name) for each in self._folder.glob("*.proposal"))
            return sorted(filter(None, found), key=lambda each: each["id"]) or None
        return self._read(name) if (name := _name(query)) else None

    def forget(self, proposals: Collection[int]) -> None:
        for number in proposals:
            for file in self._folder.glob(f"{number}.*"):
                file.unlink(missing_ok=True)

    def forget_all_but(self, proposals: Collection[int]) -> None:
        kept = {int(each.stem) for each in self._folder.glob("[0-9]*.*")}
        self.forget(kept.difference(proposals))

    def _read(self, name: str) -> Any:
        with suppress(WardError):
            if found := files.read(Answer, self._folder / name, ""):
                return found.said
        return None


def _name(query: Message) -> str | None:
    match query:
        case requests.Proposal(which=int(number)):
            return f"{number}.proposal"
        case requests.Sides():
            return f"{query.id}.sides"
        case keys.Keys():
            return "keys"
        case requests.Status(brief=True):
            return "status"
    return None
