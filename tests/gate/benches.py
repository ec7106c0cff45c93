"""A gate over a store of its own, with no mount and a clock that the test turns."""

from contextlib import contextmanager

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.parsed_policies import load
from tests.wards import SAMPLE, populate
from wardfs.errors import Held, Refused
from wardfs.gate.authority import Principal
from wardfs.gate.change import PRINCIPAL, Append, Change, Saving, Write, Writer
from wardfs.gate.file_calls import FileCalls
from wardfs.gate.gate import Gate
from wardfs.messages import requests
from wardfs.operations import editing, repairing
from wardfs.operations.adopting import adopt_all
from wardfs.operations.call import Call
from wardfs.operations.review import approving
from wardfs.operations.verify import signatures
from wardfs.operations.verify.problems import problems as found_by_verify
from wardfs.policy import preset
from wardfs.policy.presets import released
from wardfs.store import store

DEFAULT_POLICY = preset("default", "k").decode()
FIRST_POLICY = released("default", 1, "k").decode()  # it has none of the later keys
HOUR = 3600


def owner():
    return Writer(PRINCIPAL, authority=Principal({"by": "a test"}))


def call(opened, gate, writer):
    """What the daemon gives an operation, less the ward's record."""
    return Call(opened, gate, None, writer, mounted=False, warnings=[])


def problems(found):
    """What `verify` found, but for this: `owner` does not sign."""
    return [each for each in found if each and not each.endswith(signatures.UNSIGNED)]


@contextmanager
def benches(folder):
    """Makes benches, and audits each on the way out."""
    made = []

    def make(files=SAMPLE, policy=DEFAULT_POLICY):
        made.append(Bench(folder / str(len(made)), files, policy))
        return made[-1]

    try:
        yield make
        for bench in made:
            assert not (found := problems(found_by_verify(bench.store, bench.gate))), found
    finally:
        for bench in made:
            bench.store.close()


def _outcome(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except Held:
        return "held"
    except Refused:
        return "refused"
    return "landed"


def _bytes(text):
    return text.encode() if isinstance(text, str) else text


class Bench:
    """The familiar's calls answer "landed", "held" or "refused". Without `by`, each comes from a
    new process, which has read nothing."""

    def __init__(self, folder, files, policy):
        self.folder, self.vault = folder, folder / "vault"
        self._now = 1_800_000_000 * 10**9
        self._boot, self._uptime = "first", 0
        populate(self.vault, {**files, "ward.toml": policy})
        self.key = Ed25519PrivateKey.generate()
        store.create(folder, "bench", [self.key.public_key()])
        self.store = store.Store(folder, lambda: self._now)
        maker = Writer(PRINCIPAL, authority=Principal(signatures.BY_PROTECT))
        adopt_all(self.store, load(policy.encode()), maker, lambda _: None)
        self._open_gate()

    def _open_gate(self):
        self.store.db.rows("PRAGMA synchronous = OFF")  # no bench has its power cut
        self.gate = Gate(self.store)
        self.store.windows.uptime = lambda: (self._boot, self._uptime)

    def restart(self):
        self.store.close()
        self.store = store.Store(self.folder, lambda: self._now)
        self._open_gate()

    def reboot(self):
        self._boot, self._uptime = f"after {self._boot}", 0
        self.restart()

    def set_clock(self, seconds):
        self._now += seconds * 10**9

    def wait(self, seconds):
        self.set_clock(seconds)
        self._uptime += seconds

    def text(self, path):
        surface = self.store.catalog.get(path)
        return surface and self.store.bodies.of(surface).data.decode()

    def reader(self, path):
        """A process that has just read the file."""
        writer = Writer()
        writer.process.seen[path] = self.store.catalog.get(path).version
        return writer

    def submit(self, edit, by=None, save=None):
        return _outcome(self.gate.submit, Change((edit,), by or Writer(), save and Saving(save)))

    def save(self, path, text, by=None, save=None):
        return self.submit(Write(path, _bytes(text)), by, save)

    def edit(self, path, text):
        return self.save(path, text, self.reader(path))

    def append(self, path, text, by=None):
        return self.submit(Append(path, _bytes(text)), by)

    def delete(self, path, by=None):
        return _outcome(FileCalls(self.store, self.gate).unlink, by or Writer(), path)

    def move(self, source, target, by=None, exchange=False):
        return _outcome(
            FileCalls(self.store, self.gate).rename,
            by or Writer(),
            source,
            target,
            exchange=exchange,
        )

    def call(self, by=None):
        return call(self.store, self.gate, by or owner())

    def put(self, path, text):
        return editing.put(self.call(), requests.Put(path=path, data=_bytes(text))).result

    def approve(self, which, digest=None, reason=None, always=False):
        number = approving.find(self.store, which).id
        digest = digest or self.store.proposals.digest(number)
        command = requests.Approve(id=number, digest=digest, reason=reason, always=always)
        approving.approve(self.call(), command)

    def reject(self, which):
        approving.reject(self.call(), requests.Reject(id=approving.find(self.store, which).id))

    def mend(self, path):
        repairing.repair(self.call(), requests.Repair(path=path))

    def pending(self):
        return self.store.proposals.pending()

    def waiting(self):
        """Each pending proposal, oldest first, as {path: text, or None for a removal}."""
        proposals = self.store.proposals
        return [
            {
                edit.path: None if edit.content is None else proposals.read(edit).decode()
                for edit in proposals.edits(each.id)
            }
            for each in self.pending()
        ]

    def events(self, path=None):
        return self.store.ledger.newest(path, self.store.ledger.head() + 1, 10_000)[::-1]

    def told(self):
        """The newest message in `.ward/last`."""
        return self.gate.notices.last().split("Before that:")[0]
