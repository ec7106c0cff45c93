"""Many hosts, watched and decided from one place. No daemon imports this, or waits for it.

Three kinds of program meet on NATS: the `hub`, each `host`'s link, and an `owner`'s commands.
They only ask and answer each other, by `wire`. Only the hub uses JetStream, for all that it keeps.
"""

from wardfs.errors import NoDaemon


class Queued(NoDaemon):
    """A decision is signed and safe with the hub, but has not reached its ward yet."""
