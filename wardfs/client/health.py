"""A ward's health: what its daemon knows, and what only a client can see."""

from wardfs.client import connection, status_checks
from wardfs.errors import NoDaemon, WardError
from wardfs.home import Record
from wardfs.messages import health, views
from wardfs.messages.health import Cause, Summary


def summary(record: Record, last: Summary | None = None) -> Summary:
    """Ask a ward of this machine how it is. A failure to answer is one more cause, and no error.

    A ward that has slept since it gave the healthy answer `last` is not woken.
    """
    displaced = status_checks.displacement(record)
    if last and last.healthy and not displaced and record.asleep_at() == last.events:
        return last
    try:
        beat = views.Beat.model_validate(connection.exchange(record, views.Pulse(), None, None))
    except NoDaemon as error:
        return unanswered(record, health.down(str(error)))
    except WardError as error:
        return unanswered(record, health.store_failed(str(error)))
    return Summary(
        id=record.id,
        directory=str(record.directory),
        causes=[health.moved(displaced), *beat.causes] if displaced else beat.causes,
        pending=beat.pending,
        landing=beat.landing,
        events=beat.events,
        mark=beat.mark,
    )


def unanswered(record: Record, cause: Cause) -> Summary:
    return Summary(id=record.id, directory=str(record.directory), causes=[cause])
