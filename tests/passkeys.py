"""A passkey in software, for tests that need assertions which no browser would make."""

import hashlib
import json
import os

import cbor2
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec

from wardfs import passkeys, signing
from wardfs.client import deferred
from wardfs.messages import Assertion, keys
from wardfs.messages.once import Once

ORIGIN = "https://cockpit.example"
PRESENT, VERIFIED = 1, 4  # flags of the authenticator's data


class SoftPasskey(deferred.Signer):
    def __init__(self, origin=ORIGIN):
        self._private = ec.generate_private_key(ec.SECP256R1())
        point = self._private.public_key().public_numbers()
        cose = {1: 2, 3: -7, -1: 1, -2: point.x.to_bytes(32), -3: point.y.to_bytes(32)}
        self.public = signing.Passkey(origin, os.urandom(16), cbor2.dumps(cose))
        self.fingerprint = signing.fingerprint(self.public)
        self.adding = keys.AddKey(public_key=f"{signing.public_line(self.public)} phone")

    def asserting(self, challenge, flags=PRESENT | VERIFIED, site=None, **client):
        said = {"type": "webauthn.get", "origin": self.public.origin} | client
        client_data = json.dumps(said | {"challenge": signing.base64url(challenge)}).encode()
        data = hashlib.sha256((site or self.public.site).encode()).digest() + bytes(
            [flags, 0, 0, 0, 0]
        )
        signed = data + hashlib.sha256(client_data).digest()
        return {
            "signature": self._private.sign(signed, ec.ECDSA(hashes.SHA256())),
            "assertion": Assertion(authenticator_data=data, client_data=client_data),
        }

    def sealed(self, ward_id, command, lasts=60, **faults):
        unsigned, statement = deferred.to_sign(ward_id, command, Once.lasting(lasts))
        signed = self.asserting(passkeys.challenge(statement), **faults)
        return unsigned.model_copy(update={"key": self.fingerprint, **signed})
