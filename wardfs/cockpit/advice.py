"""The daemon's messages as HTML. They name commands: each that a page can do becomes its link."""

import re
import shlex
from collections.abc import Callable, Iterable

from markupsafe import Markup, escape

from wardfs.text import visible

Url = Callable[..., str]

_COMMAND = re.compile("`([^`\n]+)`")
_REWORDED = {
    "Add `--reason TEXT` to give it.": "Type it in the box beside the buttons.",
    "Run the command again.": "Look again.",
    "Look again with `": "Look again at `",
}


def prose(message: str, url: Url | None = None) -> Markup:
    """A message with its line breaks. `url` gives the addresses of its ward's pages."""
    for old, new in _REWORDED.items():
        message = message.replace(old, new)
    parts = _COMMAND.split(visible(message, "\n"))
    for place in range(1, len(parts), 2):
        if url and (link := _page_for(parts[place], url)):
            parts[place - 1] = re.sub(r"\b([Rr])un $", _as_use, parts[place - 1])
            parts[place] = Markup('<a href="{1}">{0}</a>').format(*link)
        else:
            parts[place] = Markup("<code>{}</code>").format(parts[place])
    return Markup().join(map(escape, parts)).replace("\n", Markup("<br>\n"))


def told(lines: Iterable[str], url: Url) -> dict[str, str]:
    """What an action answers: its message as HTML, and as plain text."""
    html = prose("\n".join(filter(None, lines)), url)
    return {"html": html, "said": html.striptags()}


def _as_use(run: re.Match[str]) -> str:
    return "Use " if run[1] == "R" else "use "


def _page_for(command: str, url: Url) -> tuple[str, str] | None:
    """The name and the address of the page that does what a command does."""
    try:
        words = [word.removeprefix("./") for word in shlex.split(command)]
    except ValueError:
        return None
    match words:
        case ["wardfs", "proposals"]:
            return "Proposals", url("proposals")
        case ["wardfs", "proposals" | "approve" | "reject", which, *options] if which.isdecimal():
            return _for_proposal(words[1], which, options, url)
        case ["wardfs", "approve", path, *_]:
            return f"Leaving {path} out first", url("proposals", q=path)
        case ["wardfs", "standing"]:
            return "Standing approvals", url("standing")
        case ["wardfs", "status"]:
            return "Files", url("files")
        case ["wardfs", "log", *rest] if not rest or rest[0].startswith("--"):
            return "Ledger", url("ledger")
        case ["wardfs", "blame", "PATH"]:
            return "A file's text", url("files")
        case ["wardfs", verb, path, *rest] if not path.startswith("-"):
            return _for_file(verb, path, rest, url)
    return None


def _for_proposal(verb: str, number: str, options: list[str], url: Url) -> tuple[str, str]:
    if "--edit" in options:
        return "Edit", url("proposal", id=number, view="edit")
    if "--merge" in options:
        return "Merge", url("proposal", id=number, view="merge")
    name = "Leave out, and then Approve," if "--leave-out" in options else verb.capitalize()
    return f"proposal {number}" if verb == "proposals" else name, url("proposal", id=number)


def _for_file(verb: str, named: str, rest: list[str], url: Url) -> tuple[str, str] | None:
    with_version = re.fullmatch(r"(.+)@(\d+)", named)
    path, version = with_version.groups() if with_version else (named, None)
    match verb:
        case "log" if "--grep" in rest:
            return "Search", url("search")
        case "log":
            return "Events", url("ledger", path=path)
        case "diff" if version and rest:
            span = {"from": version, "to": rest[0].rpartition("@")[2]}
            return "Compare", url("compare", path=path, **span)
        case "diff" | "undo":
            return "History", url("file", path=path)
        case "edit":
            return "Edit", url("edit", path=path)
        case "restore" if version:
            return "Restore", url("restore", path=path, version=version)
        case "show" if version:
            return "Compare", url("compare", path=path, to=version, **{"from": 0})
        case "repair" | "reweave":
            return "Mend", url("thread", path=path)
    return None
