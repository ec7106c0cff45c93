"""`wardfs mcp`: what the familiar may do on purpose. There is no tool that decides."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from wardfs import __version__
from wardfs.harness import archiving, door, messaging
from wardfs.harness.door import Failed

_LOOKS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(destructive_hint=False, open_world_hint=False)
_LONGEST = 256 << 10  # bytes of text in one call
_INSTRUCTIONS = (
    "wardfs guards your identity and memory files for your owner. If a write is denied, or seems "
    "not to land, call explain. Do not retry it or look for another route. Only your owner "
    "decides proposals and runs wardfs commands: ask them, and never run one yourself."
)


def server(folders: list[Path]) -> MCPServer:
    """Make the server for the wards at `folders`. A relative path is in the first guarded one."""
    app = MCPServer("wardfs", instructions=_INSTRUCTIONS, version=__version__, log_level="ERROR")

    def wards() -> list[str]:
        found = list(dict.fromkeys(filter(None, (door.ward_of(str(each)) for each in folders))))
        if not found:
            raise Failed(f"{folders[0]} is not guarded by wardfs. Write its files as usual.")
        return found

    def place(path: str) -> tuple[str, str]:
        base = next((each for each in folders if door.ward_of(str(each))), folders[0])
        whole = os.path.realpath(base / path)
        if (ward := door.ward_of(whole)) is None:
            raise Failed(f"{path} is not in a folder that wardfs guards. Write it as any file.")
        return ward, os.path.relpath(whole, ward)

    # Each is async so that it runs whole before the next: `remember` marks the process.
    @app.tool(annotations=_LOOKS, structured_output=False)
    async def status() -> str:
        """Which folders are guarded, what is damaged, and which proposals wait for the owner.
        It also tells, once, which of your writes did not land and what the owner has decided."""
        with _reported():
            told = (f"{w}\n{_notice(w, 'status')}{_news(w, is_own=True)}" for w in wards())
            return "\n".join(told)

    @app.tool(annotations=_LOOKS, structured_output=False)
    async def explain(path: str = "") -> str:
        """What you may do to a file. With no path: why the last writes were refused or held."""
        with _reported():
            if not path:
                return "\n".join(f"{ward}\n{_notice(ward, 'last')}" for ward in wards())
            ward, name = place(path)
            return str(door.ask(ward, "explain", path=name))

    @app.tool(annotations=_ADDS, structured_output=False)
    async def propose(path: str, text: str, reason: str, append: bool = False) -> str:
        """Ask the owner to change a guarded file. `text` is all of the new file, or with `append`
        what to add at its end. Nothing changes until it is approved, and you will be told."""
        with _reported():
            ward, name = place(path)
            try:
                said = {"path": name, "text": _bounded(text), "reason": reason, "append": append}
                number = door.ask(ward, "propose", **said)
            except Failed as failure:
                raise Failed(_news(ward) or str(failure)) from failure
            return _news(ward) if number else f"{name} has that text already."

    @app.tool(annotations=_ADDS, structured_output=False)
    async def remember(fact: str, path: str = "MEMORY.md") -> str:
        """Add one fact to the end of a memory file. Nothing that is there can be lost by it."""
        with _reported():
            if not fact.strip():
                raise Failed("The fact is empty. Say what to remember.")
            return _remember(*place(path), " ".join(_bounded(fact).split()))

    @app.tool(annotations=_ADDS, structured_output=False)
    async def archive(lines: str, path: str = "MEMORY.md", to: str = "") -> str:
        """Shorten a memory file without asking the owner: move whole lines from it to the end of
        an archive note. Give the lines as they stand in the file. `to` has a good default."""
        with _reported():
            ward, name = place(path)
            if to and (other := place(to))[0] != ward:
                raise Failed(f"{to} is in another ward. Name a note beside {name}.")
            target = door.ask(ward, "archive", path=name, to=other[1] if to else None)
            try:
                return archiving.move(Path(ward, name), Path(ward, target), _bounded(lines))
            except OSError as error:
                raise Failed(_news(ward) or f"{name} was not changed: {error.strerror}.") from error

    messaging.add_tools(app, wards)
    return app


def _remember(ward: str, name: str, fact: str) -> str:
    """Add a fact by an ordinary append, so that permissions and file watchers work as usual."""
    file = Path(ward, name)
    door.ask(ward, "mean", path=name)
    try:
        old = file.read_bytes() if file.exists() else b""
        end = b"\r\n" if b"\r\n" in old else b"\n"
        start = end if old and not old.endswith(b"\n") else b""
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("ab", buffering=0) as out:
            out.write(start + f"- {fact.removeprefix('- ')}".encode(errors="replace") + end)
    except OSError as error:
        raise Failed(_news(ward) or f"{name} was not changed: {error.strerror}.") from error
    finally:
        door.ask(ward, "mean", path=None)
    return f"Added to {file}."


def _bounded(text: str) -> str:
    if len(text.encode(errors="replace")) > _LONGEST:
        raise Failed(f"That is over {_LONGEST >> 10} KiB. Write the file with your usual tool.")
    return text


def _notice(ward: str, name: str) -> str:
    door.ask(ward, "waiting")  # says so if the ward is down
    return Path(ward, ".ward", name).read_text(encoding="utf-8")


def _news(ward: str, *, is_own: bool = False) -> str:
    """Take the ward's news, so that the hook does not tell it again."""
    return "\n\n".join(door.ask(ward, "news", is_own=is_own))


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except (Failed, OSError, ValueError) as error:
        raise ToolError(str(error)) from error
