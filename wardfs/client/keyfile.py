"""The principal's key: an OpenSSH Ed25519 file, perhaps with a passphrase."""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_ssh_private_key

from wardfs import disk, home, signing
from wardfs.errors import BadInput, Refused
from wardfs.text import visible

Passphrase = Callable[[], str]
_LARGEST = 1 << 16


def load(file: Path, passphrase: Passphrase | None) -> Ed25519PrivateKey | None:
    """Read a private key. None if there is none that this user may read."""
    try:
        with file.open("rb") as source:
            data = source.read(_LARGEST)
    except (FileNotFoundError, PermissionError):
        return None
    name = visible(str(file))
    if data.startswith(b"ssh-"):
        raise BadInput(
            f"{name} is a public key. Name the private one, with no .pub, in WARDFS_KEY."
        )
    try:
        key = load_ssh_private_key(data, None)
    except (ValueError, UnsupportedAlgorithm):
        key = None
    except TypeError:
        if passphrase is None:
            raise Refused(
                f"The key {name} has a passphrase, and there is no terminal to ask for it. "
                "Run this in a terminal."
            ) from None
        try:
            key = load_ssh_private_key(data, os.fsencode(passphrase()))
        except (ValueError, TypeError):
            raise Refused(f"That is not the passphrase of {name}. Try again.") from None
    if not isinstance(key, Ed25519PrivateKey):
        raise BadInput(
            f"{name} is not an OpenSSH Ed25519 private key. Name one in WARDFS_KEY; "
            "`ssh-keygen -t ed25519` makes them."
        )
    return key


def own(passphrase: Passphrase | None, on_made: Callable[[Path], None]) -> Ed25519PublicKey:
    """The public half of the user's key, which is made if there is none."""
    file = home.key_file()
    if not os.path.lexists(file):
        key = create(file)
        on_made(file)
        return key.public_key()
    if (found := load(file, passphrase)) is None:
        raise BadInput(f"The key {visible(str(file))} cannot be read. Name another in WARDFS_KEY.")
    return found.public_key()


def public(given: str) -> tuple[Ed25519PublicKey, str]:
    """A public key and its comment: pasted, in a file, or for `-` on standard input."""
    if is_pasted(given):
        return signing.parse_public(given.removeprefix("\ufeff"))
    try:
        source = sys.stdin.fileno() if given == "-" and sys.stdin else given
        with open(source, encoding="utf-8-sig", errors="replace", closefd=source is given) as file:
            return signing.parse_public(file.read(_LARGEST))
    except OSError as error:
        raise BadInput(
            f"The public key {visible(given)} cannot be read: {error.strerror}. "
            "Give a .pub file, or its whole line, which starts with `ssh-ed25519`."
        ) from error


def is_pasted(given: str) -> bool:
    return len(given.split()) > 1 and ("AAAA" in given or "-----" in given)


def create(file: Path) -> Ed25519PrivateKey:
    """Make a new key. The file appears whole or not at all, and never replaces a key."""
    key = Ed25519PrivateKey.generate()
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=file.parent) as draft:
        draft.write(signing.private_text(key))
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, file)
    Path(f"{file}.pub").write_text(f"{signing.public_line(key.public_key())} wardfs\n")
    disk.sync_folder(file.parent)
    return key
