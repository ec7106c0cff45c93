"""Serves the control socket, by which the principal's commands reach the daemon."""
