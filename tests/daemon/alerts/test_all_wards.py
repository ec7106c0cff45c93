"""Receivers that are set once: for the wards that there are, and for those to come."""

import json
import stat

from tests.daemon.alerts.inboxes import SECRET
from tests.daemon.alerts.test_delivery import arrived
from tests.wards import SAMPLE, populate


def protect(user, name):
    populate(user.base / name, SAMPLE)
    return user.wardfs("protect", name)


def listed(user):
    found = user.json("alerts", "list", "--all")
    assert SECRET not in str(found)
    return [
        ((each["directory"] or "/later").rpartition("/")[2], each["digest_at"]) for each in found
    ]


def test_a_receiver_for_all_reaches_wards_that_are_up_down_or_made_later(fuse, user, inbox):
    user.wardfs("alerts", "add", "phone", "--all", input=inbox.url())  # before there is any
    protect(user, "down")
    user.wardfs("unmount", "down")
    protect(user, "up")
    assert "for 2 wards and any" in user.wardfs("alerts", "digest", "--all", "--at", "6pm").stdout
    user.wardfs("alerts", "add", "phone", "--all", input=inbox.url())  # again, which does no harm
    user.wardfs("-C", "up", "backup", "copy.tar")
    user.wardfs("recover", "copy.tar", "copy")
    assert listed(user) == [(name, "18:00") for name in ("copy", "down", "up", "later")]
    user.wardfs("-C", "copy", "snap", "SOUL.md")
    assert arrived(inbox)["title"] == 'wardfs: damage in "copy"'
    assert stat.S_IMODE((user.home / "alerts").stat().st_mode) == 0o600
    user.wardfs("alerts", "remove", "phone", "--all")
    assert user.run("grep", "-rlF", "-Dskip", SECRET, user.base).stdout == ""
    assert "No ward has" in user.wardfs("alerts", "remove", "phone", "--all", expect=2).stderr
    user.wardfs("-C", "down", "verify")


def test_without_the_owners_key_nothing_is_redirected_or_silenced(fuse, need, user, inbox):
    need("ssh-keygen")
    protect(user, "first")
    user.wardfs("alerts", "add", "phone", "--all", input=inbox.url())
    before = (file := user.home / "alerts").read_text()
    user.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "other")
    other = {"env": {"WARDFS_KEY": str(user.base / "other")}, "expect": 1}
    user.wardfs("alerts", "add", "mine", "--all", input=inbox.url("mine"), **other)
    assert "Only the owner" in user.wardfs("alerts", "remove", "phone", "--all", **other).stderr
    assert file.read_text() == before

    said = json.loads(before)
    said["receivers"]["phone"]["receiver"]["url"] = inbox.url("elsewhere")
    file.write_text(json.dumps(said))
    user.wardfs("alerts", "digest", "--all")  # which must not sign what it finds there
    assert "sends no alerts to phone" in protect(user, "second").stderr
    assert listed(user) == [("first", "08:00"), ("later", None)]
    assert "elsewhere" not in "".join(f.read_text() for f in user.home.glob("wards/*/alerts"))
