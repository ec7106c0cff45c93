"""The hub's own secrets, with which it issues NATS credentials. No ward trusts any of them."""

import time
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from wardfs.fleet import credentials, files, subjects
from wardfs.fleet.credentials import public
from wardfs.fleet.membership import Login

TLS_NAME = "wardfs-hub"  # tickets pin the certificate, so it need name no address

_UNLIMITED = {"subs": -1, "data": -1, "payload": -1}
_ACCOUNT = {**_UNLIMITED, "conn": -1, "imports": -1, "exports": -1, "wildcards": True}
_JETSTREAM = {"mem_storage": -1, "disk_storage": -1, "streams": -1, "consumer": -1}
_FOR_GOOD = 1 << 40  # a revocation covers what was issued before this time


class Identity(files.Stored):
    """Seeds, as NATS calls private keys, and the TLS certificate of the hub's own server."""

    made: int  # seconds since the epoch
    operator: str
    system_account: str
    fleet_account: str
    certificate: str
    certificate_key: str

    def operator_jwt(self) -> str:
        settings = {"type": "operator", "system_account": public(self.system_account)}
        key = public(self.operator)
        return credentials.jwt(self.operator, key, settings, name="wardfs", iat=self.made)

    def system_jwt(self) -> str:
        settings, key = {"type": "account", "limits": _ACCOUNT}, public(self.system_account)
        return credentials.jwt(self.operator, key, settings, name="SYS", iat=self.made)

    def fleet_jwt(self, revoked: Collection[str] = ()) -> str:
        """Of two of these, servers keep the later. So each revocation makes it a second later."""
        settings = {
            "type": "account",
            "limits": _ACCOUNT | _JETSTREAM,
            "revocations": dict.fromkeys(sorted(revoked), _FOR_GOOD),
        }
        key, issued = public(self.fleet_account), self.made + len(revoked)
        return credentials.jwt(self.operator, key, settings, name="wardfs", iat=issued)

    def member_jwt(self, key: str, name: str, role: str, expires: int = 0) -> str:
        return _user_jwt(self.fleet_account, key, name, subjects.permissions(name, role), expires)

    def login(self, name: str, role: str, expires: int = 0) -> Login:
        seed = credentials.new_seed(credentials.USER)
        return Login(name=name, jwt=self.member_jwt(public(seed), name, role, expires), seed=seed)

    def own_login(self, *, system: bool = False) -> Login:
        """The hub's login, which may do anything in its account."""
        seed = credentials.new_seed(credentials.USER)
        account = self.system_account if system else self.fleet_account
        jwt = _user_jwt(account, public(seed), subjects.HUB, {}, 0)
        return Login(name=subjects.HUB, jwt=jwt, seed=seed)


def _user_jwt(account: str, key: str, name: str, rights: dict[str, object], expires: int) -> str:
    settings = {"type": "user", **_UNLIMITED, **rights}
    return credentials.jwt(account, key, settings, name=name, iat=int(time.time()), exp=expires)


def folder() -> Path:
    return files.folder() / "hub"


def load_or_make() -> Identity:
    file = folder() / "identity.json"
    way_on = "Put it back from a backup, or delete its folder and invite every host again."
    if found := files.read(Identity, file, way_on):
        return found
    certificate, certificate_key = _self_signed()
    made = Identity(
        made=int(time.time()),
        operator=credentials.new_seed(credentials.OPERATOR),
        system_account=credentials.new_seed(credentials.ACCOUNT),
        fleet_account=credentials.new_seed(credentials.ACCOUNT),
        certificate=certificate,
        certificate_key=certificate_key,
    )
    files.write(file, made)
    return made


def _self_signed() -> tuple[str, str]:
    """A certificate and its key. It never expires, since every host would have to join again."""
    key, pem = ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, TLS_NAME)])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(datetime(2020, 1, 1, tzinfo=UTC))
        .not_valid_after(datetime(9999, 12, 31, tzinfo=UTC))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(TLS_NAME)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem).decode(), secret.decode()
