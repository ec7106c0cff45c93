"""`setup`, and what it shares with `connect`: how they guard folders, and change settings."""
