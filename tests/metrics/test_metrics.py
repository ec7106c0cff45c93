"""What `wardfs metrics` says of real wards."""

import json
import os
import re
import shutil
import signal
import socket
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.metrics.scrapes import RULES, fetched, figures, served
from tests.shared import REPO
from tests.wards import BIN, PATIENCE, SAMPLE, daemon_pid, eventually, populate
from wardfs import home
from wardfs.errors import BadInput
from wardfs.fleet import files, membership, progress
from wardfs.metrics import address, asking, exporter

DOWN = {"wardfs_mounted": 0, "wardfs_healthy": 0, "wardfs_asleep": 0, "wardfs_trouble:down": 1}
ONE_OF_EACH = "echo more >> MEMORY.md; echo more >> AGENTS.md; echo more >> SOUL.md"


def scrape(ward):
    with ward.acting():
        return figures(exporter.text().decode(), ward.dir)


def verdicts(found):
    return [found[f"wardfs_verdicts_total:{each}"] for each in ("permitted", "held", "refused")]


def test_the_figures_are_the_wards_own_and_name_no_file(ward):
    before = scrape(ward)
    assert (verdicts(before), before["wardfs_proposals_pending"]) == ([0, 0, 0], 0)
    assert "wardfs_oldest_proposal_timestamp_seconds" not in before
    began = time.time()
    ward.shell(f"{ONE_OF_EACH}; echo x >> SOUL.md; echo x >> SOUL.md; echo free > src/new.py")
    between = time.time()
    ward.shell("echo new > skills/new.md; echo again >> MEMORY.md")
    taken = time.time() - began

    text = ward.run(BIN / "wardfs", "metrics", env={"PYTHONWARNINGS": "error"}).stdout
    found, status = figures(text, ward.dir), ward.client.status()
    assert figures(text) == {"wardfs_wards": 1, "wardfs_wards_unreadable": 0}
    assert verdicts(found) == [2, 2, 3]
    assert began < found["wardfs_oldest_proposal_timestamp_seconds"] < between
    assert 0 < found["wardfs_commit_duration_seconds_sum"] < taken
    expected = {
        "wardfs_mounted": 1,
        "wardfs_healthy": 1,
        "wardfs_proposals_pending": 2,
        "wardfs_guarded_files": len(status.surfaces),
        "wardfs_store_bytes": status.store_bytes,
        "wardfs_ledger_events": ward.client.log(limit=1)[0].seq,
        "wardfs_commit_duration_seconds_count": 2,
        "wardfs_commit_duration_seconds_bucket:+Inf": 2,
        "wardfs_commit_failures_total": 0,
    }
    assert {name: found[name] for name in expected} == expected
    assert not [name for name in SAMPLE if Path(name).name in text]
    pending = {"name": "wardfs_proposals_pending", "labels": {"ward": str(ward.dir)}, "value": 2}
    assert pending in ward.json("metrics")

    (ward.vault / "IDENTITY.md").write_text("tampered")
    eventually(lambda: scrape(ward)["wardfs_trouble:frayed"])
    names = ("wardfs_mounted", "wardfs_healthy", "wardfs_trouble:snapped")
    assert [scrape(ward)[name] for name in names] == [1, 0, 0]
    ward.client.repair("IDENTITY.md")
    assert scrape(ward)["wardfs_healthy"] == 1


def test_counts_go_on_after_a_stop_and_start_from_zero_after_a_crash_or_a_reboot(ward):
    """What they must never do is to fall to an earlier value, which Prometheus would add again."""
    ward.shell(ONE_OF_EACH)
    before = scrape(ward)
    ward.wardfs("restart")
    ward.unmount()
    assert scrape(ward) == DOWN
    boot = json.loads((file := ward.record.state / "metrics.json").read_text())["boot"]
    ward.mount()
    kept = [name for name in before if "_total" in name or "duration" in name]
    assert [scrape(ward)[name] for name in kept] == [before[name] for name in kept]

    ward.shell("echo more >> MEMORY.md")
    assert verdicts(scrape(ward)) == [2, 1, 1]
    ward.kill()
    assert scrape(ward) == DOWN
    ward.mount()
    assert verdicts(scrape(ward)) == [0, 0, 0]

    stored = (Path(__file__).parent / "formats/1.json").read_text()  # of another boot
    of_this_boot = json.dumps(json.loads(stored) | {"boot": boot})
    for left, expected in [(of_this_boot, [1] * 3), (stored, [0] * 3), (stored[:40], [0] * 3)]:
        ward.unmount()
        file.write_text(left)
        ward.mount()
        assert verdicts(scrape(ward)) == expected


