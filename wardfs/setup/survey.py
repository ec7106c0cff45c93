"""Looks a folder over before anything is moved, and refuses what cannot be guarded."""

import os
import pwd
import stat
import sys
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from wardfs import disk, home, mountpoint, paths
from wardfs.errors import BadInput
from wardfs.gate.adoption import unguardable
from wardfs.gate.integrity import links
from wardfs.gate.moves import is_guarded
from wardfs.policy import MAX_POLICY_BYTES, POLICY_FILE, Policy, PolicyError, load, preset, presets
from wardfs.setup import transfer
from wardfs.setup.given_policy import GivenPolicy
from wardfs.store.files.vault import Vault
from wardfs.text import argument, visible

_MOST_TOLD = 10


@dataclass(frozen=True, slots=True)
class FolderPlan:
    directory: Path
    policy: Policy
    preset: str | None  # None if the folder has its own ward.toml, or is given one
    entries: list[transfer.PathStat]
    links: dict[str, str]  # the guarded symlinks, with their targets
    unguarded: dict[str, str]  # those of them that are unsound, with why
    given: GivenPolicy | None = None  # what becomes its ward.toml, in place of a preset

    @property
    def warnings(self) -> list[str]:
        return links.warnings(self.unguarded.values())


def plan(directory: Path, chosen: str | None, given: GivenPolicy | None = None) -> FolderPlan:
    _check_place(directory)
    _check_names(directory)
    policy = _own_policy(directory, chosen, given)
    given = None if policy else given
    policy = given.policy if given else policy
    chosen = None if policy else chosen or presets.fitting(directory)
    policy = policy or load(preset(chosen or "", "SHA256:"))
    entries, problems = [], []
    for path, found in transfer.walk(directory):
        entries.append((path, found))
        if why := unguardable(policy, path, found) or _unmovable(directory, policy, path, found):
            problems.append(why)
            if len(problems) == _MOST_TOLD or stat.S_ISDIR(found.st_mode):
                break
    if problems:
        raise _refusal(directory, "\n".join(["", *problems]))
    targets = {
        path: paths.decode(os.readlink(transfer.at(directory, path)))
        for path, found in entries
        if stat.S_ISLNK(found.st_mode) and is_guarded(policy, path, found)
    }
    with closing(Vault(directory)) as files:
        known = links.Links(policy, files, directory, targets)
        unguarded = {path: why for path in targets if (why := known.unguarded(path))}
    return FolderPlan(directory, policy, chosen, entries, targets, unguarded, given)


def users_of(directory: Path) -> list[str]:
    """The programs that work in the folder. They keep the old one, and must be restarted."""
    found, top = [], f"{directory}/"
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError):
            links = [f"fd/{each}" for each in os.listdir(f"/proc/{pid}/fd")]
            for link in links if int(pid) in (os.getpid(), os.getppid()) else ["cwd", *links]:
                with suppress(OSError):
                    if f"{os.readlink(f'/proc/{pid}/{link}')}/".startswith(top):
                        name = Path(f"/proc/{pid}/comm").read_text(errors="replace").strip()
                        found.append(f"{name}[{pid}]")
                        break
    return found


def _refusal(directory: Path, why: str) -> BadInput:
    gap = "" if why.startswith("\n") else " "
    return BadInput(f"{visible(str(directory))} was not protected:{gap}{why}")


def unfit(directory: Path, or_else: str) -> str | None:
    """Why no ward can be at this place, whatever it holds. `or_else` is advice against nesting."""
    homes = {Path.home(), *(Path(user.pw_dir) for user in pwd.getpwall() if user.pw_uid >= 1000)}
    if any(Path(os.path.realpath(each)).is_relative_to(directory) for each in homes):
        return (
            "it is, or holds, a home directory, and all your files would depend on one daemon. "
            "Give the agent's own folder, such as ~/.openclaw/workspace."
        )
    mounts = mountpoint.mounts()
    wards = [record.directory for record in home.survey(everyones=True)[0]]
    for other in wards + [place for place, kind in mounts if kind == mountpoint.FILESYSTEM]:
        if other.is_relative_to(directory) or directory.is_relative_to(other):
            return f"{visible(str(other))} is a ward already, and wards cannot be nested. {or_else}"
    for place, _ in mounts:
        if place != directory and place.is_relative_to(directory):
            return f"{visible(str(place))} is a mount point, and cannot be moved. Unmount it first."
    for ours in (home.data_folder(), home.SYSTEM, home.key_file().resolve()):
        is_inside = any(directory.is_relative_to(ours / each) for each in ("wards", "arriving"))
        if is_inside or ours.is_relative_to(directory):
            return (
                f"it overlaps {visible(str(ours))}, which the agent must not reach. "
                "Point WARDFS_HOME and WARDFS_KEY somewhere outside it."
            )
    for code in (Path(sys.prefix), Path(sys.base_prefix), Path(__file__)):
        if code.resolve().is_relative_to(directory):
            return "wardfs itself is installed in it, and could not start. Install it elsewhere."
    if directory.is_dir() and os.geteuid() not in (0, directory.stat().st_uid):
        return "it belongs to another user. Run this as that user, or as root."
    return None


