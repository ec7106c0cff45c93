"""Edits that real Syncthing brings from another device, with no lease."""

import os
import time
from contextlib import suppress
from functools import partial

import pytest

from tests.shared import lengthy
from tests.syncthing import has, synced
from tests.wards import SAMPLE, eventually
from wardfs.client import Refused


@pytest.fixture
def phone(ward, need):
    with synced(ward, need) as folder:
        yield folder


def append(file, text):
    with open(file, "a") as out:
        out.write(text)


def test_an_edit_on_the_phone_gets_the_verdict_of_its_text(ward, phone):
    line = "- typed on the train\n"
    for path in ("MEMORY.md", "AGENTS.md", "SOUL.md"):
        append(phone / path, line)
    (phone / "memory/today.md").write_text("summary\n")
    eventually(lambda: ward.read("MEMORY.md") == SAMPLE["MEMORY.md"] + line, 60)
    eventually(lambda: len(ward.proposals()) == 2, 60)
    eventually(lambda: "refused" in [each.decision for each in ward.client.log("SOUL.md")], 60)
    assert ward.proposed("AGENTS.md") == [SAMPLE["AGENTS.md"] + line]
    assert ward.proposed("memory/today.md") == ["summary\n"]
    assert [each.event for each in ward.client.log("MEMORY.md")].count("delete") == 0
    for path in ("AGENTS.md", "SOUL.md", "memory/today.md"):
        assert ward.read(path) == SAMPLE[path]

    # After an approval the two are in step again, and the agent's lines reach the phone.
    for proposal in ward.proposals():
        ward.client.approve(proposal)
    append(ward.dir / "MEMORY.md", "- from the agent\n")
    eventually(lambda: has(phone / "MEMORY.md", ward.read("MEMORY.md")), 60)
    assert has(phone / "AGENTS.md", ward.read("AGENTS.md"))
    assert ward.proposals() == []


@lengthy
def test_a_deletion_on_the_phone_is_judged_and_a_kept_file_returns_there(ward, phone):
    for path in ("MEMORY.md", "BOOTSTRAP.md"):
        (phone / path).unlink()
    assert eventually(lambda: ward.proposed("MEMORY.md"), 90) == [None]
    eventually(lambda: not (ward.dir / "BOOTSTRAP.md").exists(), 60)
    eventually(lambda: has(phone / "MEMORY.md", SAMPLE["MEMORY.md"]), 90)


@lengthy
def test_when_both_sides_write_at_once_neither_line_is_lost(ward, phone):
    """The later text wins, and Syncthing moves the other to a name of its own."""
    for folder, line in ((ward.dir, "- from the agent\n"), (phone, "- typed on the train\n")):
        for path in ("MEMORY.md", "memory/today.md"):
            append(folder / path, line)
            if folder == phone:
                os.utime(phone / path, (time.time() + 60,) * 2)
    (proposal,) = eventually(ward.proposals, 90)
    assert (proposal.action, proposal.path) == ("move", "MEMORY.md")
    assert ward.read("MEMORY.md").endswith("- from the agent\n")

    def approve():
        with suppress(Refused):  # Syncthing has tried again, with another time in the name
            return ward.client.approve(ward.proposals()[-1])

    eventually(approve)
    for path in ("MEMORY.md", "memory/today.md"):
        eventually(partial(has, ward.dir / path, SAMPLE[path] + "- typed on the train\n"), 90)
        (copy,) = ward.dir.glob(path.replace(".md", ".sync-conflict-*.md"))
        assert copy.read_text() == SAMPLE[path] + "- from the agent\n"
    assert ward.proposals() == []
