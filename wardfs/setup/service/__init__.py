"""Starting a ward's daemon, by systemd or by itself."""
