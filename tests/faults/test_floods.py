"""Under a flood, memory, descriptors and the store stay bounded, and the principal is answered."""

import errno
import json
import os
import select
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress

import pytest
import trio.testing

from tests.faults import flooders
from tests.faults.gauges import Watch, held_open, memory
from tests.faults.scale import MIB, sized
from tests.fs.spots import POLICY, fails_with
from tests.gate.benches import call
from tests.store import stores
from tests.wards import eventually, note
from wardfs.daemon.socket.connections import MOST_UNSIGNED, Connection, Connections
from wardfs.errors import Held, OverLimit, Refused
from wardfs.gate.change import Write, Writer
from wardfs.gate.gate import Gate
from wardfs.gate.proposals import holds
from wardfs.messages.requests import Reject
from wardfs.operations.review import approving
from wardfs.policy import Limits
from wardfs.store.store import Store

NOBODY = 65534
STAGED = sized(16 * MIB, Limits().staged_bytes)
PROPOSALS = sized(50, Limits().proposals)
DESCRIPTORS = sized(1000, 16_000)
LARGE = sized(MIB, 16 * MIB)
SMALL_LIMITS = f"""[wardfs]
max_surface_bytes = {2 * MIB}
max_staged_bytes = {STAGED}
max_proposals = {PROPOSALS}
"""
FILES = {
    **dict.fromkeys(["protected/soul.md", "protected/owner.md", "protected/other.md"], "soul\n"),
    **dict.fromkeys(["kept/notes.md", "logged/text.md", "free/a"], note("a")),
    "reviewed/rules.md": "rules\n",
    "reviewed/large.md": bytes(LARGE),
    "ward.toml": POLICY + sized(SMALL_LIMITS, ""),
}


@pytest.fixture
def ward(root, make_ward):
    return make_ward(FILES)


class Flood:
    """On leaving, `answers` has what the flooders were told, and `grown` the MiB of memory."""

    def __init__(self, ward, report):
        self._ward, self._report = ward, report
        self.watch, self.answers = Watch(ward, "protected/owner.md"), Counter()

    @contextmanager
    def of(self, name, times, where=None, users=("",)):
        ward, watch = self._ward, self.watch
        watch.look()
        before, at_rest = memory(ward), len(held_open(ward))
        with ExitStack() as running:
            floods = [
                running.enter_context(
                    subprocess.Popen(
                        [sys.executable, "-I", flooders.__file__, name, str(times), str(user)],
                        cwd=where or ward.dir,
                        stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE,
                        start_new_session=True,
                    )
                )
                for user in users
            ]
            for flood in floods:
                running.callback(flood.stdin.close)
            for flood in floods:
                while not select.select([flood.stdout], [], [], 1)[0]:
                    watch.look()
            watch.look()
            yield
            for flood in floods:
                self.answers.update(json.loads(flood.communicate()[0]))
        self.grown, self.figures = memory(ward) - before, watch.figures()
        self._report(**self.answers, **self.figures)
        assert self.figures["log_MiB"] == 0
        while (left := len(held_open(ward))) > at_rest:  # queries that wait are still carried out
            eventually(lambda left=left: len(held_open(ward)) < left, seconds=30)


@pytest.fixture
def flood(ward, report):
    return Flood(ward, report)


def limit_descriptors(ward):
    ward.unmount()
    assert ward.shell(f"ulimit -n {DESCRIPTORS}; wardfs mount").returncode == 0
    ward.pid = ward.client.status().pid
    ward.rewind_watchdog()


def refusals(ward):
    return [event for event in ward.client.log() if event.decision == "refused"]


def test_identical_refusals_are_one_event(ward, flood):
    with flood.of("identical_refusals", sized(1000, 20_000)):
        pass
    assert [event.count for event in refusals(ward)] == [flood.answers["EACCES"]]
    assert flood.grown < 16


def test_different_refusals_are_all_counted_and_hide_no_attempt_on_a_surface(ward, flood):
    with flood.of("different_refusals", sized(1500, 20_000)):
        assert ward.shell("echo x > protected/other.md").returncode
    events = refusals(ward)
    assert sum(event.count for event in events) == flood.answers["EACCES"] + 1
    assert len(events) < 1050
    assert "protected/other.md" in [event.path for event in events]
    assert flood.grown < 16
    assert flood.figures["store_MiB"] < 4


@pytest.mark.parametrize(
    ("name", "times", "most"),
    [
        ("different_proposals", sized(100, 5000), 8 * MIB),
        ("large_proposals", sized(25, 600), STAGED),
        *sized([], [("superseding_proposals", 10_000, 32 * MIB)]),
    ],
)
def test_proposals_stop_at_a_limit_and_leave_room_for_memory(ward, flood, name, times, most):
    with flood.of(name, times):
        assert "Permission denied" in ward.shell("/bin/echo all new > kept/notes.md").stderr
    assert flood.answers.keys() == {"EACCES", "EFBIG"}
    assert ward.proposed("kept/notes.md") == ["all new\n"]
    assert flood.figures["store_MiB"] < most / MIB
    assert flood.grown < 32