def _check_place(directory: Path) -> None:
    if why := unfit(directory, "Add rules to its ward.toml, or unprotect it first."):
        raise _refusal(directory, why)
    if not directory.is_dir():
        state = "it is not a folder" if directory.exists() else "there is no such folder"
        raise _refusal(directory, f"{state}. Give the one that holds the agent's files.")


def _check_names(directory: Path) -> None:
    names = os.listdir(directory)
    if mountpoint.NOTE in names:
        raise _refusal(
            directory,
            f"it is the mount point of a ward that is kept elsewhere. {mountpoint.NOTE} in it says "
            "where. Run wardfs as that ward's user, with its WARDFS_HOME.",
        )
    if paths.NOTICE_FOLDER in names:
        why = f"wardfs needs the name {paths.NOTICE_FOLDER} for its messages. Rename yours."
        raise _refusal(directory, why)
    for name in () if POLICY_FILE in names else names:
        if name.lower() in (POLICY_FILE, f"{POLICY_FILE}.txt"):
            why = f"{visible(name)} would not be read as its policy. Rename it to {POLICY_FILE}."
            raise _refusal(directory, why)


def _own_policy(directory: Path, chosen: str | None, given: GivenPolicy | None) -> Policy | None:
    file = directory / POLICY_FILE
    if not os.path.lexists(file):
        return None
    if not stat.S_ISREG(file.lstat().st_mode):
        why = f"its {POLICY_FILE} is a symlink, or not a regular file. Put the real file there."
        raise _refusal(directory, why)
    if chosen:
        why = f"it has its own {POLICY_FILE}. Leave out --preset, or move that file away."
        raise _refusal(directory, why)
    with file.open("rb") as source:
        data = source.read(MAX_POLICY_BYTES + 1)
    if given and given.data != data:
        why = f"it has its own {POLICY_FILE}, which differs from {given.name}."
        raise _refusal(directory, f"{why} Leave out --policy, or move the folder's file away.")
    try:
        return load(data)
    except PolicyError as error:
        raise _refusal(directory, f"its {POLICY_FILE} is not valid.\n{error}") from error


def _unmovable(directory: Path, policy: Policy, path: str, found: os.stat_result) -> str | None:
    name, is_folder = transfer.at(directory, path), stat.S_ISDIR(found.st_mode)
    if not is_folder and not stat.S_ISREG(found.st_mode):
        return None
    if is_folder and os.path.lexists(directory / path / mountpoint.NOTE):
        return f"{visible(path)} is a ward that is kept elsewhere, and wards cannot be nested."
    is_ours = os.geteuid() in (0, found.st_uid)
    if is_folder and not os.access(name, os.R_OK | os.X_OK | (0 if is_ours else os.W_OK)):
        return f"{visible(path)} is a folder that this user cannot move. Fix its owner or mode."
    if not os.access(name, os.R_OK):
        is_fine = is_ours and not policy.rule(path).guarded
        return None if is_fine else f"{visible(path)} cannot be read. Fix its owner or mode."
    with disk.closed_after(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)) as opened:
        flags = mountpoint.flags_of(opened)
    if flags & (mountpoint.IMMUTABLE | mountpoint.APPEND_ONLY):
        command = f"sudo chattr -ia {argument(str(directory / path))}"
        return f"{visible(path)} is locked by chattr, which wardfs replaces. Run `{command}`."
    return None
