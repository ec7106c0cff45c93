"""What the principal signs, and how keys are named. Shared by both ends of the control socket."""

import base64
import hashlib
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from wardfs.errors import BadInput
from wardfs.text import visible

FORM = 2  # of a statement over the request less its contents, which the ledger then keeps
OLD_FORM = 1  # over the whole request

_PURPOSE = "wardfs:request:v"
_KIND = "ssh-ed25519"
_KINDS = ("ssh-", "ecdsa-", "sk-")
_LONGEST_COMMENT = 200
_MAKE_ONE = "Make one with `ssh-keygen -t ed25519`, and give its .pub file."
_PASSKEY = "passkey"
_PASSKEY_LINE = re.compile(
    rf"{_PASSKEY}\s+(\S+)\s+([\w-]{{2,1400}})\s+([\w-]{{2,1400}})(?:\s+(.*))?", re.A
)
_ORIGIN = re.compile(r"https://([a-z0-9-]{1,63}\.){0,10}[a-z][a-z0-9-]{0,62}(:[1-9][0-9]{0,4})?")


class Passkey(NamedTuple):
    """The public half of a WebAuthn credential, which signs only on the pages of its origin."""

    origin: str
    id: bytes
    cose: bytes  # its public key, as the authenticator gave it

    @property
    def site(self) -> str:
        return site_of(self.origin)


PublicKey = Ed25519PublicKey | Passkey


def statement(ward_id: str, nonce: str, request: str, form: int = FORM) -> bytes:
    """Bind the text of one request to one ward and to a single-use nonce."""
    return statement_over(ward_id, nonce, digest_of(request), form)


def digest_of(request: str) -> str:
    return hashlib.sha256(request.encode("utf-8", "surrogatepass")).hexdigest()


def statement_over(ward_id: str, nonce: str, digest: str, form: int = FORM) -> bytes:
    return f"{_PURPOSE}{form} {ward_id} {nonce} {digest}".encode()


def read_statement(text: str) -> tuple[int, str, str]:
    """Its form, its ward's id and its nonce. Raises ValueError if it is no statement."""
    purpose, ward_id, nonce, _ = text.split(" ")
    return int(purpose.removeprefix(_PURPOSE)), ward_id, nonce


def proof(key: str, statement: bytes, signature: bytes, request: str) -> dict[str, str]:
    """What the ledger keeps of a signed request. `key` is a fingerprint."""
    return {
        "key": key,
        "statement": statement.decode(),
        "signature": base64.b64encode(signature).decode(),
        "request": request,
    }


def is_signed(key: Ed25519PublicKey, signature: bytes, message: bytes) -> bool:
    try:
        key.verify(signature, message)
    except InvalidSignature:
        return False
    return True


def public_line(key: PublicKey) -> str:
    if isinstance(key, Passkey):
        return f"{_PASSKEY} {key.origin} {base64url(key.id)} {base64url(key.cose)}"
    return key.public_bytes(
        serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    ).decode()


def private_text(key: Ed25519PrivateKey) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.OpenSSH,
        serialization.NoEncryption(),
    )


def parse_public_line(line: str) -> Ed25519PublicKey:
    return parse_public(line)[0]


def parse_public(text: str) -> tuple[Ed25519PublicKey, str]:
    """The one key in a .pub file's text, and its comment. No message quotes the text."""
    if "PRIVATE KEY" in text or "PuTTY-User-Key-File" in text:
        raise BadInput("That is a private key. Keep it to yourself, and give its .pub file.")
    if "BEGIN SSH2 PUBLIC KEY" in text:
        raise BadInput("That key is in the SSH2 format. `ssh-keygen -i -f FILE` converts it.")
    lines = (line.split(maxsplit=2) for line in text.splitlines())
    keys = [words for words in lines if words and words[0].startswith(_KINDS)]
    if len(keys) > 1:
        raise BadInput(f"That holds {len(keys)} public keys. Give one at a time.")
    if not keys:
        raise BadInput(f"That is no OpenSSH public key, which starts with `{_KIND}`. {_MAKE_ONE}")
    kind, *rest = keys[0]
    # The library would take a hardware key or a certificate too, and no key file signs for those.
    if kind != _KIND:
        raise BadInput(
            f"That key is of type {visible(kind[:40])}, and wardfs takes only {_KIND}. {_MAKE_ONE}"
        )
    try:
        key = serialization.load_ssh_public_key(" ".join([kind, *rest[:1]]).encode())
    except ValueError:
        raise BadInput(
            "That public key is cut short or damaged. Copy its whole line again, with no break."
        ) from None
    assert isinstance(key, Ed25519PublicKey)
    return key, "".join(rest[1:]).strip()[:_LONGEST_COMMENT]


def parse_any(text: str) -> tuple[PublicKey, str]:
    """A passkey's line or an OpenSSH key's, and its comment."""
    if not is_passkey_line(text):
        return parse_public(text)
    found = _PASSKEY_LINE.fullmatch(text.strip())
    if not found or not is_origin(found[1]) or 1 in (len(found[2]) % 4, len(found[3]) % 4):
        raise BadInput(
            "That passkey's line is cut short or damaged. "
            "Copy the whole `public_key` from `wardfs key list --json` again."
        )
    name, cose = (base64.urlsafe_b64decode(f"{part}==") for part in found.group(2, 3))
    return Passkey(found[1], name, cose), (found[4] or "")[:_LONGEST_COMMENT]


def is_passkey_line(text: str) -> bool:
    return text.split(maxsplit=1)[:1] == [_PASSKEY] and "://" in text


def is_origin(text: str) -> bool:
    """Whether it is an address at which browsers offer passkeys, spelled as they spell it."""
    return _ORIGIN.fullmatch(text) is not None


def site_of(origin: str) -> str:
    """What WebAuthn calls the relying party's id."""
    return urlsplit(origin).hostname or ""


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def blob(key: Ed25519PublicKey) -> bytes:
    """The key as ssh sends it."""
    return base64.b64decode(public_line(key).split()[1])


def fingerprint(key: PublicKey) -> str:
    """The name that `ssh-keygen -l` prints for this key, or one like it for a passkey."""
    data = public_line(key).encode() if isinstance(key, Passkey) else blob(key)
    return "SHA256:" + base64.b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
