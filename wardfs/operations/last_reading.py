"""Carries a ward's metrics from one daemon to the next, and shows them while the ward sleeps.

Prometheus takes any fall of a counter for a new start from zero, so one that fell only a little
would be counted twice over. Hence the file is written only by a daemon that ends in good order,
and is removed by the one that takes it up. After a crash there is none, and counts start at zero.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from wardfs import disk
from wardfs.errors import WardError
from wardfs.gate.change import Writer
from wardfs.gate.counters import BOUNDS, Counters
from wardfs.gate.gate import Gate
from wardfs.home import Record
from wardfs.messages import line
from wardfs.messages.metrics import LAST_READING, Measure, Reading
from wardfs.operations.call import Call
from wardfs.operations.measuring import measure
from wardfs.steps import at_once
from wardfs.store.events.ledger import DAEMON
from wardfs.store.store import Store


@contextmanager
def carried(store: Store, gate: Gate, record: Record) -> Iterator[None]:
    """Count on from the last daemon's reading, and leave one. Neither can stop a ward."""
    file = record.state / LAST_READING
    with suppress(OSError, ValueError):
        data = file.read_bytes()
        file.unlink()
        last = Reading.model_validate_json(data)
        # The removal is not synced, so a power cut could bring an older file back.
        if (last.boot, tuple(last.bounds)) == (store.windows.uptime()[0], BOUNDS):
            gate.counters = Counters(
                last.held, last.refused, last.failed, last.commits, last.commit_seconds
            )
    yield
    call = Call(store, gate, record, Writer(DAEMON), mounted=True, warnings=[])
    with suppress(OSError, WardError):
        disk.replace(file, line(at_once(measure(call, Measure())).result), 0o600, sync=False)
