"""The rules: pure functions from a change, and what is known of its files, to a verdict."""
