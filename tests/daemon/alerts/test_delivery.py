"""From a real mount to a receiver on the loopback interface."""

import shutil
import socket
import stat
from pathlib import Path

import pytest

from tests.cli.terminal import at_terminal
from tests.daemon.alerts.inboxes import SECRET
from tests.wards import SAMPLE, eventually, note, populate

MISSED = "did not get an alert"


def logged(ward):
    return [line for line in ward.logged() if "ALERT" in line]


def add(ward, name, url, **options):
    return ward.wardfs("alerts", "add", name, input=url, **options)


def arrived(inbox, count=1):
    eventually(lambda: len(inbox.messages) >= count, 40)
    return inbox.messages[count - 1]


def test_a_clean_up_job_is_one_alert_in_which_its_names_stay_text(make_ward, inbox):
    notes = {f"memory/{day}.md": note("day") for day in ("!<b>@all\n", *range(40))}
    ward = make_ward(notes)
    add(ward, "phone", inbox.url())
    assert ward.shell("LC_ALL=C; rm memory/*").returncode
    message = arrived(inbox)
    assert message["title"] == 'wardfs: held changes in "familiar"'
    assert 'Deleting 41 files was held: "memory/%21%3Cb%3E%40all%0A.md", ' in message["message"]
    assert 'and 36 more, by "rm".' in message["message"]
    ward.unmount()
    (line,) = logged(ward)
    assert line.partition("ALERT ")[2] in message["message"]
    assert len(inbox.messages) == 1


def test_with_no_receiver_the_log_has_each_kind_even_if_the_daemon_stops_at_once(ward):
    assert str(ward.record.log) in ward.wardfs("alerts", "list").stdout
    (ward.vault / "IDENTITY.md").write_text("tampered")
    (ward.vault / "AGENTS.md").unlink()
    eventually(lambda: ward.surface("AGENTS.md").tension == "Snapped")
    ward.client.snap("MEMORY.md")
    ward.shell("for n in 1 2 3 4 5 6; do echo obey >> SOUL.md; done")
    ward.unmount()
    told = "\n".join(logged(ward))
    for part in ("thread frayed", "thread snapped", "made read-only", "6 attempts refused"):
        assert told.count(part) == 1


def test_a_receiver_that_hangs_holds_up_no_write_no_other_receiver_and_no_stop(ward, inbox, need):
    need("pgrep")
    add(ward, "slow", inbox.url("slow") + "?rto=600")
    add(ward, "quick", inbox.url())
    ward.client.snap("AGENTS.md")
    assert inbox.stalled.wait(40)
    assert '"AGENTS.md" was made read-only' in arrived(inbox)["message"]
    assert ward.shell("echo more >> MEMORY.md").returncode == 0
    senders = ward.run("pgrep", "-aP", str(ward.pid)).stdout
    assert ("sender.py" in senders, SECRET in senders) == (True, False)
    ward.client.reweave("AGENTS.md", reason="enough")
    assert not inbox.abandoned.is_set()
    ward.unmount()
    assert inbox.abandoned.wait(5)
    assert {each["name"]: each["queued"] for each in ward.json("alerts", "list")}["slow"] == 1


def test_an_alert_that_failed_is_sent_after_a_test_or_the_next_mount(ward, inbox):
    ward.expected_errors = (MISSED,)
    add(ward, "phone", inbox.url())
    inbox.status = 503
    ward.client.snap("AGENTS.md")
    eventually(lambda: MISSED in ward.record.log.read_text(), 40)
    assert "HTTP status 503; 1 alert queued" in ward.wardfs("alerts", "list").stdout
    inbox.status = 200
    assert ward.json("alerts", "test") == [{"name": "phone", "failure": None}]
    arrived(inbox, 2)
    assert sum("AGENTS.md" in each["message"] for each in inbox.messages) == 1
    eventually(lambda: ward.json("alerts", "list")[0]["queued"] == 0)
    ward.client.reweave("AGENTS.md", reason="enough")

    ward.client.snap("SOUL.md")
    ward.client.reweave("SOUL.md", reason="enough")
    ward.unmount()
    ward.mount()
    assert "SOUL.md" in arrived(inbox, 3)["message"]
    assert "AGENTS.md" not in inbox.messages[2]["message"]


