"""The process behind one ward: its mount, its control socket and its timers."""
