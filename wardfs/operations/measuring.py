"""A ward's figures, for `wardfs metrics`."""

from wardfs.gate.counters import BOUNDS
from wardfs.messages import views
from wardfs.messages.metrics import Measure, Reading
from wardfs.operations import health
from wardfs.operations.call import Call, Done, Steps


def measure(call: Call, query: Measure) -> Steps:
    beat: views.Beat = (yield from health.pulse(call, views.Pulse())).result
    store, counters = call.store, call.gate.counters
    waiting = store.proposals.pending()
    reading = Reading(
        boot=store.windows.uptime()[0],
        troubles=[cause.kind for cause in beat.causes],
        pending=beat.pending,
        oldest_pending=waiting[0].created / 1e9 if waiting else None,
        files=beat.surfaces,
        store_bytes=store.db.size(),
        events=beat.events,
        held=counters.held,
        refused=counters.refused,
        failed=counters.failed,
        bounds=list(BOUNDS),
        commits=counters.commits,
        commit_seconds=counters.commit_seconds,
    )
    return Done(reading)
