"""What a released fleet stored still opens: the hub's folder, a host's files and a ticket.

`formats/1.tar.xz` has the data folders of a stopped hub, whose secrets were made for it alone, and
of its host. The host `web` has one ward, whose ledger had 5 events and was cut to 3. A decision
waits for it, and an alert is owed to a receiver. The host `gone` was removed.
"""

import asyncio
import tarfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.fleet.fleets import Hub, membership_of
from tests.wards import User
from wardfs.client import WardError
from wardfs.fleet import files, joining, progress, protocol, subjects, wire
from wardfs.fleet.membership import Membership, Ticket
from wardfs.fleet.owner.log import Reader
from wardfs.fleet.owner.seen import Seen
from wardfs.messages import keys

pytestmark = pytest.mark.slow


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(Path(__file__).parent / "formats/1.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    return tmp_path


def test_a_hub_has_its_events_members_findings_and_decisions(stored):
    async def report(login):
        async with wire.connected(membership_of(hub, "owner").servers, login) as connection:
            return await connection.ask(subjects.HUB, protocol.Report(wards={}, sends_texts=True))

    (stored / "hub/state/fleet/owner.json").unlink()  # it names a port that is not this test's
    with ExitStack() as stack:
        hub = Hub(stored / "hub", stack).connect()
        (ward,) = hub.survey()
        assert (ward.host, ward.summary.causes[0].words, ward.queued) == ("web", "ledger cut", [7])
        events = [(x.seq, x.event, x.is_lost) for x in Reader(hub.fleet, None).news()][::-1]
        assert events == [*((n, "append", n > 3) for n in range(1, 6)), (3, "witness", False)]
        assert asyncio.run(report(membership_of(User(stored / "web")).login))["after"] == {}
        with pytest.raises(wire.NotAdmitted):
            asyncio.run(report(membership_of(User(stored / "gone")).login))
        assert not hub.alerts("ledger cut")  # it was raised before


def test_a_host_and_an_owners_device_read_their_files(stored):
    ticket = Ticket.parse((stored / "ticket").read_text())
    assert (ticket.name, ticket.role, ticket.servers.tls_name) == ("next", "host", "wardfs-hub")
    with User(stored / "web").acting():
        assert list(progress.read().stored.values()) == [3]
        assert files.read(joining.Attempt, files.folder() / "joining.json", "").ticket
    with User(stored / "hub").acting():
        (ward,) = (files.folder() / "seen").iterdir()
        assert Seen(ward.name).recall(keys.Keys()) == []


@pytest.mark.parametrize("text", ["", "{", "[]", '{"format": 2}', '{"format": 1}'])
def test_a_damaged_or_newer_file_names_itself_and_the_way_on(tmp_path, text):
    (file := tmp_path / "host.json").write_text(text)
    with pytest.raises(WardError, match=r"host.json is damaged, or is from a newer wardfs. Join"):
        files.read(Membership, file, "Join again.")
