"""The principal's key: an OpenSSH Ed25519 file, perhaps with a passphrase."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import load_ssh_private_key

from wardfs import signing
from wardfs.errors import BadInput, Refused
from wardfs.home import opened_folder
from wardfs.text import visible

Passphrase = Callable[[], str]
_LARGEST = 1 << 16


def load(file: Path, passphrase: Passphrase | None) -> Ed25519PrivateKey | None:
    """None if there is no key that this user may read."""
    try:
        with file.open("rb") as source:
            data = source.read(_LARGEST)
    except (FileNotFoundError, PermissionError):
        return None
    name = visible(str(file))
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


def create(file: Path) -> Ed25519PrivateKey:
    """The file appears whole or not at all, and never replaces a key."""
    key = Ed25519PrivateKey.generate()
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=file.parent) as draft:
        draft.write(signing.private_text(key))
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, file)
    Path(f"{file}.pub").write_text(f"{signing.public_line(key.public_key())} wardfs\n")
    with opened_folder(file.parent) as folder:
        os.fsync(folder)
    return key
