"""Runs a command under bubblewrap, away from the key, the vault and the daemon."""
