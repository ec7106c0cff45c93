"""Agreement with the reference on `.weave` and `.af` files."""

import json
from dataclasses import replace

import pytest

from coven_threads import to_json
from coven_threads.af import export_af
from coven_threads.envelope import EnvelopeError, export_weave, import_weave
from coven_threads.structural import AllSurfacesHold
from tests.coven_threads.samples import unworded
from tests.shared import reference


def read(*parts):
    return reference("coven-threads", "vectors", *parts).read_bytes()


VALID, INVALID, AF = (
    json.loads(read(folder, "index.json"))["files"] for folder in ("weave", "weave-invalid", "af")
)


def test_every_file_is_there_to_be_read():
    assert (len(VALID), len(INVALID), len(AF)) == (11, 40, 3)


@pytest.mark.parametrize("case", VALID, ids=lambda case: case["file"])
def test_valid_file(case):
    data = read("weave", case["file"])
    envelope = import_weave(data)
    said = envelope.descriptor
    pattern = AllSurfacesHold(said.name, said.protected_surfaces, said.channels_required)
    woven = replace(envelope.weave, pattern=pattern)
    assert (woven.hash.hex(), len(woven.threads)) == (case["weave_hash_hex"], case["threads"])
    assert unworded(to_json(pattern.coherence(woven))) == unworded(case["coherence"])
    assert (export_weave(woven, envelope.contents) == data) == case["reserializes_identically"]


@pytest.mark.parametrize("case", INVALID, ids=lambda case: case["file"])
def test_invalid_file(case):
    with pytest.raises(EnvelopeError) as caught:
        import_weave(read("weave-invalid", case["file"]))
    error = caught.value
    found = to_json((error.kind, error.surface, error.thread, error.writer))
    assert found == [case.get(key) for key in ("error", "surface", "thread", "writer")]


@pytest.mark.parametrize("case", AF, ids=lambda case: case["from"])
def test_af_export(case):
    envelope = import_weave(read(case["from"]))
    if "file" in case:
        assert export_af(envelope.weave, envelope.contents) == read("af", case["file"])
    else:
        with pytest.raises(EnvelopeError) as caught:
            export_af(envelope.weave, envelope.contents)
        assert caught.value.kind.value == case["error"]
