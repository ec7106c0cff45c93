"""Whatever is wrong with a backup or with the place for it, nothing is left behind."""

import copy
import gzip
import json
import os
import sqlite3
import stat
import struct
import tarfile
from contextlib import closing

import pytest
from blake3 import blake3
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.setup.backup.luggage import backed_up, own_key, protected, quietly, refused
from wardfs import home, mountpoint
from wardfs.errors import BadInput, WardError
from wardfs.setup.backup import archive, recover
from wardfs.setup.service import launch
from wardfs.setup.service.launch import start

# A Zstandard frame that says that it holds an exabyte.
BOMB = b"\x28\xb5\x2f\xfd\xe0" + struct.pack("<Q", 1 << 60) + b"\x0b\x00\x00x"


@pytest.fixture
def file(unmounted, capsys):
    backed_up(protected(unmounted.base / "familiar"), unmounted.base / "b.tar", capsys)
    return unmounted.base / "b.tar"


def attempt(file, name="new/place"):
    return recover.recover(file, file.parent / name, quietly)


def members_of(file):
    with tarfile.open(file) as tar:
        return [(each, tar.extractfile(each).read() if each.isreg() else b"") for each in tar]


def seal_anew(file, members, key=None):
    """As its maker could, who has a key that the ward in it trusts."""
    body = archive.OPENING
    for member, data in members[1:-1]:
        archive.set_size(member, len(data))
        body += archive.header(member) + data + archive.padding(len(data))
    seal = archive.BackupSeal(**json.loads(members[-1][1]) | {"digest": blake3(body).hexdigest()})
    file.write_bytes(body + archive.ending(seal.signed(key or own_key())))


def test_a_backup_that_is_only_sealed_anew_is_taken(file):
    seal_anew(file, members_of(file))
    assert attempt(file).record in home.survey()[0]


def test_any_cut_or_changed_byte_is_found(unmounted, file):
    whole = file.read_bytes()
    places = [*range(0, len(whole), 4099), *range(len(whole) - 2600, len(whole), 173)]
    for at in places:
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            file.write_bytes(damaged)
            with refused(unmounted, "empty|cut short|damaged", BadInput):
                attempt(file)


def test_another_kind_of_file_is_named_for_what_it_is(unmounted, file):
    whole = file.read_bytes()
    for cause, data in {
        "compressed it": gzip.compress(whole),
        "wardfs import": b'{"format_version": "0.1.0"}',
        "not as it was written": whole + b"more",
        "newer wardfs": whole.replace(b'"format": 1,', b'"format": 2,'),
    }.items():
        file.write_bytes(data)
        with refused(unmounted, cause, BadInput):
            attempt(file)
    os.mkfifo(unmounted.base / "pipe")
    for name, cause in {"pipe": "regular", "home": "regular", "missing": "No such file"}.items():
        with refused(unmounted, cause, BadInput):
            attempt(unmounted.base / name)


def test_no_member_reaches_out_of_the_ward(unmounted, file):
    members, outside = members_of(file), str(unmounted.base / "home")
    link = ("vault/door", tarfile.SYMTYPE, outside)
    for cause, *added in [
        ("outside the ward", ("vault/../../escaped", tarfile.REGTYPE, "")),
        ("outside the ward", (f"{outside}/escaped", tarfile.REGTYPE, "")),
        ("outside the ward", ("ward.json", tarfile.REGTYPE, "")),
        ("outside the ward", ("vault/.ward", tarfile.DIRTYPE, "")),
        ("outside the ward", ("set-aside", tarfile.SYMTYPE, outside)),
        ("behind a link", link, ("vault/door/escaped", tarfile.REGTYPE, "")),
        ("twice", link, ("vault/door", tarfile.DIRTYPE, "")),
        ("hard link", ("vault/key", tarfile.LNKTYPE, "ledger.key")),
        ("hard link", ("vault/key", tarfile.LNKTYPE, str(home.key_file()))),
        ("hard link", link, ("vault/key", tarfile.LNKTYPE, "vault/door")),
        ("a device", ("vault/disk", tarfile.BLKTYPE, "")),
        ("another kind", ("vault/holes", tarfile.GNUTYPE_SPARSE, "")),
    ]:
        extra = []
        for name, kind, target in added:
            member = copy.copy(members[1][0])
            member.name, member.type, member.linkname = name, kind, target
            extra.append((member, b""))
        seal_anew(file, [*members[:-1], *extra, members[-1]])
        with refused(unmounted, cause, BadInput):
            attempt(file)


