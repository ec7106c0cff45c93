"""Prometheus metrics for this host's wards. It is a client of their sockets, and opens no store."""