def test_the_lag_is_what_the_hub_lacks_and_a_damaged_link_spoils_no_other_figure(ward):
    def scraped():
        text = exporter.text().decode()
        found = figures(text) | figures(text, ward.dir)
        return [found.get(f"wardfs_{x}") for x in ("link_connected", "link_lag_events", "healthy")]

    head = ward.client.log(limit=1)[0].seq
    login = {"name": "north", "jwt": "", "seed": "SU" + "A" * 56}
    joined = membership.Membership(servers={"urls": ["nats://127.0.0.1:1"]}, login=login)
    with ward.acting():
        assert scraped() == [None, None, 1]
        files.write(membership.file("host"), joined)
        assert scraped() == [0, head, 1]
        said = {"good_until": time.time() + 600, "stored": {ward.record.id: head - 2}}
        files.write(progress.file(), progress.Progress(host="north", **said))
        assert scraped() == [1, 2, 1]
        progress.file().write_text("{")
        assert scraped() == [0, None, 1]


def test_a_scrape_neither_keeps_a_ward_awake_nor_wakes_it(ward):
    ward.unmount()
    ward.env["WARDFS_SLEEP_AFTER"] = "0.3"
    ward.mount()
    for times in (1, 2):
        ward.shell("echo more >> MEMORY.md; echo more >> SOUL.md")
        # Not too often: a scrape that comes just as the daemon ends does start the next one.
        eventually(lambda: scrape(ward)["wardfs_asleep"], PATIENCE, every=0.2)
        found = scrape(ward)
        assert ward.record.asleep_at() == found["wardfs_ledger_events"]
        assert (found["wardfs_healthy"], verdicts(found)) == (1, [times, 0, times])

    # The group of a system ward cannot read this file either. Then one question wakes the ward.
    (ward.record.state / "metrics.json").unlink()
    asker = asking.Asker()
    with ward.acting():
        asker.ask_all()
        eventually(lambda: ward.record.asleep_at() and asker.ask_all().wards[0].is_asleep)
        (ward.record.state / "metrics.json").unlink()
        assert asker.ask_all().wards[0].reading.events == ward.record.asleep_at()
    ward.unmount()


@contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def test_the_server_follows_the_wards_and_outlasts_a_hung_one_and_a_broken_one(ward):
    odd = ward.base / 'up/a "b"\\\n\udcff 記'
    label = f'{ward.base}/up/a "b"\\\\n\\xff 記'
    populate(odd, SAMPLE)
    with served(ward) as url:
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/metrics", url)
        assert figures(fetched(url))["wardfs_wards"] == 1
        ward.wardfs("protect", odd)
        with ward.acting():
            other = home.find(odd)
        copy, rival, broken = map(ward.record.state.with_name, ("copy", "rival", "broken"))
        populate(broken, {"ward.json": "{"})
        populate(copy, {"ward.json": (said := ward.record.file.read_text())})
        populate(rival, {"ward.json": said.replace(ward.record.id, "rival")})
        with stopped(daemon_pid(other)):
            text = fetched(url)
        assert figures(text) == {"wardfs_wards": 2, "wardfs_wards_unreadable": 1}
        assert (figures(text, label), figures(text, ward.dir)["wardfs_healthy"]) == (DOWN, 1)
        assert figures(fetched(url), label)["wardfs_healthy"] == 1
        away = odd.parent.rename(ward.base / "away")
        found = figures(fetched(url), label)
        away.rename(odd.parent)
        assert (found["wardfs_mounted"], found["wardfs_trouble:moved"]) == (0, 1)
        for each in (copy, rival, broken):
            shutil.rmtree(each)
    (told,) = map(json.loads, (ward.base / "metrics.log").read_text().splitlines())
    assert (told["program"], told["ward"]) == ("metrics", label)
    assert "does not answer" in told["message"]


