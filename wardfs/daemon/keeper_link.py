"""A daemon's end of the link to its keeper. `wardfs.keeper.link` lists the messages."""

import os
import socket
import time

import trio

from wardfs.keeper import journal, link
from wardfs.keeper.readiness import Readiness


class Dismissed(Exception):
    """The keeper has gone, or has no use for this daemon."""


class NoKeeper(Readiness):
    """Stands in for the keeper of a daemon that was started by itself, and ends with its mount."""

    is_there = False

    def __init__(self, pipe: int | None = None) -> None:
        super().__init__(pipe)
        self.kept: dict[str, int] = {}  # what the last daemon has handed over, until it is taken
        self.death = ""  # how that one died, if it did
        self.is_successor = False

    def say(self, word: str, text: str = "") -> None:
        pass

    def ask(self, word: str, answer: str) -> str:
        return ""

    def keep(self, name: str, descriptor: int) -> None:
        pass

    def drop(self, name: str) -> None:
        self.say("drop", name)

    def close_the_rest(self) -> None:
        """Close our copies of what was handed over and not taken."""
        while self.kept:
            os.close(self.kept.popitem()[1])

    async def next_order(self) -> link.Message | None:
        """None if the keeper has gone."""
        await trio.sleep_forever()


class KeeperLink(NoKeeper):
    is_there = True

    def __init__(self, descriptor: int, *, is_unit: bool) -> None:
        super().__init__()
        os.set_inheritable(descriptor, False)
        self._link, self._is_unit = socket.socket(fileno=descriptor), is_unit

    @property
    def is_systemd(self) -> bool:
        return self._is_unit

    def wait_for_turn(self) -> None:
        """Say that this daemon is loaded, and take what is kept once the last one has gone."""
        self.say("hello", str(journal.FORMAT))
        while message := link.receive(self._link):
            if message.word == "go":
                self.death, self.is_successor = message.text, journal.NAME in self.kept
                return
            if message.descriptor is not None:
                self.kept[message.text] = message.descriptor
        raise Dismissed

    def say(self, word: str, text: str = "") -> None:
        link.send(self._link, word, text)

    def ask(self, word: str, answer: str) -> str:
        self.say(word)
        while message := link.receive(self._link):
            if message.word == answer:
                return message.text
        return ""

    def keep(self, name: str, descriptor: int) -> None:
        link.send(self._link, "keep", name, descriptor)

    async def next_order(self) -> link.Message | None:
        await trio.lowlevel.wait_readable(self._link)
        return link.receive(self._link)

    def working(self) -> None:
        if (now := time.monotonic()) - self._told > 1:
            self._told = now
            self.say("working")

    def ready(self) -> None:
        self.say("ready")

    def failed(self, why: str) -> None:
        self.say("failed", why)

    def alive(self) -> None:
        self.say("alive")
