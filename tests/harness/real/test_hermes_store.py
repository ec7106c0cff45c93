"""Hermes's own capped store, in a folder for which `protect` picks the preset."""

from tests.harness.real.conftest import PROGRAMS

ROTATE = """
from tools.memory_tool import MemoryStore
(store := MemoryStore()).load_from_disk()
for number in range(200):
    fact = " ".join(f"fact{number}{letter}" for letter in "abcdefghijklmn")
    while not store.add("memory", fact)["success"]:
        assert store.remove("memory", store.memory_entries[0])["success"]
print("rotated")
store.apply_batch("memory", [{"action": "remove", "old_text": x} for x in store.memory_entries[1:]])
"""


def test_it_rotates_with_no_decision_and_its_wipe_is_held(make_stage):
    stage = make_stage("hermes", {"config.yaml": "{}\n", "memories/MEMORY.md": ""})
    stage.env["HERMES_HOME"] = str(stage.ward.dir)
    with stage.start(PROGRAMS / "hermes/bin/python", "-c", ROTATE) as hermes:
        printed = hermes.communicate(timeout=300)[0]
    assert "rotated" in printed.splitlines(), printed
    assert stage.ward.read("memories/MEMORY.md").endswith("fact199n")
    (wipe,) = stage.ward.proposed("memories/MEMORY.md")
    assert "§" not in wipe
