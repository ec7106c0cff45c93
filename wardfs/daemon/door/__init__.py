"""Serves `.ward/door`, by which the familiar's hooks and tools reach the daemon."""
