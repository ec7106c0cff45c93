"""Any `.weave` file is read or refused, and an import leaves a sound ward or none."""

import json
import random
import uuid
from collections import Counter
from contextlib import suppress

import pytest
from blake3 import blake3

import coven_threads as core
from coven_threads.envelope import EnvelopeError, export_weave, import_weave
from tests.faults.mutations import ODD, spoil, spoil_bytes
from tests.faults.scale import SEED, sized
from tests.gate.benches import DEFAULT_POLICY
from tests.setup.backup.luggage import exported, gate_of, own_key, protected
from tests.setup.backup.test_weave import NOW, SNAPPED
from tests.store import stores
from wardfs import home
from wardfs.cli.commands import recover
from wardfs.errors import BadInput
from wardfs.setup import transfer
from wardfs.setup.backup.weave_export import SEAL_KEY, WeaveSeal, digest_of

FILES = {"SOUL.md": "soul\n", "memory/鍵.md": "one\r\ntwo"}
TEXTS = [each for each in ODD if isinstance(each, str)]


@pytest.fixture
def whole(unmounted, capsys):
    record = protected(unmounted.base / "familiar", FILES)
    (record.vault / "SOUL.md").write_text("frayed")
    exported(record, unmounted.base / "out.weave", capsys)
    return (unmounted.base / "out.weave").read_bytes()


def test_the_reader_raises_only_its_own_error(whole, report, capsys):
    chance, tally, document = random.Random(SEED), Counter(), json.loads(whole)
    for n in range(sized(300, 100_000)):
        data = json.dumps(spoil(document, chance)).encode() if n % 3 else spoil_bytes(whole, chance)
        try:
            found = import_weave(data)
        except EnvelopeError as error:
            tally[error.kind.value] += 1
            continue
        tally["read"] += 1
        assert found.weave.hash == bytes(document["record"]["weave_hash"])
        assert all(found.contents[p] == FILES[p].encode() for p in FILES.keys() & found.contents)
    with capsys.disabled():
        report(files=tally.total(), **tally)
    assert len(tally) > 5


def resigned(document, chance):
    """Anyone can sign a file, so what the signature covers is input too."""
    if chance.random() < 0.5:
        document = spoil(document, chance, keep=["surfaces", SEAL_KEY])
    seal = spoil(document[SEAL_KEY], chance, keep=["digest", "signer", "signature", "format"])
    with suppress(ValueError):
        seal = WeaveSeal.model_validate(seal | {"digest": digest_of(document)})
        seal = seal.signed(own_key()).model_dump()
    return json.dumps(document | {SEAL_KEY: seal}).encode()


def woven(chance):
    """Its hashes agree, so odd names, texts and policies get past the format's checks."""
    files = {"ward.toml": DEFAULT_POLICY.encode(), "SOUL.md": b"soul"}
    if chance.random() < 0.3:
        files["ward.toml"] = spoil_bytes(files["ward.toml"], chance)
    for _ in range(chance.randrange(3)):
        name = chance.choice(["{}", "{}.md", "memory/{}", "skills/{}/a.md"])
        files[name.format(chance.choice(TEXTS))] = chance.choice(TEXTS).encode(errors="replace")
    frayed = core.Frayed(None, core.Channel.FORCED, core.Other(chance.choice(TEXTS)), NOW)
    threads = tuple(
        core.Thread(
            *(uuid.UUID(int=n), path, chance.choice(["familiar", "familiar", *TEXTS])),
            (core.ContentHash(uuid.UUID(int=n), core.HashAlgorithm.BLAKE3, blake3(data).digest()),),
            *((core.Channel.MUTATION,), NOW, chance.choice([*[core.Holds()] * 4, frayed, SNAPPED])),
        )
        for n, (path, data) in enumerate(files.items())
    )
    weave = core.Weave(uuid.UUID(int=1), uuid.UUID(int=2), threads, core.SurfaceBySurface())
    return export_weave(weave, files)


def test_import_makes_a_sound_ward_or_nothing(unmounted, whole, report, capsys):
    chance, tally, document = random.Random(SEED), Counter(), json.loads(whole)
    file, place = unmounted.base / "in.weave", unmounted.base / "new"
    names = {*unmounted.base.iterdir(), file}
    while tally.total() < sized(24, 5000):
        try:
            file.write_bytes(resigned(document, chance) if tally.total() % 2 else woven(chance))
        except ValueError:  # the writer will not make this one
            continue
        try:
            recover.from_weave(file, place, None, is_system=False, as_json=False)
        except BadInput:
            tally["refused"] += 1
        else:
            tally["imported"] += 1
            record = home.find(place)
            with gate_of(record) as gate:
                carried = {trouble.message for _, trouble in gate.store.tensions.items()}
                assert set(stores.problems(gate)) == carried
                sent = import_weave(file.read_bytes()).contents
                assert {p: gate.store.vault.read(p, 1 << 20) for p in sent} == sent
            transfer.remove(record.state.parent, record.state.name)
            transfer.remove(unmounted.base, "new")
        assert "\x1b" not in "".join(capsys.readouterr())
        assert (set(unmounted.base.iterdir()), len(home.survey()[0])) == (names, 1)
    with capsys.disabled():
        report(**tally)
    assert min(tally["imported"], tally["refused"]) > tally.total() / 10
