"""What a hostile familiar could reach on this machine, and so which level a ward really has.

The familiar's user is the one who owns the ward's folder.
"""

from wardfs.exposure.findings import (
    Exposure,
    of_account,
    of_installation,
    of_key,
    of_mounts,
    of_parents,
    of_trusted,
    of_ward,
    refuse,
)
from wardfs.exposure.installation import code

__all__ = [
    "Exposure",
    "code",
    "of_account",
    "of_installation",
    "of_key",
    "of_mounts",
    "of_parents",
    "of_trusted",
    "of_ward",
    "refuse",
]
