"""mesh serve and mesh acp, which run until they are stopped."""

import json
import logging
import os
import queue
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from wardfs.cli.arguments import AsJson
from wardfs.cli.commands.mesh.arguments import SERVER, Db, Task, database
from wardfs.cli.render import output
from wardfs.errors import BadInput, Refused
from wardfs.mesh import Server, canonical, directory
from wardfs.mesh.coordinator import Coordinator
from wardfs.text import visible

_PATIENCE = 2  # seconds, for a process that is on its way out


@contextmanager
def _until_stopped() -> Iterator[ExitStack]:
    for each in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(each) is not signal.SIG_IGN:  # as under nohup
            signal.signal(each, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        yield stack


def serve(
    socket: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Else, beside the database.")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="Listen on loopback instead. 0 is any."),
    ] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Serve ThreadMesh, and carry the messages of the wards that have joined."""
    from wardfs.mesh import wards

    if socket is not None and port is not None:
        raise BadInput("Give --socket or --port, not both.")
    file = database(db, create=True)
    logging.disable(logging.NOTSET)
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%F %T", level=logging.INFO)
    with _until_stopped() as stack:
        server = stack.enter_context(closing(Server(file)))
        coordinator = server._coordinator
        if not stack.enter_context(coordinator.db.role(SERVER, _PATIENCE)):
            raise Refused(f"{visible(str(file))} is being served already. Stop that server first.")
        where = port if port is not None else socket or file.with_name(f"{file.stem}.sock")
        address = stack.enter_context(server.listening(where))
        print(json.dumps({"address": address}) if as_json else visible(address), flush=True)
        stack.enter_context(wards.followed(coordinator))
        while True:
            signal.pause()


class _Screen:
    """The agent's words go to standard output, and ours to standard error."""

    def __init__(self, as_json: bool) -> None:
        self._as_json, self._is_mid_line = as_json, False

    def text(self, text: str) -> None:
        if self._as_json:
            self.event("text", text, {})
        elif text:
            print(visible(text, "\n\t"), end="", flush=True)
            self._is_mid_line = not text.endswith("\n")

    def event(self, name: str, words: str, facts: dict[str, Any]) -> None:
        if self._as_json:
            print(json.dumps({"event": name, "text": words, **facts}), flush=True)
            return
        if self._is_mid_line:
            self.text("\n")
        if name != "turn" or facts["stop_reason"] != "end_turn":
            output.warn(visible(words), "red" if name == "error" else "dim")


def acp(
    name: Task,
    command: Annotated[list[str], typer.Argument(metavar="-- CMD", help="Such as: gemini --acp")],
    accept: Annotated[
        bool, typer.Option("--accept", help="Accept each suggestion that a grant lets through.")
    ] = False,
    stay: Annotated[bool, typer.Option("--stay", help="Go on when the input has ended.")] = False,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Run an ACP agent as TASK. Each line of input is a prompt of yours."""
    from wardfs.mesh.acp.adapter import Adapter
    from wardfs.mesh.acp.agent import Agent

    screen, prompts = _Screen(as_json), queue.SimpleQueue[str | None]()
    with _until_stopped() as stack:
        coordinator = stack.enter_context(closing(Coordinator(database(db))))
        with coordinator.acting(directory.OWNER) as call:
            task = directory.ref(directory.find(call, name))
            if directory.is_ward(call, task):
                raise BadInput(f"{task.task_id} is a ward. Name its familiar.")
            wards = [m.directory for m in directory.members(call) if m.familiar == task]
        role = coordinator.db.role(canonical.digest(task.incarnation_id)[-16:], _PATIENCE)
        if not stack.enter_context(role):
            raise Refused(f"Another agent runs as {visible(task.task_id)}. Stop that one first.")
        folder = str(wards[0]) if wards else os.getcwd()
        agent = stack.enter_context(closing(Agent(command, folder, screen.text)))
        threading.Thread(target=_read_prompts, args=(prompts,), daemon=True).start()
        adapter = Adapter(coordinator, task, agent, screen.event, accept=accept)
        adapter.serve(prompts, stay=stay)
        raise typer.Exit(1 if adapter.failures else 0)


def _read_prompts(prompts: "queue.SimpleQueue[str | None]") -> None:
    """Queue each line of input. Not by `sys.stdin`, which no thread may use as Python exits."""
    with (
        suppress(OSError, AttributeError),
        open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False) as lines,
    ):
        for line in filter(None, map(str.strip, lines)):
            prompts.put(line)
    prompts.put(None)
