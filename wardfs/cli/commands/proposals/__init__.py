"""The commands that show and decide proposals."""
