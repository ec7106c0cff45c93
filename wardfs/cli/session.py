"""Which ward a command is about, and which of its files."""

import getpass
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import typer

from wardfs import home, paths
from wardfs.cli import workdir
from wardfs.cli.render import output
from wardfs.client import Outcome, Ward, connection, status_checks
from wardfs.control_socket import NotRunning, OnProgress
from wardfs.errors import BadInput, WardError
from wardfs.home import Record
from wardfs.messages import Message, history, replies, requests
from wardfs.text import argument, visible


class Session(Ward):
    """A client whose queries are answered from the store when no daemon runs."""

    def __init__(self, record: Record, start: Path | None = None) -> None:
        super().__init__(record.directory, passphrase=asker())
        self.record = record
        self._start = start if start and start.is_relative_to(record.directory) else None

    def is_top(self, given: str) -> bool:
        top = self.record.directory
        return Path(os.path.normpath((self._start or top) / given)) == top

    def path(self, given: str) -> str:
        """The ward's name for a path given from the working directory, or else from its top."""
        top = self.record.directory
        place = Path(os.path.normpath((self._start or top) / given))
        if not place.is_relative_to(top):
            place = home.resolved(place.parent) / place.name
        if place == top or not place.is_relative_to(top):
            raise BadInput(
                f"{visible(given) or 'An empty name'} is not a file in the ward at "
                f"{visible(str(top))}. Give one like SOUL.md."
            )
        return paths.checked(paths.decode(os.fsencode(place.relative_to(top))))

    def explain(self, path: str) -> replies.Explanation:
        return replies.Explanation.model_validate(self.ask(requests.Explain(path=path)))

    def content(self, path: str, version: int | None = None) -> history.Content:
        return history.Content.model_validate(self.ask(history.Show(path=path, version=version)))

    def ask(self, query: Message, on_progress: OnProgress | None = None) -> Any:
        return self._ask(query, on_progress)

    def order(self, command: Message) -> Outcome:
        return self._order(command)

    def order_offline(self, command: Message) -> None:
        from wardfs.setup import offline

        offline.exchange(self.record, command, self._signer(), None)

    def largest_file(self) -> int:
        return connection.greeting_of(self.record).most_bytes

    def must_answer(self) -> None:
        connection.greeting_of(self.record)

    def is_running(self) -> bool:
        try:
            connection.greeting_of(self.record)
        except NotRunning:
            return False
        return True

    def has_key(self) -> bool:
        return self._signer() is not None

    def _ask(self, query: Message, on_progress: OnProgress | None = None) -> Any:
        try:
            return super()._ask(query, on_progress)
        except NotRunning:
            if self.record.is_out_of_reach:
                raise
            from wardfs.setup import offline

            return offline.exchange(self.record, query, None, on_progress)


def trusted_anywhere() -> set[str]:
    """The fingerprints of the keys that any of the user's wards trusts."""
    found: set[str] = set()
    for record in home.survey()[0]:
        with suppress(WardError):
            found.update(status_checks.trusted(Session(record).ask))
    return found


def at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def asker() -> Callable[[], str] | None:
    if not at_terminal():
        return None
    return lambda: getpass.getpass(f"Passphrase for {visible(str(home.key_file()))}: ")


def is_named(ctx: typer.Context) -> bool:
    """Whether -C was given."""
    return ctx.find_root().params.get("directory") is not None


def starting_point(ctx: typer.Context, given: str | None = None) -> Path:
    """The path that the working directory, then -C, then a command's own argument lead to."""
    chosen = ctx.find_root().params.get("directory") or ""
    steps = (os.path.expanduser(step) for step in (chosen, given or ""))
    return home.resolved(os.path.join(workdir.HERE, *steps))


def hint_at_cd(directory: Path, *, is_new: bool = True) -> None:
    """Tell a user whose shell is in `directory` to enter it anew: a mount has come or gone."""
    if workdir.HERE.is_relative_to(directory) and (is_new or workdir.IS_STALE):
        output.warn(f"Your shell is still in the old folder. Run: cd {argument(str(workdir.HERE))}")


def chosen(ctx: typer.Context, given: str | None = None) -> Session:
    start = starting_point(ctx, given)
    if not home.holding(start):
        from wardfs.setup import finding

        finding.must_not_be_moved(start)
    if given is not None or is_named(ctx):
        record = home.find(start)
        if given is not None and start != record.directory:  # such as a mistyped name
            raise BadInput(
                f"{visible(str(start))} is not a ward, but a path inside the one at "
                f"{visible(str(record.directory))}. Give a ward's own folder."
            )
        return Session(record, start)
    if around := home.holding(start):
        return Session(around, start)
    records = home.survey()[0]
    if len(records) == 1 and at_terminal():
        return Session(records[0])
    home.must_be_in_sight()
    if not records:
        raise BadInput("There is no ward yet. Make one with `wardfs protect DIR`.")
    raise BadInput(
        "The working directory is not in a ward. Name one with `wardfs -C DIR ...`; "
        "`wardfs list` shows them."
    )
