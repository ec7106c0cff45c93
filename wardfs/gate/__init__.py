"""Turns each change into a decision, and is the only code that commits to a surface."""