def test_proposals_that_supersede_each_other_wait_for_time_or_for_the_owner(tmp_path, monkeypatch):
    def proposals_taken():
        for taken in range(1000):
            texts.append(texts[-1] + b"more\n")
            with pytest.raises(Refused) as refusal:
                stores.commit(gate, Write("AGENTS.md", texts[-1]), writer=Writer())
            if not isinstance(refusal.value, Held):
                assert isinstance(refusal.value, OverLimit)
                assert "so much held already today" in str(refusal.value)
                return taken
        return None

    texts, hours = [b"rules\n"], 0
    monkeypatch.setattr(holds, "_A_DAY", 0)
    stores.make(tmp_path)
    with closing(Store(tmp_path, clock=lambda: hours * 3600 * 10**9)) as store:
        gate = Gate(store)
        monkeypatch.setattr(gate.policy, "limits", Limits(proposals=2))
        assert proposals_taken() == 18
        hours += 6
        assert proposals_taken() == 5
        (waiting,) = store.proposals.pending()
        approving.reject(call(store, gate, stores.OWNER), Reject(id=waiting.id))
        assert proposals_taken() == 18


@pytest.mark.parametrize(
    ("name", "times", "told"),
    [
        ("open_files", sized(1100, 20_000), "files and folders are open"),
        ("open_versions", sized(40, 1000), "of memory"),
        ("open_listings", sized(100, 2000), "of memory"),
    ],
)
def test_open_handles_stop_at_a_limit_until_they_are_closed(ward, flood, name, times, told):
    if name == "open_files":
        limit_descriptors(ward)
    if name == "open_listings":
        (ward.vault / "free/many").mkdir()
        for n in range(2000):
            (ward.vault / f"free/many/{n:0250}").touch()
    with flood.of(name, times):
        with fails_with(errno.ENFILE):
            os.open(ward.dir / "protected/soul.md", os.O_RDONLY)
        assert told in ward.read(".ward/last")
    assert flood.answers.keys() == {"ok", "ENFILE"}
    assert flood.grown < STAGED / MIB * 1.1 + 32
    eventually(lambda: ward.shell("echo more >> kept/notes.md").returncode == 0)


OPEN_AND_CLOSE = """
import os, sys
for _ in range(64):
    if not os.fork():
        for _ in range(100):
            os.close(os.open(sys.argv[1], int(sys.argv[2])))
        os._exit(0)
sys.exit(any([os.wait()[1] for _ in range(64)]))
"""


def test_what_a_crowd_has_closed_does_not_count_as_open(ward):
    limit_descriptors(ward)
    for path, flags in (
        ("protected/soul.md", os.O_RDONLY),
        ("kept/notes.md", os.O_WRONLY | os.O_APPEND),
        ("free", os.O_DIRECTORY),
    ):
        done = ward.run(sys.executable, "-c", OPEN_AND_CLOSE, ward.dir / path, str(flags))
        assert (done.returncode, done.stderr[-200:]) == (0, ""), path


def test_deleted_files_that_are_kept_open_cannot_take_every_descriptor(ward, flood):
    limit_descriptors(ward)
    with flood.of("deleted_files", DESCRIPTORS + 100):
        assert ward.shell("cat free/a && echo more >> kept/notes.md").returncode == 0
    assert flood.answers.keys() == {"ok"}
    assert flood.watch.descriptors < DESCRIPTORS / 2


def test_held_appends_count_as_staged_bytes(ward, flood):
    with flood.of("held_appends", sized(100, 500)):
        pass
    assert len(ward.proposals()) == 1
    assert flood.grown < (STAGED * 1.1 + 8 * LARGE) / MIB + 16


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("idle_connections", sized(500, 5000)),
        ("huge_connections", sized(100, 1000)),
        ("unread_answers", sized(200, 5000)),
        ("unsigned_commands", sized(300, 5000)),
        *sized([], [("slow_connections", 5000), ("long_queries", 5000)]),
    ],
)
@pytest.mark.parametrize("users", sized([[""]], [[""], [NOBODY] * 8]), ids=len)
def test_a_flood_of_the_control_socket_holds_up_nobody_else(ward, flood, name, times, users):
    open_to_all(ward)
    with flood.of(name, times // len(users), ward.record.state, users):
        assert ward.shell("echo more >> kept/notes.md").returncode == 0
    assert "all taken" not in flood.answers
    assert flood.watch.descriptors < 3 * MOST_UNSIGNED
    copies = {"unread_answers": 20, "long_queries": 4}.get(name, 0)  # of the large file, at once
    assert flood.grown < 32 + copies * LARGE / MIB
    assert flood.figures["store_MiB"] < 4


def test_another_user_gains_nothing_by_flooding_from_many_sessions(ward, flood):
    open_to_all(ward)
    with flood.of("unread_answers", 60, ward.record.state, [NOBODY] * 3):
        assert ward.client.status().mounted
    assert flood.watch.descriptors < 3 * MOST_UNSIGNED


async def test_an_answer_that_nobody_takes_delays_only_that_users_next(autojump_clock):
    connections, mine, theirs = Connections(), Connection(1, 0, 0), Connection(2, NOBODY, NOBODY)

    async def hang_up():
        with suppress(trio.BrokenResourceError):
            async with connections.turn(theirs):
                sum(range(100_000))
                raise trio.BrokenResourceError

    async with connections.turn(theirs), trio.open_nursery() as flood:
        flood.start_soon(hang_up)
        await trio.testing.wait_all_tasks_blocked()
        flood.start_soon(hang_up)
        async with connections.turn(mine):
            assert trio.current_time() == 0
    assert trio.current_time() > 0


def open_to_all(ward):
    """As the socket of a system ward is."""
    ward.record.state.chmod(0o711)
    (ward.record.state / "control.sock").chmod(0o666)
