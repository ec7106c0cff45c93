"""Carries the mount's state from one daemon to the next: the kernel goes on using its numbers."""
