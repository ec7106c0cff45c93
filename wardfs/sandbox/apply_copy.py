"""A copy of a ward for a command to work on, and the parcel of what that changed.

Neither tree is trusted, so both are read by descriptor and never through a symlink.
"""

import json
import os
import stat
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from io import BytesIO
from pathlib import Path
from shutil import disk_usage

from blake3 import blake3

from wardfs import disk, home, paths
from wardfs.errors import BadInput, DiskFull, Refused
from wardfs.home import Record
from wardfs.messages.apply import BOX_PREFIX, PARCEL, PLAN, Apply, Plan, State, Step
from wardfs.operations import applying
from wardfs.policy import Policy
from wardfs.sandbox import layout
from wardfs.sandbox.apply_worktree import WorktreeCopy
from wardfs.setup import repository, transfer
from wardfs.steps import at_once
from wardfs.store.files.vault import Stamp, Vault, stamp_of
from wardfs.store.parcel import state_of
from wardfs.text import size, visible

OnProgress = Callable[[int, int], None]


@contextmanager
def opened(record: Record, policy: Policy) -> Iterator["Workbench"]:
    """Make room for the copy beside the vault: in /tmp the familiar could change it unseen."""
    with ExitStack() as stack:
        _sweep(record)
        box = Path(tempfile.mkdtemp(prefix=f".{BOX_PREFIX}", dir=record.state))
        home.wait_for_lock(stack.enter_context(disk.opened_folder(box)), 0)
        box = box.rename(box.with_name(box.name[1:]))  # only now can another's sweep see it
        stack.callback(_remove, box)
        yield Workbench(record, policy, box, stack)


def _sweep(record: Record) -> None:
    for box in record.state.glob(f"{BOX_PREFIX}*"):
        with suppress(FileNotFoundError), disk.opened_folder(box) as descriptor:
            if home.wait_for_lock(descriptor, 0):
                _remove(box)


def _remove(box: Path) -> None:
    """Delete the copy by chmod and rm, which cope with any depth and mode that a command leaves."""
    for command in (("chmod", "-R", "u+rwX"), ("rm", "-rf")):
        subprocess.run([*command, box], stderr=subprocess.DEVNULL, check=False)


