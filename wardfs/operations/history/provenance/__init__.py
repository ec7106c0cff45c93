"""Where each line came from, and taking back all that one process or session wrote."""
