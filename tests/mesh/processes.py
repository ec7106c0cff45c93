"""The mesh's commands, as a user runs them."""

import json
import subprocess
from contextlib import chdir, contextmanager

from typer.testing import CliRunner

from wardfs.cli import main
from wardfs.errors import WardError

_APP = main.build("mesh")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


@contextmanager
def running(user, *arguments):
    """Its standard error goes to `log`, which must have no traceback."""
    log = user.base / f"{arguments[0]}.log"
    command = ["wardfs", "mesh", *map(str, arguments)]
    with (
        log.open("a") as errors,
        subprocess.Popen(command, env=user.env, cwd=user.base, stderr=errors, **PIPES) as process,
    ):
        process.log = log
        try:
            yield process
        finally:
            process.terminate()
    assert "Traceback" not in log.read_text(), log.read_text()


@contextmanager
def serving(user, *options):
    with running(user, "serve", *options) as server:
        server.address = server.stdout.readline().strip()
        assert server.address, server.log.read_text()
        yield server


def command(user, *arguments, expect=0):
    """`wardfs mesh ...` in this process, which is quicker. Gives its output, or its error."""
    with user.acting(), chdir(user.cwd):
        done = CliRunner().invoke(_APP, ["-C", str(user.cwd), "mesh", *map(str, arguments)])
    if isinstance(error := done.exception, WardError):
        assert error.exit_code == expect, error
        return str(error)
    if not isinstance(error, SystemExit | None):
        raise error
    assert done.exit_code == expect, done.output
    return json.loads(done.stdout) if "--json" in arguments else done.stdout


def send(user, *arguments):
    return command(user, "send", "--json", *arguments)["messageId"]


def inspect(user, message):
    return command(user, "inspect", message, "--json")