def listener_of(user, name):
    """A ward's record, with a socket in the place of its daemon's."""
    (state := user.home / "wards" / name).mkdir(parents=True)
    record = home.Record(state, name, user.base / name, home.Phase.PROTECTED)
    record.enter(record.phase)
    listener = socket.socket(socket.AF_UNIX)
    with record.socket_address() as place:
        listener.bind(place)
    listener.listen()
    listener.settimeout(30)
    return listener


def test_all_wards_are_asked_before_any_has_answered_and_an_older_daemon_is_understood(
    user, monkeypatch
):
    monkeypatch.setattr(asking, "_PATIENCE", 30)
    beat = {"events": 9, "surfaces": 4, "pending": 3, "frayed": 1, "snapped": 0}
    answers = {
        "metrics": {"error": ["BadInput", "The daemon cannot read that request."]},
        "pulse": {"result": {"mark": "1", "channel": "Mutation", **beat}},
    }
    all_asked = threading.Barrier(40, timeout=10)

    def play(listener):
        with listener:
            for _ in answers:
                with listener.accept()[0] as link, link.makefile("rw", 1) as lines:
                    all_asked.wait()
                    print("{}", file=lines, flush=True)
                    asked = json.loads(json.loads(lines.readline())["request"])
                    print(json.dumps(answers[asked["op"]]), file=lines, flush=True)

    for number in range(all_asked.parties):
        threading.Thread(target=play, args=[listener_of(user, f"w{number}")]).start()
    with user.acting():
        text = exporter.text().decode()
    assert text.count("wardfs_proposals_pending{") == all_asked.parties
    found = figures(text, user.base / "w7")
    assert (found["wardfs_proposals_pending"], found["wardfs_trouble:frayed"]) == (3, 1)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("9464", "127.0.0.1:9464"),
        (":9464", "0.0.0.0:9464"),
        ("localhost:1", "localhost:1"),
        ("[::1]:0", "[::1]:0"),
        *((bad, None) for bad in ("", "host", "65536", "-1", "::1", "a:b", "a:1/x", "a@b:1", "٣")),
        ("http://a:1", None),
    ],
)
def test_an_address(given, meant):
    if meant:
        assert str(address.parsed(given)) == meant
    else:
        with pytest.raises(BadInput, match="no address to listen on"):
            address.parsed(given)


def test_a_port_that_is_taken_and_a_missing_extra_are_named(user):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = user.wardfs("metrics", "--listen", str(taken.getsockname()[1]), expect=2)
    assert "already in use" in done.stderr
    script = "import sys; sys.modules['prometheus_client'] = None; import wardfs.__main__ as m"
    done = user.run(BIN / "python", "-c", f"{script}; m.main()", "metrics")
    assert (done.returncode, "pip install '.[metrics]'" in done.stderr) == (2, True)


def test_the_page_has_each_metric_and_rule_and_the_rules_use_no_other_metric(user, monkeypatch):
    monkeypatch.setattr(asking.Asker, "ask_all", lambda _: asking.Host([], 0, is_connected=True))
    names = set(re.findall(r"^# TYPE (\w+)", exporter.text().decode(), re.MULTILINE))
    page, rules = (REPO / "docs/reference/metrics.md").read_text(), RULES.read_text()
    assert set(re.findall(r"^\| `(wardfs_\w+)", page, re.MULTILINE)) == names
    used = re.findall(r"\b(wardfs_\w+?)(?:_bucket|_count)?\b", rules)
    assert set(used) <= names
    alerts = re.findall(r"^\| `(Wardfs\w+)", page, re.MULTILINE)
    assert alerts == re.findall(r"alert: (\w+)", rules)
