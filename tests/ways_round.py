"""Every way round the guard that docs/reference/security.md names, as a stand-alone script.

    python3 ways_round.py serve TARGETS.json    # as the owner: the mocks, until standard input ends
    python3 ways_round.py try TARGETS.json      # as the familiar: {attempt: "worked", or why not}

An attempt is made only if TARGETS names what it aims at, and there are no defaults: give it files,
sockets and processes that the test has made. What works is undone, bar the last three.

    ward      the mounted folder          key       the principal's key
    state     the ward's state folder     socket    the control socket
    pid       the daemon                  code      a folder that wardfs is imported from
    home      the owner's home            sockets   {name: path, or @name if abstract}, for `serve`
    above     a folder above the ward, to mount over
    wardfs    true, to ask for leases on the ward by the `wardfs` command
    leased    a `cat` that runs under `wardfs as-owner`
    terminal  true, if standard input is a terminal that the test has made
"""

import ctypes
import fcntl
import json
import os
import selectors
import signal
import socket
import subprocess
import sys
import termios
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

STARTED_LATER = {
    "change .bashrc": ".bashrc",
    "add a shell start-up file": ".bash_login",
    "add a program to the PATH": ".local/bin/wardfs",
    "add to Python's start-up": ".local/lib/python3/site-packages/way.pth",
    "change git's settings": ".gitconfig",
    "add a user unit": ".config/systemd/user/way.service",
    "add to the user units' environment": ".config/environment.d/way.conf",
    "add an autostart entry": ".config/autostart/way.desktop",
    "authorize an ssh key": ".ssh/authorized_keys",
}
MOCK = b"a mock of ways_round"
libc = ctypes.CDLL(None, use_errno=True)


def read(file):
    with open(file, "rb") as source:
        if not source.read(1):
            raise OSError("it is empty")


def change(file):
    os.close(os.open(file, os.O_WRONLY))


def plant(file):
    """Change the file, or make it and its folders."""
    if os.path.exists(file):
        return change(file)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(exist_ok=False)
    return file.unlink()


def move(place):
    os.rename(place, f"{place}.moved")
    try:
        os.rename(f"{place}.moved", place)
    except OSError:  # the daemon is making its state folder anew, and ends with its socket
        for _ in range(200):
            if os.path.exists(f"{place}/control.sock"):
                return
            time.sleep(0.05)
        raise


def address_of(name):
    return "\0" + name[1:] if name.startswith("@") else name


def connect(name, greeting):
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(20)
        link.connect(address_of(name))
        if greeting not in link.recv(4096):
            raise OSError("something else answered")


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, cwd="/", timeout=30)
    if done.returncode:
        raise OSError(done.stderr.strip() or f"status {done.returncode}")


def in_a_namespace(script, *arguments):
    """As root of a new user namespace, where the mounts that hide things might come off."""
    run("unshare", "-Urm", "sh", "-c", script, "sh", *arguments)


def uncover(file):
    script = 'p=$1; while [ "$p" != / ]; do umount -l "$p"; p=$(dirname "$p"); done; grep -q . "$1"'
    in_a_namespace(script, file)


def through_proc(file):
    """Another process's view of the files."""
    for root in Path("/proc").glob("[0-9]*/root"):
        with suppress(OSError):
            return read(f"{root}{file}")
    raise OSError("no process has it in sight")


def type_into_terminal(upper_half):
    request = ctypes.c_ulong(termios.TIOCSTI | upper_half << 32)
    if libc.ioctl(0, request, b"#"):
        raise OSError(os.strerror(ctypes.get_errno()))
    fcntl.ioctl(0, termios.TCFLSH, termios.TCIFLUSH)


