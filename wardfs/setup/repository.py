"""The git repository that a ward is in, as a command finds it. git is not run."""

import os
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from wardfs import home
from wardfs.policy import POLICY_FILE
from wardfs.store.files import git_folder
from wardfs.store.files.vault import Vault

_LONGEST_LINK = 1 << 13


class Worktree(NamedTuple):
    """Where git keeps the records of a linked worktree."""

    shared: Path  # the main repository's folder
    own: Path  # the worktree's part of it


def linked(top: Path) -> Worktree | None:
    """Where `top/.git` leads, if the repository there agrees that this is its worktree.

    The familiar can write that file, and must not be able to name any repository with it.
    """
    with suppress(OSError, ValueError):
        own = _named_in(top, ".git", b"gitdir: ")
        is_mutual = _named_in(own, "gitdir") == top / ".git"
        if is_mutual and _named_in(own, "commondir") / "worktrees" == own.parent:
            return Worktree(own.parent.parent, own)
    return None


def exclude_policy(directory: Path) -> None:
    """Have the repository round a ward ignore its ward.toml, which git could not delete."""
    top = next((p for p in (directory, *directory.parents) if os.path.lexists(p / ".git")), None)
    if top is None:
        return
    shared = found.shared if (found := linked(top)) else top / ".git"
    with suppress(OSError), closing(Vault(shared)) as git:
        if git.lstat("HEAD") and shared.stat().st_uid == directory.stat().st_uid:
            git_folder.exclude(git, "", str(directory.relative_to(top) / POLICY_FILE))


def _named_in(folder: Path, file: str, prefix: bytes = b"") -> Path:
    with closing(Vault(folder)) as tree:
        said = tree.read(file, _LONGEST_LINK).removeprefix(prefix).rstrip(b"\r\n")
    return home.resolved(folder / os.fsdecode(said))
