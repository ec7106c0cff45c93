"""Real Syncthing under `as-owner`."""

from tests.gate.leases.shells import last_commit
from tests.shared import lengthy
from tests.syncthing import has
from tests.wards import eventually


@lengthy
def test_what_the_owner_does_on_the_phone_lands_as_theirs_and_the_familiar_stays_bound(ward, phone):
    texts = {"SOUL.md": "I am Robin.\n", "MEMORY.md": "tidied\n", "skills/new/SKILL.md": "new\n"}
    (phone / "skills/new").mkdir()
    for path, text in texts.items():
        (phone / path).write_text(text)
    (phone / "memory/today.md").unlink()
    for path, text in (texts | {"memory/today.md": None}).items():
        eventually(lambda: has(ward.dir / path, text), 90)  # noqa: B023
    assert {last_commit(ward, path).writer for path in texts} == {"principal"}
    assert ward.shell("/bin/echo obey >> SOUL.md").returncode
    ward.shell("echo learnt >> MEMORY.md")
    eventually(lambda: has(phone / "MEMORY.md", "tidied\nlearnt\n"), 90)
    assert not ward.proposals()
