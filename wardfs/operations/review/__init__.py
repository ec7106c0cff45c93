"""Showing proposals, and deciding them."""
