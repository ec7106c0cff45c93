"""A host's link: one process beside its daemons, and only a client of each."""
