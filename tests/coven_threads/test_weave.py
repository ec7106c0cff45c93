from dataclasses import replace
from uuid import UUID

import pytest
from hypothesis import given

from coven_threads import Channel, SnapReason, Time, manifest_entry_hasher, to_json
from coven_threads.manifest import Manifest
from coven_threads.records import HashMismatch, weave_from_json
from coven_threads.structural import AllSurfacesHold
from coven_threads.weave import DuplicateThread, TopologyChanged
from tests.coven_threads import samples
from tests.coven_threads.samples import (
    CONTENT,
    FRAYED,
    NOW,
    PERMIT,
    SNAPPED,
    ask,
    patient,
    thread,
    weave,
)


def test_a_writer_cannot_have_two_threads_on_one_surface():
    with pytest.raises(DuplicateThread, match=r"'a\.md'.*'owner'"):
        weave(thread(), thread("b.md"), thread(tension=SNAPPED))


@patient
@given(samples.threads)
def test_the_hash_ignores_ids_order_creation_time_and_the_pattern(one):
    twin = replace(
        one,
        id=UUID(int=0),
        strands=tuple(replace(strand, id=UUID(int=0)) for strand in reversed(one.strands)),
        holds_under=one.holds_under[::-1] * 2,
        created_at=Time.from_ns(0),
    )
    other = thread("another.md")
    assert weave(one, other).hash == weave(other, twin, pattern=AllSurfacesHold()).hash


def test_the_hash_commits_to_authority_evidence_and_tension():
    variants = [
        thread(),
        thread("a.mdo", "wner"),
        thread(writer="agent"),
        thread(holds_under=(Channel.FORCED,)),
        thread(strands=(CONTENT,)),
        thread(strands=(CONTENT, CONTENT)),
        thread(tension=FRAYED),
        thread(tension=replace(FRAYED, strand=None)),
        thread(tension=replace(FRAYED, detected_at=Time.from_ns(NOW.ns + 1))),
        thread(tension=SNAPPED),
    ]
    assert len({weave(variant).hash for variant in variants}) == len(variants)


def test_an_update_gives_a_new_weave_with_its_own_hash_and_verdicts():
    before = weave(thread())
    old_hash = before.hash
    after = before.update(lambda t: t.snap(Channel.FORCED, SnapReason.REVOKED, NOW))
    assert after.hash == weave(thread(tension=SNAPPED)).hash != old_hash
    assert ask(before) == PERMIT != ask(after)


@pytest.mark.parametrize("change", [{"writer": "agent"}, {"surface": "a.md"}])
def test_an_update_cannot_rebind(change):
    with pytest.raises(TopologyChanged):
        weave(thread(), thread("b.md")).update(lambda t: replace(t, **change))


def test_a_record_with_its_fray_erased_does_not_load():
    woven = weave(thread(tension=FRAYED))
    record = to_json(woven)
    assert weave_from_json(record, woven.pattern) == woven
    record["threads"][0]["tension"] = "Holds"
    with pytest.raises(HashMismatch):
        weave_from_json(record, woven.pattern)


def test_editing_a_records_descriptor_changes_no_verdict():
    woven = weave(thread(holds_under=(Channel.MUTATION,)))
    record = to_json(woven)
    record["pattern_descriptor"] |= {"protected_surfaces": [], "channels_required": []}
    assert ask(weave_from_json(record, woven.pattern)) == ask(woven) != PERMIT


def test_a_manifest_verifies_the_latest_content_under_its_own_name_only():
    manifest = Manifest(UUID(int=0)).record("a.md", b"old").record("a.md", b"new")
    assert manifest.verifies("a.md", b"new")
    assert not manifest.verifies("a.md", b"old")
    assert not manifest.verifies("b.md", b"new")
    streamed = manifest_entry_hasher("a.md").update(b"ne").update(b"w").digest()
    assert manifest.entries == {"a.md": streamed}
