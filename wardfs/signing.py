"""What the principal signs, and how keys are named. Shared by both ends of the control socket."""

import base64
import hashlib

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from wardfs.errors import BadInput


def statement(ward_id: str, nonce: str, request: str) -> bytes:
    """Bind one request to one ward and to the daemon's single-use nonce.

    Only the request's digest is in it, so the ledger can keep a checkable proof that is small.
    """
    digest = hashlib.sha256(request.encode("utf-8", "surrogatepass")).hexdigest()
    return f"wardfs:request:v1 {ward_id} {nonce} {digest}".encode()


def is_signed(key: Ed25519PublicKey, signature: bytes, message: bytes) -> bool:
    try:
        key.verify(signature, message)
    except InvalidSignature:
        return False
    return True


def public_line(key: Ed25519PublicKey) -> str:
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
    try:
        key = serialization.load_ssh_public_key(line.strip().encode())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise BadInput(
            "That is not an OpenSSH Ed25519 public key, which starts with `ssh-ed25519`. "
            "Make one with `ssh-keygen -t ed25519`, and give its .pub file."
        )
    return key


def fingerprint(key: Ed25519PublicKey) -> str:
    """The name that `ssh-keygen -l` prints for this key."""
    blob = base64.b64decode(public_line(key).split()[1])
    return "SHA256:" + base64.b64encode(hashlib.sha256(blob).digest()).decode().rstrip("=")
