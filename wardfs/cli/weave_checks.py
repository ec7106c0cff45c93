"""`coven-threads verify` and `validate`: questions about a .weave file, with no ward."""

import json
import os
import sys
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

import coven_threads as core
from coven_threads.envelope import Envelope, EnvelopeError, import_weave
from coven_threads.pattern import Pattern
from coven_threads.records import pattern_from_json, request_from_json
from coven_threads.structural import AllSurfacesHold
from coven_threads.wire import parse
from wardfs.cli.arguments import AsJson
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.errors import BadInput
from wardfs.text import counted, size, some, visible

_LARGEST_FILE = 256 << 20
_LONGEST_REQUEST = 1 << 20
_BLAMED = ("surface", "thread", "writer")
_REQUEST = '{"surface": "SOUL.md", "writer": "familiar", "channel": "Mutation"}'
_PATTERN = '{"name": "mine", "surfaces": ["SOUL.md"], "channels": ["Mutation"]}'

File = Annotated[Path, typer.Argument(metavar="FILE", help="A .weave file.")]
PatternFile = Annotated[
    Path | None,
    typer.Option(
        metavar="P.json",
        help="{name, surfaces, channels} that must hold. "
        "Without it: SOUL.md, IDENTITY.md, MEMORY.md and ward.toml.",
    ),
]


def verify(file: File, as_json: AsJson = False) -> None:
    """Run a .weave file's import checks."""
    try:
        envelope = load(file)
    except BadInput as refusal:
        if as_json:
            cause = refusal.__cause__
            kind = cause.kind.value if isinstance(cause, EnvelopeError) else "Unreadable"
            named = {key: core.to_json(getattr(cause, key, None)) for key in _BLAMED}
            output.print_json({"valid": False, "error": kind, "message": str(refusal), **named})
        raise
    weave = envelope.weave
    tensions = Counter(type(thread.tension).__name__ for thread in weave.threads)
    if as_json:
        output.print_json(
            {
                "valid": True,
                "weave_hash": weave.hash.hex(),
                "threads": len(weave.threads),
                "frayed": tensions["Frayed"],
                "snapped": tensions["Snapped"],
                "files": len(envelope.contents),
                "unchecked": list(envelope.extra),
            }
        )
        return
    say(f"{visible(str(file))} passes the import checks.", "green")
    states = f"{tensions['Frayed']:,} frayed, {tensions['Snapped']:,} snapped"
    facts = [
        ("Weave hash", weave.hash.hex()),
        ("Threads", f"{len(weave.threads):,} ({states})"),
        ("Content", counted(len(envelope.contents), "file") if envelope.contents else "none"),
        ("Not checked", some(["who made it", *(f"the key {k}" for k in envelope.extra)])),
    ]
    output.labelled(facts)


def validate(file: File, pattern: PatternFile = None, as_json: AsJson = False) -> None:
    """Read one JSON request a line from stdin, and print one JSON verdict a line."""
    weave = load(file, _pattern(pattern) if pattern else AllSurfacesHold()).weave
    if sys.stdin is not None and sys.stdin.isatty():
        output.warn(f"Type one request a line, and then Ctrl-D. For example: {_REQUEST}", "dim")
    bad = 0
    for number, line in _lines():
        try:
            answer = core.to_json(core.validate(weave, request_from_json(parse(line))))
        except core.Malformed as error:
            # It still gets a line, or a caller would pair later verdicts with the wrong requests.
            answer, bad = {"error": f"line {number}: {error}"}, bad + 1
            output.warn(f"Line {number} is not a request: {error}.")
        print(json.dumps(answer, separators=(",", ":")), flush=True)
    if bad:
        raise BadInput(f"{counted(bad, 'line')} got no verdict. A request looks like {_REQUEST}")


def load(file: Path, pattern: Pattern | None = None) -> Envelope:
    try:
        return import_weave(_read(file), pattern)
    except EnvelopeError as error:
        raise BadInput(
            f"{visible(str(file))} cannot be read as a .weave file: {error} [{error.kind.value}]. "
            "Use an unchanged copy, or export it again."
        ) from error


def _pattern(file: Path) -> Pattern:
    try:
        return pattern_from_json(parse(_read(file).removeprefix(BOM_UTF8)))
    except core.Malformed as error:
        name = visible(str(file))
        raise BadInput(f"{name} is not a pattern: {error}. One looks like {_PATTERN}") from error


def _read(file: Path) -> bytes:
    name = visible(str(file))
    try:
        with file.open("rb") as source:
            # A pipe has no size, so the read is bounded too.
            if os.fstat(source.fileno()).st_size <= _LARGEST_FILE:
                data = source.read(_LARGEST_FILE + 1)
                if len(data) <= _LARGEST_FILE:
                    return data
    except OSError as error:
        raise BadInput(f"{name} cannot be read: {error.strerror}. Check the path.") from error
    raise BadInput(f"{name} is over the limit of {size(_LARGEST_FILE)}. Name a smaller file.")


def _lines() -> Iterator[tuple[int, bytes]]:
    """The lines of stdin that are not blank, each as soon as it arrives."""
    number = 0
    while sys.stdin is not None and (line := sys.stdin.buffer.readline(_LONGEST_REQUEST + 1)):
        number += 1
        if len(line) > _LONGEST_REQUEST:
            limit = size(_LONGEST_REQUEST)
            raise BadInput(f"Line {number} is over the limit of {limit}. Send one request a line.")
        if line := line.removeprefix(BOM_UTF8).strip():
            yield number, line
