from collections.abc import Callable

import typer

COMMANDS: tuple[Callable[..., None] | typer.Typer, ...] = ()
