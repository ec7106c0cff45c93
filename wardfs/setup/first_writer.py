"""The principal as the writer of a new store's first events."""

import json
import os
import secrets

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wardfs import signing
from wardfs.gate.authority import Principal
from wardfs.gate.change import PRINCIPAL, Writer


def founder(key: Ed25519PrivateKey, ward_id: str, op: str, reason: str) -> Writer:
    """The principal, with a signature for the ledger, though no daemon is there yet to ask."""
    request = json.dumps({"op": op, "reason": reason})
    statement = signing.statement(ward_id, secrets.token_hex(16), request)
    name = signing.fingerprint(key.public_key())
    proof = signing.proof(name, statement, key.sign(statement), request)
    return Writer(PRINCIPAL, os.getuid(), os.getgid(), authority=Principal(proof))
