"""blame."""

import json
from typing import Any

import typer

from wardfs.cli import session
from wardfs.cli.arguments import AsJson, FilePath
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.messages.provenance import Blame, Origin
from wardfs.text import after_reading, visible

_TAB = "\t"
_WIDEST = 28  # characters of a program's name and script


def blame(ctx: typer.Context, path: FilePath, as_json: AsJson = False) -> None:
    """Show who first wrote each line of a file, through moves, merges and renames."""
    ward = session.chosen(ctx)
    name = ward.path(path)
    found = ward.ask(Blame(path=name))
    origins: list[Origin] = found["origins"]
    lines = list(enumerate(found["lines"], 1))
    if as_json:
        rows = (json.dumps({"line": n, "text": text, **origins[at]}) for n, (text, at) in lines)
        print("[" + ",\n ".join(rows) + "]")
        return
    columns = [_columns(each, name) for each in origins]
    widths = [max(map(len, column)) for column in zip(*columns, strict=True)]
    starts = ["  ".join(map(str.ljust, each, widths)) for each in columns]
    digits = len(str(len(lines)))
    for number, (text, at) in lines:
        print(f"{starts[at]}  {number:>{digits}}) {visible(text, _TAB)}")
    _say_sessions(origins)


def _columns(origin: Origin, path: str) -> list[str]:
    where = "" if origin["path"] == path else origin["path"]
    who = origin["writer"] if origin["writer"] in ("principal", "unknown") else _program(origin)
    return [
        origin["process"] or "-",
        visible(f"{where}@{origin['version']}"),
        output.when(origin["time"])[:-3],
        visible(who),
    ]


def _program(origin: Origin) -> str:
    script = (origin["script"] or "").rpartition("/")[2]
    program = " ".join(
        filter(None, (origin["program"], script if script != origin["program"] else ""))
    )
    named = program if origin["writer"] == "familiar" else f"{origin['writer']} {program}"
    return named[:_WIDEST] or origin["writer"]


def _say_sessions(origins: list[Origin]) -> None:
    sessions: dict[tuple[Any, ...], list[Origin]] = {}
    for each in origins:
        if each["session"]:
            sessions.setdefault((each["session"], *each["sources"]), []).append(each)
    if sessions or any(each["process"] for each in origins):
        say()
    for (name, *sources), written in sessions.items():
        versions = ", ".join(f"@{each['version']}" for each in written[:8])
        more = " and more" if len(written) > 8 else ""
        after = f", {after_reading(sources)}" if sources else ""
        say(visible(f"Session {name}: {versions}{more}{after}."), "yellow" if sources else "dim")
    if any(each["process"] and each["writer"] != "principal" for each in origins):
        way = "`wardfs undo --process ID` takes back all that one process wrote"
        say(f"{way}{', and `--session ID` one session' if sessions else ''}.", "dim")
