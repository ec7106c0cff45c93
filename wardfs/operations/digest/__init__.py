"""The digest: `gathering` makes one from the ledger and history, and `sections` words it."""
