"""What the daemon knows of its ward's health. It looks at no file, so it can be asked often."""

import os
from contextlib import suppress
from itertools import islice

from wardfs.messages import health, views
from wardfs.operations.call import Call, Done, Steps, progress
from wardfs.operations.weave import tension_of
from wardfs.store.store import Store

_CHECKED = 10_000  # events that one pulse adds to the check of the ledger's chain
_WATCHED = 200  # damaged files


def causes(call: Call) -> list[health.Cause]:
    """Why the ward is not healthy, if it is not."""
    for _ in call.store.chain.check(_CHECKED):
        pass
    return _beat(call).causes


def pulse(call: Call, query: views.Pulse) -> Steps:
    yield from progress(call.store.chain.check(_CHECKED), 0)
    return Done(_beat(call))


def _beat(call: Call) -> views.Beat:
    store, channel = call.store, call.gate.channel.value
    tensions = [tension_of(store, path) for path, _ in store.tensions.items()]
    failure = store.db.trouble()
    state = (
        *(os.getpid(), store.changes(), len(tensions), len(store.mirror.behind), channel),
        sum(run.count for run in store.repeats.unsaved.values()),
        *(store.chain.broken_at, bool(failure), _last_tampering(store)),
    )
    return views.Beat(
        mark="-".join(map(str, state)),
        events=store.ledger.head(),
        surfaces=len(store.catalog),
        pending=store.proposals.waiting(),
        landing=len(store.windows.all()),
        frayed=tensions.count("Frayed"),
        snapped=tensions.count("Snapped"),
        channel=channel,
        store_failure=failure,
        ledger_broken_at=store.chain.broken_at,
    )


def _last_tampering(store: Store) -> int:
    """A number that differs once a damaged file is changed again, which leaves no second event."""
    total = 0
    for path, _ in islice(store.tensions.items(), _WATCHED):
        with suppress(OSError):
            total += found.st_ctime_ns + found.st_size if (found := store.vault.lstat(path)) else 0
    return total
