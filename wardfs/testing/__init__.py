"""What the `ward` fixture gives, for type annotations. The fixtures make it."""

from wardfs.testing.ward import MountedWard

__all__ = ["MountedWard"]
