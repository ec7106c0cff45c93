"""show."""

import sys
from typing import Annotated

import typer

from wardfs import paths
from wardfs.cli import session
from wardfs.cli.arguments import AnyPath, AsJson
from wardfs.cli.render import diffs, output
from wardfs.cli.versions import named
from wardfs.client import BadInput, ProposedFile
from wardfs.messages import history
from wardfs.text import visible

Refused = Annotated[
    int | None, typer.Option(metavar="EVENT", min=1, help="The text that this event refused.")
]


def show(
    ctx: typer.Context, path: AnyPath = None, refused: Refused = None, as_json: AsJson = False
) -> None:
    """Print a guarded file as committed. PATH@N is its version N."""
    ward = session.chosen(ctx)
    if refused is not None and path is None:
        tried = ProposedFile.model_validate(ward.ask(history.RefusedText(event=refused)))
        text = (tried.after or b"").decode(errors="replace")
        output.print_json({**tried.model_dump(), "text": text}) if as_json else diffs.show(tried)
        return
    if path is None or refused is not None:
        raise BadInput("Give either a file, as in `wardfs show SOUL.md`, or `--refused EVENT`.")
    which = named(ward, path)
    content = ward.content(which.path or ward.path(path), which.number)
    if as_json:
        text = content.data.decode(errors="replace")
        output.print_json({**content.model_dump(), "text": text})
    elif sys.stdout.isatty():
        print(visible(paths.decode(content.data).replace("\r\n", "\n"), "\n\t"), end="")
    else:
        sys.stdout.buffer.write(content.data)
