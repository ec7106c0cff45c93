"""A ward that a release stored opens whole. The files in formats/ are never regenerated."""

import json
import lzma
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


def unpacked(user, name):
    populate(user.home, {"principal_ed25519": key(3)})
    populate(user.base, {name: lzma.decompress((FORMATS / f"{name}.xz").read_bytes())})
    return name


def test_a_backup_of_format_2_opens_whole_and_agrees_with_its_checkpoint(fuse, user):
    user.wardfs("recover", unpacked(user, "2.tar"), "wren")
    user.cwd = user.base / "wren"
    user.wardfs("reweave", "notes.md", "--reason", "it was stored snapped")
    assert "was pruned" in user.wardfs("show", "notes.md@2", expect=1).stderr
    assert [each["approval_path"] for each in user.json("proposals")] == ["auto"]
    user.wardfs("approve", "TOOLS.md")
    texts = user.shell("cat MEMORY.md notes.md src.tmp TOOLS.md").stdout
    assert texts.split() == ["one", "two", "note", "free", "tools", "more"]
    blamed = [(x["text"], x["version"], x["process"]) for x in user.json("blame", "MEMORY.md")]
    assert blamed == [("one", 1, None), ("two", 2, None)]
    user.wardfs("verify", "--checkpoint", FORMATS / "2.checkpoint.json")


def test_a_released_weave_file_is_imported(fuse, user):
    assert "Signed by" in user.wardfs("import", unpacked(user, "2.weave"), "wren").stdout
    assert (user.base / "wren/MEMORY.md").read_text() == "one\ntwo\n"
    surfaces = user.json("-C", "wren", "status", expect=1)["surfaces"]
    assert [each["path"] for each in surfaces if each["tension"] != "Holds"] == ["notes.md"]
