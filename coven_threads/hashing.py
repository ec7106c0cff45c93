"""Length framing, the Merkle tree and the hash that names the format."""

from collections.abc import Iterable

from blake3 import blake3

from .strands import StrandKind

LEAF_DOMAIN = b"coven-threads:leaf:v1"
_NODE_DOMAIN = b"coven-threads:node:v1"
_EMPTY_DOMAIN = b"coven-threads:empty:v1"
_CONTRACT_DOMAIN = "coven-threads:serialization-contract:v1"

FORMAT_VERSION = "0.1.0"
_CONTRACT = (_CONTRACT_DOMAIN, FORMAT_VERSION, *(kind.value for kind in StrandKind))
CONTRACT_HASH: bytes = blake3("".join(f"{line}\n" for line in _CONTRACT).encode()).digest()


def frame(*fields: bytes | str) -> bytes:
    """Join the fields, each behind its length, so that no two lists give the same bytes."""
    encoded = (field.encode() if isinstance(field, str) else field for field in fields)
    return b"".join(len(field).to_bytes(8, "big") + field for field in encoded)


def merkle_root(payloads: Iterable[bytes]) -> bytes:
    level = [blake3(LEAF_DOMAIN + frame(payload)).digest() for payload in payloads]
    if not level:
        return blake3(_EMPTY_DOMAIN).digest()
    while len(level) > 1:
        pairs = zip(level[::2], level[1::2], strict=False)
        unpaired = level[-1:] if len(level) % 2 else []
        level = [blake3(_NODE_DOMAIN + left + right).digest() for left, right in pairs] + unpaired
    return level[0]