class Workbench:
    def __init__(self, record: Record, policy: Policy, box: Path, stack: ExitStack) -> None:
        self.copy = box / "copy"
        self.steps: list[Step] = []
        self.left_out: list[str] = []  # special files that the command made
        self.policy = policy  # after `pack`, the one that the change leaves in force
        self._record, self._box = record, box
        self._was: dict[str, tuple[State, Stamp]] = {}
        for folder in (self.copy, box / PARCEL):
            folder.mkdir(0o700)
        self._mount, self._vault, self._copy, self._parcel = (
            stack.enter_context(closing(Vault(each)))
            for each in (record.directory, record.vault, self.copy, box / PARCEL)
        )
        self.user = layout.other_user(record)
        self.worktree: WorktreeCopy | None = None
        found = repository.linked(record.directory)
        is_outside = found and not found.shared.is_relative_to(record.directory)
        # Or root would write, for the familiar, where that may not.
        if found and is_outside and (not self.user or found.shared.stat().st_uid == self.user[0]):
            self.worktree = WorktreeCopy(found, box / "git", stack)

    def fill(self, surfaces: list[str], on_progress: OnProgress) -> None:
        """Copy surfaces through the mount, as committed, the rest quicker from the vault."""
        sources = dict.fromkeys(
            (p for s in surfaces for p in (s, *paths.folders_of(s))), self._mount
        )
        weight = 0
        for path, found in self._vault.walk("", lambda path: path != paths.NOTICE_FOLDER):
            weight += transfer.weight(found)
            is_link = stat.S_ISLNK(found.st_mode) and self.policy.leads_to_surface(path)
            is_free = stat.S_ISDIR(found.st_mode) or not (is_link or self.policy.rule(path).guarded)
            if is_free and path != paths.NOTICE_FOLDER:
                sources.setdefault(path, self._vault)
        weight += self.worktree.weight() if self.worktree else 0
        self._must_fit(weight, "a copy of the ward")
        if self.worktree:
            self.worktree.fill(self.user)
        for done, path in enumerate(sorted(sources)):
            with suppress(FileNotFoundError, NotADirectoryError):  # it has gone since
                self._take(sources[path], path)
            on_progress(done, len(sources))
        for path, (state, _) in reversed(self._was.items()):
            if state.kind == "folder":
                os.chmod(transfer.at(self.copy, path), state.mode)
        if self.user:
            os.chown(self.copy, *self.user)

    @property
    def copied(self) -> list[str]:
        return list(self._was)

    @property
    def has_changes(self) -> bool:
        return bool(self.steps or (self.worktree and self.worktree.changed))

    def text_of(self, path: str) -> str:
        """The start of a file in the copy, if there is one."""
        with suppress(OSError):
            return paths.decode(self._copy.read(path, 1 << 16))
        return ""

    def pack(self) -> None:
        """Once the command is dead: work out the steps, and move their contents to the parcel."""
        now = dict(self._survey())
        touched = {p: s for p, s in now.items() if self._was.get(p, (0, 0))[1] != stamp_of(s)}
        self._must_fit(sum(map(transfer.weight, touched.values())), "what the command wrote")
        for path in sorted({*touched, *self._was.keys() - now.keys()}):
            before = self._was[path][0] if path in self._was else None
            after = self._left_at(path, now[path]) if path in now else None
            if after == before:
                continue
            if after and after.kind != "folder":
                os.rename(transfer.at(self.copy, path), self._box / PARCEL / str(len(self.steps)))
            self.steps.append(Step(path=path, before=before, after=after))
        if self.worktree:
            self.worktree.pack()
        self.policy = applying.policy_after(self.policy, self.steps, self._parcel)

    def sides(self, number: int, most: int) -> tuple[bytes | None, bytes | None] | None:
        """A step's content before and after, just as it is hashed. None if either is too long."""
        step, texts = self.steps[number], []
        both = (self._mount, step.path, step.before), (self._parcel, str(number), step.after)
        for tree, name, state in both:
            text = BytesIO() if state and state.kind != "folder" else None
            if text and (found := tree.lstat(name)) and found.st_size > most:
                return None
            if text and at_once(state_of(tree, name, text)) != state:
                raise applying.changed_meanwhile([step.path])
            texts.append(text.getvalue() if text else None)
        return texts[0], texts[1]

    def sealed(self, command: str) -> Apply:
        plan, parcel = json.dumps(Plan(steps=self.steps).model_dump()).encode(), self._box / PARCEL
        (parcel / PLAN).write_bytes(plan)
        if not os.geteuid():  # the daemon may be another user
            owner = self._record.state.stat()
            for each in (self._box, parcel, *parcel.iterdir()):
                os.lchown(each, owner.st_uid, owner.st_gid)
        transfer.sync(parcel)
        return Apply(box=self._box.name, digest=blake3(plan).hexdigest(), command=command)

    def _take(self, source: Vault, path: str) -> None:
        if (found := source.lstat(path)) is None:
            return
        with self._copy.at(path) as (folder, name):
            if stat.S_ISREG(found.st_mode):
                with open(self._copy.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL), "wb") as out:
                    state = at_once(state_of(source, path, out))
                os.chmod(name, found.st_mode & 0o777, dir_fd=folder)
            else:
                state = at_once(state_of(source, path, target := BytesIO()))
                if state and state.kind == "symlink":
                    os.symlink(target.getvalue(), name, dir_fd=folder)
                elif state and state.kind == "folder":
                    os.mkdir(name, 0o700, dir_fd=folder)
                else:
                    return
            times = found.st_atime_ns, found.st_mtime_ns
            os.utime(name, ns=times, dir_fd=folder, follow_symlinks=False)
            if self.user:
                os.chown(name, *self.user, dir_fd=folder, follow_symlinks=False)
            if state is None:
                os.unlink(name, dir_fd=folder)
            else:
                self._was[path] = state, stamp_of(os.lstat(name, dir_fd=folder))

    def _survey(self) -> Iterator[tuple[str, os.stat_result]]:
        self.copy.chmod(0o700)
        for path, found in self._copy.walk("", lambda _: True):
            try:
                paths.checked(path)
            except BadInput:
                raise Refused(
                    f"Nothing was changed: the command made {visible(path[:200])}, "
                    "and a ward cannot hold that name."
                ) from None
            if stat.S_ISDIR(found.st_mode) and found.st_mode & 0o700 != 0o700:
                with self._copy.pinned(path) as folder:
                    os.chmod(folder, 0o700)
            yield path, found

    def _left_at(self, path: str, found: os.stat_result) -> State | None:
        """What the command left at a path. Set-id bits go, and it stays readable by its owner."""
        mode = found.st_mode & 0o777
        if stat.S_ISDIR(found.st_mode):
            return State(kind="folder", mode=mode | 0o500)
        if stat.S_ISREG(found.st_mode):
            with self._copy.pinned(path) as file:
                os.chmod(file, mode | stat.S_IRUSR)
        state = at_once(state_of(self._copy, path))
        if state and state.kind == "special":
            if path in self._was or self.policy.rule(path).guarded:
                raise Refused(
                    f"Nothing was changed: the command left a special file at {visible(path)}."
                )
            self.left_out.append(path)
            return None
        return state

    def _must_fit(self, weight: int, what: str) -> None:
        """Refuse if there is no room. Later, that only spares hashing a vast sparse file."""
        room = disk_usage(self._box)
        if weight > (room.total if self._was else room.free):
            raise DiskFull(
                f"Nothing was changed: {what} takes {size(weight)}, and the disk that holds "
                f"{visible(str(self._record.state))} has {size(room.free)} free."
            )
