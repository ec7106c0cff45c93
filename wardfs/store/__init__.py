"""Vault, history, proposals, ledger and keys, with atomic commit and recovery."""
