"""A real Caddy on loopback, with a certificate of its own, and `cockpit --url` behind it."""

import base64
import hashlib
import json
import socket
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.wards import PATIENCE

NAME = "cockpit.localhost"  # browsers take it to loopback without a look-up
PIPES = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

_KEY = ec.generate_private_key(ec.SECP256R1())
_PEM, _DER = serialization.Encoding.PEM, serialization.Encoding.DER
_PUBLIC = _KEY.public_key().public_bytes(_DER, serialization.PublicFormat.SubjectPublicKeyInfo)
PIN = base64.b64encode(hashlib.sha256(_PUBLIC).digest()).decode()  # by which Chromium trusts it

_CADDYFILE = """{{
    admin off
    auto_https off
    ocsp_stapling off
    servers {{
        protocols h1 h2
    }}
}}
{url} {{
    bind 127.0.0.1
    tls site.pem site.pem
    reverse_proxy {upstream}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _key_and_certificate():
    name, now = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, NAME)]), datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, _KEY.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(1))
        .not_valid_after(now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(NAME)]), critical=False)
        .sign(_KEY, hashes.SHA256())
    )
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return certificate.public_bytes(_PEM) + _KEY.private_bytes(_PEM, *plain)


@contextmanager
def caddy(folder, url, upstream, within=()):
    """`within` is a command that runs it in another network namespace."""
    (folder / "site.pem").write_bytes(_key_and_certificate())
    (folder / "Caddyfile").write_text(_CADDYFILE.format(url=url, upstream=upstream))
    env = {"HOME": str(folder), "PATH": "/usr/local/bin:/usr/bin"}
    with subprocess.Popen([*within, "caddy", "run"], cwd=folder, env=env, **PIPES) as process:
        try:
            assert any(b"serving initial configuration" in line for line in process.stderr)
            yield
        finally:
            process.kill()


class Site(NamedTuple):
    url: str
    host: str  # where the cockpit listens


@contextmanager
def keyless_cockpit(user, url, port=0, options=()):
    """On the way out it must stop when told to, and must have logged no failure."""
    command = ["wardfs", "cockpit", "--url", url, "--port", str(port), "--json", *options]
    env = user.env | {"WARDFS_KEY": str(user.base / "no key")}
    with subprocess.Popen(command, cwd=user.base, env=env, text=True, **PIPES) as process:
        try:
            said = json.loads(process.stdout.readline() or process.stderr.read())
            yield Site(said["url"], said["listens"].removeprefix("http://"))
        finally:
            process.terminate()
            logged = process.communicate(timeout=PATIENCE)[1]
            assert "Traceback" not in logged, logged
    assert process.returncode == 0, logged


@contextmanager
def proxied(user, folder):
    url = f"https://{NAME}:{free_port()}"
    with keyless_cockpit(user, url) as site, caddy(folder, url, site.host):
        yield site


@contextmanager
def adding(command, **options):
    """Runs a `key add --passkey`, and gives its link and its process."""
    with subprocess.Popen(command, text=True, **PIPES, **options) as process:
        try:
            links = (line.strip() for line in process.stdout if line.startswith("https://"))
            yield next(links, None) or process.stderr.read(), process
        finally:
            process.kill()


def adding_to(ward, *words):
    return adding(["wardfs", "key", "add", "--passkey", *words], cwd=ward.cwd, env=ward.env)
