"""show."""

import sys

import typer

from wardfs import paths
from wardfs.cli import session
from wardfs.cli.arguments import AsJson, FilePath
from wardfs.cli.render import output
from wardfs.cli.versions import named
from wardfs.text import visible


def show(ctx: typer.Context, path: FilePath, as_json: AsJson = False) -> None:
    """Print a guarded file as committed. PATH@N is its version N."""
    ward = session.chosen(ctx)
    which = named(ward, path)
    content = ward.content(which.path or ward.path(path), which.number)
    if as_json:
        text = content.data.decode(errors="replace")
        output.print_json({**content.model_dump(), "text": text})
    elif sys.stdout.isatty():
        print(visible(paths.decode(content.data).replace("\r\n", "\n"), "\n\t"), end="")
    else:
        sys.stdout.buffer.write(content.data)
