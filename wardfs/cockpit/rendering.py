"""Templates to pages. Whatever a template prints is escaped, and nothing in it is invisible."""

import re
from datetime import UTC, datetime
from urllib.parse import quote

import jinja2
from markupsafe import Markup, escape
from starlette.responses import HTMLResponse

from wardfs import paths, text
from wardfs.cockpit import advice, wording
from wardfs.cockpit.visit import address, with_query


def page(template: str, status: int, /, **values: object) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(values), status)


def _printed(value: object) -> object:
    if value is None:
        return ""
    return value if isinstance(value, Markup) else text.visible(str(value))


def _spelled(content: str) -> Markup:
    """A file's text. An escape is set off, so that it differs from the same letters typed out."""
    if text.visible(content, "\t") == content:
        return escape(content)
    pairs = ((char, text.visible(char, "\t")) for char in content)
    shown = Markup('<span class="escape">{}</span>')
    return Markup().join(char if char == seen else shown.format(seen) for char, seen in pairs)


def _when(moment: str) -> str:
    local = datetime.fromisoformat(moment).astimezone()
    year = "" if local.year == datetime.now().year else f" {local.year}"
    return f"{local.day} {local:%b}{year}, {local:%H:%M:%S}"


def _seconds_to(moment: str) -> int:
    return round((datetime.fromisoformat(moment) - datetime.now(UTC)).total_seconds())


def _ago(moment: str) -> str:
    seconds = -_seconds_to(moment)
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length} {unit} ago"
    return "just now"


def _sentence(words: str) -> str:
    """Make a sentence of it. A first word that could be a file's name keeps its letter case."""
    first = words.partition(" ")[0]
    start = words[:1].upper() if first.isalpha() else words[:1]
    return start + words[1:] + ("" if words.endswith(".") else ".")


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("wardfs.cockpit"),
    autoescape=True,
    auto_reload=False,
    finalize=_printed,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"address": address, "with_query": with_query, "wording": wording}
_TEMPLATES.tests["executable"] = lambda mode: bool(mode & 0o111)
_TEMPLATES.filters |= {
    "ago": _ago,
    "counted": text.counted,
    "grouped": "{:,}".format,
    "prose": advice.prose,
    "quoted": lambda path: quote(paths.encode(path)),
    "seconds_to": _seconds_to,
    "sentence": _sentence,
    "size": text.size,
    "spelled": _spelled,
    "unbulleted": lambda line: re.sub(r"^[-*+] (?=.)", "", line),
    "when": _when,
}
