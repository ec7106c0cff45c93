"""Held changes: how they become proposals, and which approval path each takes."""
