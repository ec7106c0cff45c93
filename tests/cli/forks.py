"""Runs `wardfs` commands in forks of a process that has loaded their libraries already.

The tests run thousands of commands, and loading pydantic, typer and cryptography is most of each
one's time. A fork is still a process of its own below the test's, with its own arguments,
environment, folder and pipes. Of wardfs it has only the client, and imports the rest as the real
program does. With WARDFS_TEST_LONG=1, every command is the real program.

Run as a script, this module is the process that forks.
"""

import atexit
import functools
import gc
import json
import os
import selectors
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from importlib import import_module

PROGRAM = os.path.join(os.path.dirname(sys.executable), "wardfs")
# No module here reads the environment as it is loaded, which typer.rich_utils does.
_LIBRARIES = """
    blake3 cryptography.hazmat.primitives.asymmetric.ed25519 pydantic.functional_serializers
    cryptography.hazmat.primitives.serialization pydantic.functional_validators re2 rich.console
    rich.table sqlite3 tomlkit tomllib typer wardfs.client wcmatch.glob zstandard
"""
_READ_AT_START = ("PYTHON", "PYDANTIC", "LANG", "LC_", "LD_")
_LONGEST = 1 << 17  # bytes of a request
_turn = threading.Lock()


def run(arguments, env, cwd, *, input=None, text=True, timeout):
    """As `subprocess.run` of the program, with its output captured. None if no fork can do it."""
    command = ["wardfs", *map(os.fsdecode, arguments)]
    link, settings = _server()
    os.umask(umask := os.umask(0o022))
    request = json.dumps([command, env, os.path.abspath(cwd), umask]).encode()
    is_alike = _settings(env) == settings and shutil.which("wardfs", path=env["PATH"]) == PROGRAM
    if not (is_alike and len(request) < _LONGEST and _turn.acquire(blocking=False)):
        return None
    try:
        given = input.encode("utf-8", "surrogateescape") if text and input is not None else input
        status, *printed = _exchange(link, request, given, timeout)
    finally:
        _turn.release()
    if text:
        decoded = (each.decode("utf-8", "surrogateescape") for each in printed)
        printed = [each.replace("\r\n", "\n").replace("\r", "\n") for each in decoded]
    return subprocess.CompletedProcess(command, status, *printed)


def _settings(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}


@functools.cache
def _server():
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with theirs:
        process = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs, cwd="/")
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours, _settings(os.environ)


def _exchange(link, request, given, timeout):
    """The command's exit status, and all that it printed on each stream."""
    with ExitStack() as stack:
        pipes = [
            [
                stack.enter_context(open(end, mode, 0))
                for end, mode in zip(os.pipe(), ("rb", "wb"), strict=True)
            ]
            for _ in range(3)
        ]
        (their_in, stdin), (stdout, their_out), (stderr, their_err) = pipes
        if given is None:
            their_in = stack.enter_context(open(os.devnull, "rb"))
        theirs = their_in, their_out, their_err
        socket.send_fds(link, [request], [each.fileno() for each in theirs])
        for each in theirs:
            each.close()
        pid = int(link.recv(32))
        try:
            printed = _communicate(link, stdin, given or b"", [stdout, stderr], timeout)
        except BaseException:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            raise
        finally:
            status = int(link.recv(32))
        return status, *printed


def _communicate(link, stdin, given, outputs, timeout):
    """Feed it, and read until both pipes are closed and its status can be read from `link`."""
    deadline, printed = time.monotonic() + timeout, {each: bytearray() for each in outputs}
    rest = memoryview(given)
    os.set_blocking(stdin.fileno(), False)
    with selectors.DefaultSelector() as waiting:
        waiting.register(stdin, selectors.EVENT_WRITE)
        for each in (link, *outputs):
            waiting.register(each, selectors.EVENT_READ)
        while waiting.get_map():
            if (left := deadline - time.monotonic()) < 0:
                raise subprocess.TimeoutExpired("wardfs", timeout)
            for stream in (key.fileobj for key, _ in waiting.select(left)):
                if stream is stdin:
                    try:
                        rest = rest[stdin.write(rest) or 0 :]
                    except BrokenPipeError:
                        rest = b""
                    if not rest:
                        waiting.unregister(stdin)
                        stdin.close()
                elif stream is not link and (more := stream.read(1 << 16)):
                    printed[stream] += more
                else:
                    waiting.unregister(stream)
    return [bytes(each) for each in printed.values()]


def _load_libraries():
    for name in _LIBRARIES.split():
        import_module(name)
    # pydantic loads most of itself, and looks for plugins, when it makes its first model.
    import_module("pydantic").create_model("First", number=(int, 0))
    gc.freeze()


def _next_request():
    """Serve until the tests end. Only a fork returns, with its request and its streams."""
    with socket.socket(fileno=os.dup(0)) as link:
        while (asked := socket.recv_fds(link, _LONGEST, 3))[0]:
            if not (pid := os.fork()):
                return json.loads(asked[0]), asked[1]
            for each in asked[1]:
                os.close(each)
            link.send(b"%d" % pid)
            link.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    sys.exit()


def _become(request, streams):
    command, env, cwd, umask = request
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(cwd)
    os.umask(umask)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.argv = [PROGRAM, *command[1:]]
    with open("/proc/self/comm", "w") as name:
        name.write("wardfs")


if __name__ == "__main__":
    _load_libraries()
    _become(*_next_request())
    sys.exit(import_module("wardfs.__main__").main())
