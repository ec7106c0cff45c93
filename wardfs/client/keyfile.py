"""The principal's key: an OpenSSH Ed25519 file, perhaps with a passphrase, or one in ssh-agent."""

import base64
import os
import sys
import tempfile
from codecs import BOM_UTF8
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_ssh_private_key

from wardfs import disk, home, signing
from wardfs.client import ssh_agent
from wardfs.client.ssh_agent import AgentKey
from wardfs.errors import BadInput, Refused, WardError
from wardfs.text import visible

Passphrase = Callable[[], str]
Trusted = Callable[[], Collection[str]]
_LARGEST = 1 << 16


def choose(file: Path, passphrase: Passphrase | None, trusted: Trusted) -> Ed25519PrivateKey | None:
    """The key to sign with, for the ward that trusts those fingerprints.

    That is the file's key, if WARDFS_KEY names it or it will do as it is. Otherwise a trusted key
    in ssh-agent comes first.
    """
    if ssh_agent.address() is None or (os.environ.get("WARDFS_KEY") and os.path.exists(file)):
        return load(file, passphrase)
    names: Collection[str] = ()
    with suppress(WardError):  # the request itself then says what is wrong with the ward
        names = trusted()
    with suppress(WardError):
        if (key := load(file, None)) and signing.fingerprint(key.public_key()) in names:
            return key
    return ssh_agent.one_of(names) or load(file, passphrase)


def load(file: Path, passphrase: Passphrase | None) -> Ed25519PrivateKey | None:
    """The key that a file holds or names. None if there is none that this user may read.

    A public key names one in ssh-agent, and so does the .pub beside a file that is missing.
    """
    if (data := _read(file)) is None:
        with suppress(BadInput):
            return _held(_read(Path(f"{file}.pub")) or b"")
        return None
    name = visible(str(file))
    if _is_public(data):
        if held := _held(data):
            return held
        lack = "no ssh-agent answers" if ssh_agent.keys() is None else "ssh-agent does not hold it"
        raise BadInput(
            f"{name} is a public key, and {lack}. Add the private one with `ssh-add`, forward it "
            "with `ssh -A`, or name its file, with no .pub, in WARDFS_KEY."
        )
    try:
        key = load_ssh_private_key(data, None)
    except (ValueError, UnsupportedAlgorithm):
        key = None
    except TypeError:
        if held := _held_unlocked(data):
            return held
        if passphrase is None:
            raise Refused(
                f"The key {name} has a passphrase, and there is no terminal to ask for it. "
                "Run this in a terminal, or put the key in ssh-agent with `ssh-add -c`."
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


def _read(file: Path) -> bytes | None:
    try:
        with file.open("rb") as source:
            return source.read(_LARGEST)
    except (FileNotFoundError, PermissionError):
        return None


def _is_public(data: bytes) -> bool:
    return data.removeprefix(BOM_UTF8).lstrip().startswith((b"ssh-", b"ecdsa-", b"sk-"))


def _held(public: bytes) -> AgentKey | None:
    key = signing.parse_public_line(public.decode("utf-8-sig", "replace"))
    return ssh_agent.one_of([signing.fingerprint(key)])


def _held_unlocked(locked: bytes) -> AgentKey | None:
    """The same key in ssh-agent. A passphrase does not cover the public half in a key's file."""
    body = base64.b64decode(locked.split(b"-----")[2])
    return next((k for k in ssh_agent.keys() or () if signing.blob(k.public_key()) in body), None)


def is_secret(file: Path) -> bool:
    """Whether there is a file, and it is more than a public key."""
    return os.path.lexists(file) and not (file.is_file() and _is_public(_read(file) or b""))


def described() -> str:
    """Where the user's key is, for a message."""
    file = home.key_file()
    return visible(str(file)) if is_secret(file) else "the one in your ssh-agent"


def own(passphrase: Passphrase | None, on_made: Callable[[Path], None]) -> Ed25519PublicKey:
    """The public half of the user's key, which is made if there is none."""
    file = home.key_file()
    if found := load(file, passphrase):
        return found.public_key()
    if os.path.lexists(file):
        raise BadInput(f"The key {visible(str(file))} cannot be read. Name another in WARDFS_KEY.")
    key = create(file)
    on_made(file)
    return key.public_key()


def public(given: str) -> tuple[Ed25519PublicKey, str]:
    """A public key and its comment: pasted, in a file, or for `-` on standard input."""
    return signing.parse_public(_public_text(given))


def public_or_passkey(given: str) -> tuple[signing.PublicKey, str]:
    return signing.parse_any(_public_text(given))


def _public_text(given: str) -> str:
    if is_pasted(given):
        return given.removeprefix("\ufeff")
    try:
        source = sys.stdin.fileno() if given == "-" and sys.stdin else given
        with open(source, encoding="utf-8-sig", errors="replace", closefd=source is given) as file:
            return file.read(_LARGEST)
    except OSError as error:
        raise BadInput(
            f"The public key {visible(given)} cannot be read: {error.strerror}. "
            "Give a .pub file, or its whole line, which starts with `ssh-ed25519`."
        ) from error


def is_pasted(given: str) -> bool:
    is_openssh = len(given.split()) > 1 and ("AAAA" in given or "-----" in given)
    return is_openssh or signing.is_passkey_line(given)


def create(file: Path) -> Ed25519PrivateKey:
    """Make a new key. The file appears whole or not at all, and never replaces a key."""
    if file.suffix == ".pub":
        raise BadInput(
            f"There is no {visible(str(file))}, which WARDFS_KEY names. "
            "`ssh-add -L` prints the public keys in your ssh-agent: save one line there."
        )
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
