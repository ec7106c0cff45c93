"""A store behind a gate, with no mount."""

from contextlib import closing, contextmanager

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.gate import benches
from tests.wards import SAMPLE, populate
from wardfs.gate.adoption import adopt_all
from wardfs.gate.change import PRINCIPAL, Change, Writer
from wardfs.gate.gate import Gate
from wardfs.operations.verify import problems as audit
from wardfs.policy import load, preset
from wardfs.store.store import Store, create

OWNER = Writer(PRINCIPAL, authorization={"by": "a test"})


def make(folder, files=SAMPLE):
    policy = preset("default", "SHA256:none")
    populate(folder / "vault", {**files, "ward.toml": policy})
    create(folder, "a-ward", [Ed25519PrivateKey.generate().public_key()])
    with closing(Store(folder)) as store:
        adopt_all(store, load(policy), OWNER, lambda _: None)
    return folder


@contextmanager
def opened(folder):
    with closing(Store(folder)) as store:
        yield Gate(store)


def commit(gate, *edits, move=None, writer=OWNER):
    gate.submit(Change(edits, writer, move))


def problems(gate):
    return benches.problems(audit.problems(gate))


def committed(gate):
    store = gate.store
    return {each.path: bytes(store.bodies.of(each).data) for each in store.catalog}


def in_vault(folder):
    vault = folder / "vault"
    return {str(f.relative_to(vault)): f.read_bytes() for f in vault.rglob("*") if f.is_file()}
