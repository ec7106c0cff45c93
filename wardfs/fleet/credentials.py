"""NATS keys, and the JWTs in which an operator vouches for an account, or that for a user."""

import base64
import hashlib
import json
import os
from typing import Any

import nkeys

OPERATOR, ACCOUNT, USER = (
    nkeys.PREFIX_BYTE_OPERATOR,
    nkeys.PREFIX_BYTE_ACCOUNT,
    nkeys.PREFIX_BYTE_USER,
)


def new_seed(kind: int) -> str:
    return str(nkeys.encode_seed(os.urandom(32), kind).decode())


def public(seed: str) -> str:
    return str(nkeys.from_seed(seed.encode()).public_key.decode())


def jwt(issuer: str, subject: str, settings: dict[str, Any], **claims: object) -> str:
    """Sign, with the seed `issuer`, what holds for the public key `subject`."""
    said = {**claims, "iss": public(issuer), "sub": subject, "nats": {**settings, "version": 2}}
    name = base64.b32encode(hashlib.sha256(json.dumps(said).encode()).digest())
    parts = {"typ": "JWT", "alg": "ed25519-nkey"}, {**said, "jti": name.decode().rstrip("=")}
    signed = b".".join(_encoded(json.dumps(part).encode()) for part in parts)
    return (signed + b"." + _encoded(nkeys.from_seed(issuer.encode()).sign(signed))).decode()


def _encoded(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")
