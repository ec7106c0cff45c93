"""The commands that read history, go back in it, and check it."""
