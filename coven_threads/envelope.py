"""The `.weave` file: a weave, and optionally the content of its surfaces."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from hashlib import sha256
from typing import Any
from uuid import UUID

from blake3 import blake3

from .channels import Channel
from .encode import to_file, to_json
from .hashing import CONTRACT_HASH, FORMAT_VERSION
from .pattern import Descriptor, Pattern
from .records import HashMismatch, weave_record
from .strands import ContentHash, HashAlgorithm, SerializationMarker
from .structural import SurfaceBySurface
from .thread import Thread
from .weave import DuplicateThread, Weave
from .wire import Malformed, mapping, octets, parse, record, text


class Fault(Enum):
    """The values are the reference's names."""

    MALFORMED = "Malformed"
    VERSION = "UnsupportedFormatVersion"
    CONTRACT = "ContractMismatch"
    MARKER = "MarkerContractMismatch"
    DUPLICATE = "DuplicateThread"
    HASH = "HashMismatch"
    ENCODING = "UnsupportedSurfaceEncoding"
    CONTENT_HASH = "SurfaceContentHashMismatch"
    CONTENT_UNBOUND = "SurfaceContentUnbound"
    CONTENT_MISSING = "SurfaceContentMissing"
    MARKER_MISSING = "MarkerMissing"
    NO_CONTENT = "AfExportMissingSurfaces"


@dataclass(eq=False)
class EnvelopeError(ValueError):
    """Why a file cannot be read or written. The message is a clause, with names in `repr` form."""

    kind: Fault
    message: str
    surface: str | None = None
    thread: UUID | None = None
    writer: str | None = None

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True, slots=True)
class Envelope:
    """What a file held. No hash covers `descriptor`, or `extra`: the unknown top-level keys."""

    weave: Weave
    contents: Mapping[str, bytes]
    descriptor: Descriptor
    extra: Mapping[str, Any]


_payload = record(lambda *values: values, {"encoding": text, "data": text})
_KEYS = {
    "format_version": text,
    "contract_hash": octets,
    "record": weave_record,
    "surfaces": mapping(_payload),
}
_envelope = record(lambda *values: values, _KEYS, defaults={"surfaces": {}})


def export_weave(
    weave: Weave, contents: Mapping[str, bytes], extra: Mapping[str, Any] | None = None
) -> bytes:
    """The file's bytes. `contents` is every surface or none. `extra` is JSON data, written last."""
    for thread in weave.threads:
        if Channel.SERIALIZATION in thread.holds_under and not _markers(thread):
            message = f"a thread on {thread.surface!r} has no serialization marker"
            raise EnvelopeError(Fault.MARKER_MISSING, message, thread.surface, thread.id)
    document = {
        "format_version": FORMAT_VERSION,
        "contract_hash": to_json(CONTRACT_HASH),
        "record": to_json(weave),
    }
    if texts := checked_texts(weave, contents):
        document["surfaces"] = {s: {"encoding": "utf8", "data": data} for s, data in texts.items()}
    if extra and extra.keys() & _KEYS:
        raise ValueError(f"an extra key cannot be one of {', '.join(_KEYS)}")
    return to_file({**document, **(extra or {})})


def import_weave(data: bytes, pattern: Pattern | None = None) -> Envelope:
    """Run the reference's checks in its order. `pattern` is attached, and not evaluated."""
    try:
        document = parse(data)
        keys = document if isinstance(document, dict) else {}
        if "x_coven_threads" in keys and "record" not in keys:
            raise Malformed("it is an .af export, which has no threads and cannot be read back")
        version, contract, recorded, payloads = _envelope(document)
    except Malformed as error:
        raise EnvelopeError(Fault.MALFORMED, str(error)) from None
    if version != FORMAT_VERSION:
        message = f"its format is {version[:40]!r}, and only {FORMAT_VERSION} can be read"
        raise EnvelopeError(Fault.VERSION, message)
    if contract != CONTRACT_HASH:
        raise EnvelopeError(Fault.CONTRACT, f"its contract hash is not that of format {version}")
    for thread in recorded.threads:
        if Channel.SERIALIZATION in thread.holds_under and (
            (version, contract) not in _markers(thread)
        ):
            message = f"a thread on {thread.surface!r} has no marker for format {version}"
            raise EnvelopeError(Fault.MARKER, message, thread.surface, thread.id)
    try:
        weave = recorded.load(pattern or SurfaceBySurface())
    except DuplicateThread as error:
        raise EnvelopeError(
            Fault.DUPLICATE, str(error), error.surface, None, error.writer
        ) from None
    except HashMismatch as error:
        raise EnvelopeError(Fault.HASH, str(error)) from None

    contents = {}
    for surface, (encoding, content) in sorted(payloads.items()):
        if encoding != "utf8":
            message = f"{surface!r} is encoded as {encoding[:40]!r}, and only utf8 can be read"
            raise EnvelopeError(Fault.ENCODING, message, surface)
        contents[surface] = content.encode()
        _check_content(weave, surface, contents[surface])
    _check_complete(weave, contents)
    extra = {key: value for key, value in keys.items() if key not in _KEYS}
    return Envelope(weave, contents, recorded.descriptor, extra)


def checked_texts(weave: Weave, contents: Mapping[str, bytes]) -> dict[str, str]:
    """The contents as text, sorted by surface, provided that an import would accept them."""
    texts = {}
    for surface, content in sorted(contents.items()):
        try:
            texts[surface] = content.decode()
        except UnicodeDecodeError:
            raise EnvelopeError(Fault.ENCODING, f"{surface!r} is not UTF-8 text", surface) from None
        _check_content(weave, surface, content)
    _check_complete(weave, contents)
    return texts


def _markers(thread: Thread) -> list[tuple[str, bytes]]:
    markers = (strand for strand in thread.strands if isinstance(strand, SerializationMarker))
    return [(marker.format_version, marker.contract_hash) for marker in markers]


def _hashes(weave: Weave, surface: str) -> list[ContentHash]:
    strands = (strand for thread in weave.threads_on(surface) for strand in thread.strands)
    return [strand for strand in strands if isinstance(strand, ContentHash)]


def _check_content(weave: Weave, surface: str, content: bytes) -> None:
    strands = _hashes(weave, surface)
    if not strands:
        message = f"no thread has a content hash for {surface!r}"
        raise EnvelopeError(Fault.CONTENT_UNBOUND, message, surface)
    digests = {
        algorithm: (blake3 if algorithm is HashAlgorithm.BLAKE3 else sha256)(content).digest()
        for algorithm in {strand.algorithm for strand in strands}
    }
    if any(strand.value != digests[strand.algorithm] for strand in strands):
        message = f"the content of {surface!r} does not match the hash in its thread"
        raise EnvelopeError(Fault.CONTENT_HASH, message, surface)


def _check_complete(weave: Weave, contents: Mapping[str, bytes]) -> None:
    for surface in weave.surfaces if contents else ():
        if surface not in contents and _hashes(weave, surface):
            message = f"the content of {surface!r} is missing"
            raise EnvelopeError(Fault.CONTENT_MISSING, message, surface)
