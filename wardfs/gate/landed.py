"""What a change that did not come through the mount has done to its names."""

from dataclasses import dataclass, field

from wardfs.messages.apply import Step


@dataclass(slots=True)
class Landed:
    """What a change did to the names on the mount, which the kernel has not seen."""

    created: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    created_folders: list[str] = field(default_factory=list)
    removed_folders: list[str] = field(default_factory=list)
    reclassified: list[str] = field(default_factory=list)
    delivered: list[Step] = field(default_factory=list)  # free files and folders
    new_policy: bool = False
    warnings: tuple[str, ...] = ()
