"""wardfs guards an agent's identity and memory files.

The public API is `wardfs.client`, and for tests `wardfs.testing`.
"""

__version__ = "0.1.0"
