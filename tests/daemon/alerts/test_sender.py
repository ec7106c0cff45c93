"""The real apprise, against services on the loopback interface that have limits and passwords."""

import pytest
import trio
from apprise.plugins.pushover import NotifyPushover

from tests.daemon.alerts.inboxes import Mailbox
from wardfs.daemon.alerts import sender
from wardfs.daemon.alerts.delivery import Deliveries
from wardfs.home import Phase, Record
from wardfs.store.files import alert_files

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:'imghdr' is deprecated")]

LONG = " ".join(f"word{n}" for n in range(200))


def test_an_alert_past_pushovers_limit_arrives_whole_in_parts(inbox, monkeypatch):
    monkeypatch.setattr(NotifyPushover, "notify_url", f"http://127.0.0.1:{inbox.server_port}/")
    inbox.refuses = lambda text: len(text) > 1024
    assert not sender.send(f"pover://{'u' * 30}@{'t' * 30}", "title", LONG)
    assert " ".join(each["message"] for each in inbox.messages) == LONG
    assert len(inbox.messages) == 2


@pytest.mark.parametrize(
    ("url", "hangs_up", "cause"),
    [
        ({"password": "wrong-pa55"}, False, "user name or password"),
        ({"password": "wrong-pa55"}, True, "user name and password"),
        ({"to": "nobody"}, False, "refused the recipient's address"),
        ({"mode": "starttls"}, False, "does not offer"),
        ({"mode": "ssl"}, False, "encrypted connection"),
    ],
)
def test_a_mail_server_that_refuses_is_not_called_unreachable(url, hangs_up, cause):
    with Mailbox() as mailbox:
        mailbox.hangs_up = hangs_up
        failure = sender.send(mailbox.url(**url), "title", "text")
        assert cause in failure.cause
        assert "pa55" not in failure.cause
        assert not sender.send(mailbox.url(), "title", "text")
        assert len(mailbox.messages) == 1


async def test_a_message_that_is_refused_is_sent_in_parts_and_holds_up_no_other(inbox, tmp_path):
    receiver = alert_files.Receiver(service="JSON", url=inbox.url(), added=0)
    alert_files.save_receivers(tmp_path, {"a": receiver})
    memory = alert_files.Memory()
    courier = Deliveries(Record(tmp_path, "id", tmp_path / "w", Phase.PROTECTED), memory, int)
    courier.reload()
    inbox.refuses = lambda text: len(text) > 700 or "spam" in text  # which apprise cannot know
    for text in ("spam", LONG[:750], "the last"):
        courier.post(alert_files.Notice(time=0, topic="damage", text=text))
    box = memory.outboxes["a"]
    with trio.fail_after(60):
        async with trio.open_nursery() as tasks:
            courier.dispatch(tasks)
            while len(box.notices) > 1:
                await trio.sleep(0.05)
            tasks.cancel_scope.cancel()
    told = " ".join(each["message"] for each in inbox.messages)
    assert (LONG[:750] in told, "the last" in told) == (True, True)
    assert [each.text for each in box.notices] == ["spam"]
