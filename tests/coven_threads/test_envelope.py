import json

import pytest
from blake3 import blake3
from hypothesis import given
from hypothesis import strategies as st

import coven_threads as core
from coven_threads.af import export_af
from coven_threads.envelope import EnvelopeError, Fault, export_weave, import_weave
from tests.coven_threads.samples import CONTENT, MARKER, SNAPPED, patient, thread, weave


def woven(contents, **changes):
    def strands(content):
        return core.ContentHash(CONTENT.id, CONTENT.algorithm, blake3(content).digest()), MARKER

    return weave(*(thread(s, strands=strands(c), **changes) for s, c in contents.items()))


FILES = {"a.md": b"one\r\n", "b.md": b""}
DATA = export_weave(woven(FILES), FILES)


def fault(action, *arguments):
    with pytest.raises(EnvelopeError) as caught:
        action(*arguments)
    return caught.value


@patient
@given(st.dictionaries(st.text(max_size=4), st.text().map(str.encode), max_size=3))
@pytest.mark.slow
def test_content_tension_and_an_extra_key_survive_the_trip(contents):
    original, extra = woven(contents, tension=SNAPPED), {"x_signed": {"by": ["me"]}}
    envelope = import_weave(export_weave(original, contents, extra))
    assert (envelope.weave, envelope.contents, envelope.extra) == (original, contents, extra)


def test_an_extra_key_cannot_take_the_place_of_a_known_one():
    with pytest.raises(ValueError, match="an extra key cannot be"):
        export_weave(woven(FILES), {}, {"surfaces": {}})


@pytest.mark.parametrize("export", [export_weave, export_af])
@pytest.mark.parametrize(
    ("contents", "kind", "surface"),
    [
        (FILES | {"a.md": b"two"}, Fault.CONTENT_HASH, "a.md"),
        (FILES | {"a.md": b"\xff"}, Fault.ENCODING, "a.md"),
        (FILES | {"c.md": b""}, Fault.CONTENT_UNBOUND, "c.md"),
        ({"b.md": b""}, Fault.CONTENT_MISSING, "a.md"),
    ],
)
def test_content_that_an_import_would_refuse_is_not_exported(export, contents, kind, surface):
    error = fault(export, woven(FILES), contents)
    assert (error.kind, error.surface) == (kind, surface)


def test_a_thread_needs_a_marker_to_be_exported():
    error = fault(export_weave, weave(thread(strands=())), {})
    assert (error.kind, error.surface, error.thread) == (Fault.MARKER_MISSING, "a.md", thread().id)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "empty"),
        (b"\xef\xbb\xbf" + DATA, "byte order mark"),
        (DATA.decode().encode("utf-16"), "not UTF-8"),
        (DATA[:-9], "cut short"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"x": NaN,' + DATA[1:], "NaN"),
        (
            DATA.replace(b'"writer"', b'"writer": "x", "writer"'),
            "threads: 0: writer is given twice",
        ),
        (DATA.replace(b'"Holds"', b'{"Holds": null, "Holds": null}'), "tension: expected one of"),
        (DATA.replace(b'"Blake3"', b'"Md5"'), "algorithm: expected one of"),
        (export_af(woven(FILES), FILES), "an .af export"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_file_is_refused_with_its_cause(data, cause):
    error = fault(import_weave, data)
    assert error.kind is Fault.MALFORMED
    assert cause in str(error)


@pytest.mark.parametrize(
    "data",
    [
        DATA.replace(b"\n", b"\r\n") + b"\r\n",
        b'{"x": 1, "x": 2,' + DATA[1:],
        json.dumps(json.loads(DATA), sort_keys=True).encode(),
    ],
    ids=["crlf", "repeated-unknown-key", "reordered"],
)
def test_layout_makes_no_difference(data):
    envelope = import_weave(data)
    assert (envelope.weave, envelope.contents) == (woven(FILES), FILES)
