"""Small threads and weaves, and strategies for arbitrary ones."""

from dataclasses import replace
from uuid import UUID

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

import coven_threads as core
from coven_threads import Channel

# A loaded machine must not fail a property.
patient = settings(deadline=None, suppress_health_check=[HealthCheck.too_slow])

NOW = core.Time.from_ns(1_800_000_000 * 10**9)
CONTENT = core.ContentHash(UUID(int=1), core.HashAlgorithm.BLAKE3, b"c" * 32)
ENTRY = core.ManifestEntry(UUID(int=2), UUID(int=3), b"e" * 32)
MARKER = core.SerializationMarker(UUID(int=4), core.FORMAT_VERSION, core.CONTRACT_HASH)
FRAYED = core.Frayed(CONTENT.id, Channel.FORCED, core.FrayReason.CONTENT_HASH_MISMATCH, NOW)
SNAPPED = core.Snapped(Channel.FORCED, core.SnapReason.REVOKED, NOW)
THREAD_ID = UUID(int=5)
PERMIT = core.Permit(THREAD_ID)


def thread(surface="a.md", writer="owner", **changes):
    """A thread that holds on every channel, but for `changes`."""
    strands = (CONTENT, ENTRY, MARKER)
    sound = core.Thread(THREAD_ID, surface, writer, strands, tuple(Channel), NOW, core.Holds())
    return replace(sound, **changes)


def weave(*threads, pattern=None):
    return core.Weave(UUID(int=6), UUID(int=7), threads, pattern or core.SurfaceBySurface())


def ask(woven, surface="a.md", writer="owner", channel=Channel.MUTATION, context=None):
    return core.validate(woven, core.Request(surface, writer, channel, context))


def unworded(value):
    """Reduce each free-text reason to whether it says anything. Enum reasons are kept."""
    if not isinstance(value, dict):
        return value
    return {
        key: inner | {"reason": bool(inner["reason"])}
        if key in ("Broken", "Degraded", "WeaveBroken", "SurfaceDegraded")
        else unworded(inner)
        for key, inner in value.items()
    }


def tuples(elements):
    return st.lists(elements, max_size=5).map(tuple)


_ids, _bytes, _text = st.uuids(), st.binary(max_size=4), st.text(max_size=4)
channels = st.sampled_from(Channel)
times = st.builds(core.Time, st.integers(-(10**20), 10**20), st.integers(-93_599, 93_599))
_strands = st.one_of(
    st.builds(core.ContentHash, _ids, st.sampled_from(core.HashAlgorithm), _bytes),
    st.builds(core.Signature, _ids, _text, st.sampled_from(core.SignatureKind), _bytes),
    st.builds(core.ManifestEntry, _ids, _ids, _bytes),
    st.builds(core.AuditTrail, _ids, times, _text),
    st.builds(core.SerializationMarker, _ids, _text, _bytes),
)
_other = st.builds(core.Other, _text)
_missing = st.builds(core.RequiredStrandMissing, st.sampled_from(core.StrandKind))
_frays = st.sampled_from(core.FrayReason) | _missing | _other
_tensions = st.one_of(
    st.just(core.Holds()),
    st.builds(core.Frayed, st.none() | _ids, channels, _frays, times),
    st.builds(core.Snapped, channels, st.sampled_from(core.SnapReason) | _other, times),
)
threads = st.builds(
    core.Thread, _ids, _text, _text, tuples(_strands), tuples(channels), times, _tensions
)