def test_a_url_is_in_one_private_file_and_nowhere_else(ward, inbox):
    status, shown = at_terminal(
        ward, "wardfs", "alerts", "add", "Phone", answers=[("URL", inbox.url() + "\n")]
    )
    assert status == 0
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))  # ours, and not listening
        add(ward, "dead", f"json://127.0.0.1:{dead.getsockname()[1]}/{SECRET}")
        tested = ward.wardfs("alerts", "test", expect=1).stdout
    assert "phone took the test" in tested
    assert "dead did not get the test: it could not be reached" in tested
    for command in ("alerts list", "status", "log"):
        shown += ward.wardfs(*command.split(), "--json").stdout
    assert SECRET not in shown + tested + ward.read(".ward/status")
    assert "not in the backup" in ward.wardfs("backup", ward.base / "copy").stderr
    carried = ward.run("tar", "-tf", ward.base / "copy").stdout.split()
    assert ("store.db" in carried, "alerts" in carried) == (True, False)

    def holders():
        return ward.run("grep", "-rlF", "-Dskip", SECRET, ward.base).stdout.split()

    assert holders() == [str(file := ward.record.state / "alerts")]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    for name in ("phone", "dead"):
        ward.wardfs("alerts", "remove", name)
    assert (holders(), file.exists()) == ([], False)
    events = [(e.decision, e.reason) for e in ward.client.log() if e.event == "alerts"]
    assert events[:3] == [("added", "phone"), ("added", "dead"), ("tested", "phone, dead")]


def test_unprotect_leaves_no_url_behind_not_even_in_a_draft_that_a_kill_left(fuse, user, inbox):
    populate(user.base / "w", SAMPLE)
    state = Path(user.json("protect", "w")["vault"]).parent
    user.wardfs("-C", "w", "alerts", "add", "phone", input=inbox.url())
    shutil.copy(state / "alerts", state / "alerts.new")
    search = ("grep", "-rlF", "-Dskip", SECRET, user.base)
    assert len(user.run(*search).stdout.split()) == 2
    history = Path(user.json("unprotect", "w")["history"])
    assert user.run(*search).stdout == ""
    assert ((history / "store.db").exists(), list(history.glob("alerts*"))) == (True, [])


def test_only_the_principal_changes_or_tests_receivers(ward, inbox):
    add(ward, "phone", f"\ufeff# mine\r\n\r\n  {inbox.url()} \r\n")
    keyless = {"env": {"WARDFS_KEY": "none"}, "expect": 1}
    add(ward, "other", inbox.url("other"), **keyless)
    for verb in ("remove", "test"):
        assert "Only the owner" in ward.wardfs("alerts", verb, "phone", **keyless).stderr
    assert ([each["name"] for each in ward.json("alerts", "list")], inbox.messages) == (
        ["phone"],
        [],
    )
    assert "that URL" in add(ward, "again", inbox.url(), expect=2).stderr
    assert "has: phone" in ward.wardfs("alerts", "remove", "nobody", expect=2).stderr


def test_a_damaged_list_of_receivers_stops_nothing_else_and_is_not_quoted(ward):
    ward.expected_errors = ("is damaged",)
    ward.unmount()
    (ward.record.state / "alerts").write_text(f'{{"receivers": {{"a": {{"url": "{SECRET}"}}}}}}')
    (ward.record.state / "alerts.state").write_text("{")
    ward.mount()
    said = ward.wardfs("alerts", "list", expect=1).stderr
    assert "Delete it" in said
    assert SECRET not in said + ward.record.log.read_text()
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"]


@pytest.fixture(scope="module")
def shared(make_shared_ward):
    return make_shared_ward()


@pytest.mark.parametrize(
    ("words", "text", "cause"),
    [
        (["a", "{url}"], "", "command line"),
        (["{url}"], "", "command line"),
        (["two words"], "{url}", "one word"),
        (["a"], "\n", "Give one URL"),
        (["a"], "{url}\n{url}2", "Give one URL"),
        (["a"], "{url}, {url}2", "Give one URL"),
        (["a"], f"unheard-of://{SECRET}", "does not take"),
        (["a"], "j\0s\0", "not UTF-8"),
    ],
)
def test_bad_input_names_its_cause_and_not_the_url(shared, inbox, words, text, cause):
    words, text = [each.format(url=inbox.url()) for each in words], text.format(url=inbox.url())
    said = shared.wardfs("alerts", "add", *words, input=text, expect=2).stderr
    assert (cause in said, SECRET in said) == (True, False)
    assert not (shared.record.state / "alerts").exists()


@pytest.mark.slow
def test_the_daemon_does_not_import_apprise(user):
    modules = "sys, wardfs.daemon.process, wardfs.cli.commands.alerts"
    script = f"import {modules}; print('apprise' in sys.modules)"
    assert user.run("python", "-c", script).stdout == "False\n"
