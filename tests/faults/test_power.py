"""A power cut: the filesystem is shut down under load, and drops all that was not synced."""

import random
import time
from collections import Counter

import pytest

from tests.faults.daemons import kill
from tests.faults.disks import ward_on_a_disk
from tests.faults.load import Load, files_for
from tests.faults.scale import SEED, sized


@pytest.mark.parametrize("kind", sized(["ext4"], ["ext4", "xfs"]))
def test_a_power_cut_loses_no_acknowledged_write(root, fuse, need, tmp_path, restart, report, kind):
    need(f"mkfs.{kind}")
    pauses, tally = random.Random(SEED), Counter()
    with ward_on_a_disk(tmp_path, files_for(4), kind) as (ward, disk):
        load, unsynced = Load(ward, 4, 1), disk.place / "unsynced"
        for _ in range(sized(6, 100)):
            with load.running() as strike:
                load.wait_for_answers()
                time.sleep(pauses.uniform(0, 0.1) + pauses.choice([0, 0, 0.47]))
                unsynced.write_bytes(marker := pauses.randbytes(100))
                strike()
                # In this order: a sync that the shutdown overtakes may report success, and after
                # a real cut nobody hears an answer.
                kill(ward)
                disk.cut()
            disk.unmount()
            disk.mount()
            tally["cuts"] += 1
            tally["cuts that lost a plain write"] += not (
                unsynced.exists() and unsynced.read_bytes() == marker
            )
            unsynced.unlink(missing_ok=True)
            tally["vault files left behind"] += sum(
                not (ward.vault / path).exists() or (ward.vault / path).read_bytes() != data
                for writer in load.writers
                for path, data in writer.files.items()
                if data == (writer.unanswered or writer.files).get(path)
            )
            restart(ward)
            load.check_files()
        load.check_history()
    report(**tally, answered_writes=sum(each.answered for each in load.writers))
    assert min(tally.values()) > 0
