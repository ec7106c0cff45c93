"""A real ssh-agent of a test's own."""

import subprocess
from contextlib import contextmanager

from tests.wards import eventually


@contextmanager
def ssh_agent(user, address=None, *, started_by=()):
    """The user's commands find it. `user.base / "askpass"` is asked about keys added with -c."""
    address = address or user.base / "agent"
    user.env["SSH_AUTH_SOCK"] = str(address)
    asking = {"SSH_ASKPASS": str(user.base / "askpass"), "SSH_ASKPASS_REQUIRE": "force"}
    command = [*started_by, "ssh-agent", "-Da", address]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=user.env | asking, **quiet) as agent:
        try:
            eventually(lambda: user.run("ssh-add", "-l").returncode != 2)
            yield agent
        finally:
            agent.kill()


def add_new_key(user, name, *options, kind="ed25519"):
    """Make a key that only the ssh-agent holds, and return its .pub file."""
    file = user.base / name
    assert user.run("ssh-keygen", "-qt", kind, "-N", "", "-C", name, "-f", file).returncode == 0
    move_in(user, file, *options)
    return user.base / f"{name}.pub"


def move_in(user, file, *options):
    assert user.run("ssh-add", *options, file).returncode == 0
    file.unlink()
