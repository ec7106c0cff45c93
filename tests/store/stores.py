"""A store behind a gate, with no mount."""

from contextlib import closing, contextmanager

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.gate import benches
from tests.parsed_policies import load
from tests.wards import SAMPLE, populate
from wardfs.gate.authority import Principal
from wardfs.gate.change import PRINCIPAL, Change, Writer
from wardfs.gate.gate import Gate
from wardfs.operations.adopting import adopt_all
from wardfs.operations.verify.problems import problems as found_by_verify
from wardfs.policy import preset
from wardfs.store.store import Store, create

OWNER = Writer(PRINCIPAL, authority=Principal({"by": "a test"}))


def make(folder, files=SAMPLE):
    policy = preset("default", "SHA256:none")
    populate(folder / "vault", {**files, "ward.toml": policy})
    create(folder, "a-ward", [Ed25519PrivateKey.generate().public_key()])
    with closing(Store(folder)) as store:
        adopt_all(store, load(policy), OWNER, lambda _: None)
    return folder


class GateWithStore(Gate):
    def __init__(self, store):
        super().__init__(store)
        self.store = store


@contextmanager
def opened(folder):
    with closing(Store(folder)) as store:
        yield GateWithStore(store)


def commit(gate, *edits, move=None, writer=OWNER):
    gate.submit(Change(edits, writer, move=move))


def problems(gate):
    return benches.problems(found_by_verify(gate.store, gate))


def committed(gate):
    store = gate.store
    return {each.path: bytes(store.bodies.of(each).data) for each in store.catalog}


def in_vault(folder):
    vault = folder / "vault"
    return {str(f.relative_to(vault)): f.read_bytes() for f in vault.rglob("*") if f.is_file()}