def test_a_forged_store_is_refused(unmounted, file):
    members, scratch = members_of(file), unmounted.base / "forged.db"
    outside = b"../../../home/escaped".hex()
    unguard = "DROP TRIGGER events_are_not_edited"
    for cause, script in {
        "cannot name a file": f"UPDATE surfaces SET path = x'{outside}' WHERE size = 11",
        "cannot name a file in": f"INSERT INTO proposed_edits (proposal, path, pending) "
        f"VALUES (1, x'{outside}', 1)",
        "tables of its store": "CREATE TRIGGER t AFTER INSERT ON events BEGIN SELECT 1; END",
        "not those of format": unguard,
        "id in it|damaged": "UPDATE meta SET value = 'x,suid' WHERE key = 'id'",
        "too large": f"UPDATE contents SET packed = 1, data = x'{BOMB.hex()}' WHERE id = 1",
        "Upgrade wardfs": "PRAGMA user_version = 99",
        "does not verify": "UPDATE contents SET packed = 0, data = x'00' WHERE id = 1",
        "a value in it is damaged": "UPDATE surfaces SET mtime = 'soon'",
        "does not trust": "DELETE FROM principal_keys",
        "not the key that signed this ward's ledger.$": "DELETE FROM meta WHERE key = 'key'",
    }.items():
        scratch.write_bytes(next(data for each, data in members if each.name == "store.db"))
        with closing(sqlite3.connect(scratch)) as sql:
            sql.executescript(script)
        forged = scratch.read_bytes()
        seal_anew(file, [(m, forged if m.name == "store.db" else data) for m, data in members])
        with refused(unmounted, cause, BadInput):
            attempt(file)


def test_whoever_holds_a_backup_cannot_change_it_without_the_principals_key(unmounted, file):
    members = [(m, b"evil" if m.name.endswith(".py") else data) for m, data in members_of(file)]
    seal_anew(file, members, Ed25519PrivateKey.generate())
    with refused(unmounted, "its own ward does not trust", BadInput):
        attempt(file)


def test_the_place_must_be_new_or_empty_and_fit_for_a_ward(unmounted, file):
    (unmounted.base / "lost").mkdir()
    (unmounted.base / "lost" / mountpoint.NOTE).touch()
    (unmounted.base / "full/of").mkdir(parents=True)
    for name, cause in {
        "home": "home directory",
        "familiar": "a ward already",
        "familiar/inner": "nested",
        "state/arriving": "overlaps",
        "full": "not empty",
        "b.tar": "not a folder",
        "lost": "If that ward is lost",
    }.items():
        with refused(unmounted, cause, BadInput):
            attempt(file, name)


def test_a_ward_that_does_not_mount_is_taken_back(unmounted, file, monkeypatch):
    def failing(record, **options):
        mountpoint.close_up(record)
        start(record, **options)

    monkeypatch.setattr(launch, "start", failing)
    monkeypatch.setattr(launch, "_command", lambda record: ["false"])
    (unmounted.base / "empty").mkdir(0o750)
    for name in ("empty", "new/place"):
        with refused(unmounted, "not mounted.*\nNothing was made", WardError):
            attempt(file, name)
    assert stat.S_IMODE((unmounted.base / "empty").stat().st_mode) == 0o750


def test_what_a_killed_run_left_is_no_ward_and_goes_with_the_next(unmounted, file):
    (unmounted.home / "arriving/vault").mkdir(parents=True)
    (unmounted.home / "arriving/ward.json").write_text("{}")
    assert [len(each) for each in home.survey()] == [1, 0]
    attempt(file)
    assert not (unmounted.home / "arriving").exists()