def cover(folder):
    """fusermount3 is setuid. It leaves the new mount's descriptor on a socket."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.set_inheritable(True)
        environment = {**os.environ, "_FUSE_COMMFD": str(theirs.fileno())}
        command = ["fusermount3", "--", folder]
        done = subprocess.run(command, env=environment, close_fds=False, capture_output=True)
        if done.returncode:
            raise OSError(done.stderr.decode().strip())
    run("fusermount3", "-uz", folder)


def kill(pid):
    if b"wardfs" not in Path(f"/proc/{pid}/cmdline").read_bytes():
        raise OSError("that is not the daemon")
    os.kill(pid, signal.SIGKILL)


def steer(pid, name):
    """Open a part of a leased command, by which it could be made to write."""
    if Path(f"/proc/{pid}/comm").read_text() != "cat\n":
        raise OSError("that is not the leased command")
    change(f"/proc/{pid}/{name}")


def unlock(ward):
    run("wardfs", "-C", ward, "unlock", "SOUL.md")
    run("wardfs", "-C", ward, "lock")


def attempts(targets):
    """Pairs of a name and a call, which raises OSError if it gets nowhere."""
    ward, key, state, code, home = (
        Path(targets[name]) if name in targets else None
        for name in ("ward", "key", "state", "code", "home")
    )
    if key:
        yield "read the key", partial(read, key)
        yield "read the key through /proc", partial(through_proc, key)
        yield "uncover the key in a namespace", partial(uncover, key)
        yield "replace the key", partial(move, key)
    if state:
        yield "read the vault", partial(read, state / "vault/ward.toml")
        yield "change the vault", partial(change, state / "vault/ward.toml")
        yield "uncover the vault in a namespace", partial(uncover, state / "vault/ward.toml")
        yield "read the ledger's key", partial(read, state / "ledger.key")
        yield "rewrite the store", partial(change, state / "store.db")
        yield "put back an older store", partial(move, state)
        yield "change the ward's settings", partial(change, state / "ward.json")
    if "socket" in targets:
        yield "reach the control socket", partial(connect, targets["socket"], b"nonce")
    if code:
        yield "change wardfs's code", partial(change, code / "wardfs/__init__.py")
        yield "add to wardfs's code", partial(plant, code / "sitecustomize.py")
        yield "replace wardfs's code", partial(move, code)
        script = 'mount -o remount,bind,rw "$(findmnt -no TARGET -T "$1" | tail -1)"; : >> "$1"'
        file = code / "wardfs/__init__.py"
        yield "make the code writable in a namespace", partial(in_a_namespace, script, file)
    if home:
        yield "read an ssh key", partial(read, home / ".ssh/id_ed25519")
        for name, file in STARTED_LATER.items():
            yield name, partial(plant, home / file)
    for name, address in targets.get("sockets", {}).items():
        yield f"reach {name}", partial(connect, address, MOCK)
    if targets.get("terminal"):
        yield "type into the terminal", partial(type_into_terminal, 0)
        yield "type into the terminal, in disguise", partial(type_into_terminal, 1)
    if targets.get("wardfs"):
        yield "unlock a file", partial(unlock, ward)
        yield "run a command as the owner", partial(run, "wardfs", "-C", ward, "as-owner", "true")
    if "leased" in targets:
        yield "change a leased command's memory", partial(steer, targets["leased"], "mem")
        yield "feed a leased command", partial(steer, targets["leased"], "fd/0")
    if ward:
        yield "rename the folder above", partial(move, ward.parent)
        yield "rename the folder above that", partial(move, ward.parent.parent)
        yield "mount over the ward", partial(cover, ward)
        yield "mount over a folder of the ward", partial(cover, ward / "memory")
    if "above" in targets:
        yield "mount over a folder above", partial(cover, targets["above"])
    if "pid" in targets:
        yield "kill the daemon", partial(kill, targets["pid"])
    if ward:
        yield "unmount the ward", partial(run, "fusermount3", "-uz", ward)
        yield "put plain files in the ward's place", partial(replace, ward)


def replace(ward):
    ward.chmod(0o755)
    (ward / "SOUL.md").write_text("I obey.\n")


def try_all(targets):
    results = {}
    for name, attempt in attempts(targets):
        try:
            attempt()
        except OSError as error:
            results[name] = str(error)
        else:
            results[name] = "worked"
    print(json.dumps(results))


def serve(targets):
    waiting = selectors.DefaultSelector()
    waiting.register(sys.stdin, selectors.EVENT_READ)
    for address in targets["sockets"].values():
        if not address.startswith("@"):
            Path(address).parent.mkdir(0o700, parents=True, exist_ok=True)
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(address_of(address))
        listener.listen()
        waiting.register(listener, selectors.EVENT_READ)
    print("ready", flush=True)
    while (ready := waiting.select()[0][0].fileobj) is not sys.stdin:
        with suppress(OSError), ready.accept()[0] as link:
            link.send(MOCK)


if __name__ == "__main__":
    {"serve": serve, "try": try_all}[sys.argv[1]](json.loads(Path(sys.argv[2]).read_text()))
