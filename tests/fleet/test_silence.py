"""Hosts and daemons that fall silent, under a hub that has little patience."""

import itertools
import signal
from unittest import mock

from tests.daemon.alerts.inboxes import Inbox
from tests.shared import lengthy
from tests.wards import PATIENCE, eventually

OPTIONS = ("--silent-after", "2s")


def test_a_silent_host_and_a_dead_daemon_each_raise_one_alert(hub, web):
    def received(part):
        return eventually(lambda: any(part in x["message"] for x in inbox.messages), PATIENCE)

    def causes():
        return [each.kind for each in hub.standing("web").summary.causes]

    with Inbox() as inbox:
        hub.wardfs("alerts", "add", "phone", "--all", input=inbox.url())
        web.link.process.send_signal(signal.SIGSTOP)
        hub.until(lambda: causes() == ["offline"])
        received("web has been silent since")
        assert "host offline" in hub.fleet_command("status", expect=1).stdout
        (hub.home / "alerts").unlink()
    web.kill()
    web.link.process.send_signal(signal.SIGCONT)
    hub.until(lambda: causes() == ["down"] and hub.alerts("its daemon does not answer"))
    web.mount()
    hub.until(lambda: hub.alerts("is running again"))

    (dead,) = hub.alerts("does not answer")
    assert (dead["host"], dead["ward"]) == ("web", str(web.dir))
    # On a busy machine the host may have been silent more than once.
    are_returns = ["is back" in each["message"] for each in hub.alerts("ALERT web ")]
    assert all(one != other for one, other in itertools.pairwise([True, *are_returns]))


@lengthy
def test_the_link_lets_a_ward_sleep(hub, web):
    def sleeps_through_five_reports():
        reports = set()
        while web.record.asleep_at() and len(reports) < 5:
            reports.add(hub.standing("web").last_seen)
        return len(reports) == 5

    web.unmount()
    with mock.patch.dict(web.env, WARDFS_SLEEP_AFTER="0.3"):
        web.mount()
    web.shell("echo more >> MEMORY.md")
    hub.until(sleeps_through_five_reports)
    hub.until(lambda: hub.health("web") == "healthy")
    hub.until_it_has_all(web)
    web.unmount()
    web.mount()
