"""The ledger: writing it, keeping floods out of it, and searching it."""
