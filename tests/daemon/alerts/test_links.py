"""An alert leads to its place in the cockpit, at the address that the owner signed in."""

from tests.daemon.alerts.test_grouping import fray, make_watch, watch  # noqa: F401
from tests.gate.benches import owner
from tests.operations.verify.test_signed_requests import STRANGER
from tests.passkeys import ORIGIN, SoftPasskey
from wardfs import signing
from wardfs.errors import StoreBroken
from wardfs.messages.keys import AddKey, RemoveKey
from wardfs.operations import keys


def links(alerts):
    return [each.partition(" https://")[2] for each in alerts]


def test_each_alert_links_to_its_page_while_a_passkey_is_trusted(watch):  # noqa: F811
    bench = watch.bench
    top = f"cockpit.example/w/{bench.store.id}/"
    for each in (SoftPasskey("https://old.example"), SoftPasskey(ORIGIN)):
        keys.add(bench.call(owner()), each.adding)
        bench.wait(1)
    assert links(watch.after(60)) == [""]  # that keys have changed
    bench.append("AGENTS.md", "more\n")
    assert links(watch.after(60)) == [f"{top}proposal?id=1"]
    for name in ("skills/search/SKILL.md", "skills/other/SKILL.md"):
        bench.save(name, "more\n")
    assert links(watch.after(60)) == [f"{top}proposals"]
    fray(bench, "SOUL.md")
    assert links(watch.after(60)) == [top]
    bench.mend("SOUL.md")
    keys.add(bench.call(owner()), AddKey(public_key=signing.public_line(STRANGER)))
    keys.remove(bench.call(owner()), RemoveKey(fingerprint=each.fingerprint))
    assert links(watch.after(24 * 3600)) == ["", f"{top}proposals".replace("cockpit", "old")]


def test_an_alert_goes_out_with_no_link_if_the_keys_cannot_be_read(watch, monkeypatch):  # noqa: F811
    def broken():
        raise StoreBroken("it is damaged")

    monkeypatch.setattr(watch.bench.store.principals, "ever", broken)
    fray(watch.bench, "SOUL.md")
    assert links(watch.after(60)) == [""]
    monkeypatch.undo()
    watch.bench.mend("SOUL.md")
