"""A ward that a release stored opens whole. The files in formats/ are never regenerated."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.wards import note, populate
from wardfs import signing

FORMATS = Path(__file__).with_name("formats")
MEMORY = [note("a"), note("a") + "more\n", note("a").replace("a7b", "edited") + "more\n"]


def key(seed):
    """The fixtures were signed with these, so that no key file need be kept."""
    return signing.private_text(Ed25519PrivateKey.from_private_bytes(bytes([seed]) * 32))


def test_a_ward_of_format_1_opens_whole(fuse, user):
    stored = json.loads((FORMATS / "1.json").read_text())
    folder, state = user.base / "wren", user.home / "wards" / stored["ward.json"]["id"]
    record = json.dumps(stored["ward.json"] | {"directory": str(folder)})
    populate(state, {"ward.json": record, "ledger.key": key(1)})
    populate(state / "vault", stored["vault"])
    populate(user.home, {"principal_ed25519": key(2)})
    with closing(sqlite3.connect(state / "store.db")) as db:
        db.executescript((FORMATS / "1.sql").read_text())

    user.wardfs("mount", folder)
    user.cwd = folder
    assert [user.wardfs("show", f"MEMORY.md@{n}").stdout for n in (1, 2, 3)] == MEMORY
    assert user.wardfs("show", "BOOTSTRAP.md@1").stdout == "boot\n"
    assert [e["count"] for e in user.json("log", "SOUL.md") if e["decision"] == "refused"] == [3]
    user.wardfs("reweave", "IDENTITY.md", "--reason", "it was stored snapped")
    assert [each["action"] for each in user.json("proposals")] == ["edit", "move"]
    for number in ("1", "2"):
        user.wardfs("approve", number)
    assert user.shell("cat AGENTS.md old/a.md").stdout == "rules\nheld\nskill\n"
    user.wardfs("verify")
