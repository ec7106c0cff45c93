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
from wardfs.sandbox import apply_overlay, layout
from wardfs.sandbox.apply_overlay import Overlay, Scan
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


def _listed(tree: Vault, folder: str) -> Scan:
    """What is in one folder, by name. This is several times quicker than `Vault.walk`."""
    found: Scan = {}
    with (
        suppress(FileNotFoundError, NotADirectoryError),  # it has gone since
        tree.opened(folder, os.O_RDONLY | os.O_DIRECTORY) as descriptor,
    ):
        for name in tree.names(folder):
            try:
                found[name] = os.lstat(paths.encode(name), dir_fd=descriptor)
            except FileNotFoundError:
                continue
    return found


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
        self.overlay: Overlay | None = None
        self.worktree: WorktreeCopy | None = None
        found = repository.linked(record.directory)
        is_outside = found and not found.shared.is_relative_to(record.directory)
        # Or root would write, for the familiar, where that may not.
        if found and is_outside and (not self.user or found.shared.stat().st_uid == self.user[0]):
            self.worktree = WorktreeCopy(found, box / "git", stack)

    def fill(
        self, surfaces: list[str], on_progress: OnProgress, lend_to: list[str] | None = None
    ) -> None:
        """Copy surfaces through the mount, as committed, the rest quicker from the vault.

        If `lend_to` is given, that command is lent the large folders, where an overlay works.
        """
        free, unfree = self._sorted_vault()
        self.overlay = overlay = self._overlay_for(lend_to, free) if lend_to else None
        lent = overlay.lent if overlay else {}
        sources = dict.fromkeys((path for path in free if path not in lent), self._vault)
        hidden = overlay.in_sight([*sources, *unfree]) if overlay else []
        sources |= {f: self._vault for path in hidden for f in paths.folders_of(path)}
        sources |= {p: self._mount for s in surfaces for p in (s, *paths.folders_of(s))}
        weighed = (free.get(path) or unfree.get(path) for path in sources)
        weight = sum(transfer.weight(found) for found in weighed if found)
        weight += self.worktree.weight() if self.worktree else 0
        self._must_fit(weight, "a copy of the ward")
        if self.worktree:
            self.worktree.fill(self.user)
        for done, path in enumerate(sorted(sources)):
            with suppress(FileNotFoundError, NotADirectoryError):  # it has gone since
                self._take(sources[path], path)
            on_progress(done, len(sources))
        for path in hidden:
            with suppress(FileNotFoundError, NotADirectoryError):
                assert overlay
                overlay.hide(path)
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
        whiteouts = {path for path, found in now.items() if apply_overlay.is_whiteout(found)}
        now = {path: found for path, found in now.items() if path not in whiteouts}
        gone = self._was.keys() - now.keys()
        gone.update(self.overlay.removed(now, whiteouts) if self.overlay else ())
        touched = {p: s for p, s in now.items() if self._was.get(p, (0, 0))[1] != stamp_of(s)}
        self._must_fit(sum(map(transfer.weight, touched.values())), "what the command wrote")
        for path in sorted({*touched, *gone}):
            after = self._left_at(path, now[path]) if path in now else None
            before = self._was[path][0] if path in self._was else self._as_lent(path, after)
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

    def _sorted_vault(self) -> tuple[Scan, Scan]:
        """The vault's folders and free files, and apart from them all else that it holds."""
        free: Scan = {}
        unfree: Scan = {}
        waiting = [""]
        while waiting:
            inside = _listed(self._vault, folder := waiting.pop())
            guarded = self.policy.guarded_among(folder, inside)
            for name, found in inside.items():
                path, is_folder = (
                    f"{folder}/{name}" if folder else name,
                    stat.S_ISDIR(found.st_mode),
                )
                is_link = stat.S_ISLNK(found.st_mode) and self.policy.leads_to_surface(path)
                if path == paths.NOTICE_FOLDER or is_link or (name in guarded and not is_folder):
                    unfree[path] = found
                else:
                    free[path] = found
                    waiting += [path] if is_folder else []
        return free, unfree

    def _overlay_for(self, command: list[str], free: Scan) -> Overlay | None:
        lent = apply_overlay.to_lend(free, self.user or (os.geteuid(), os.getegid()), command)
        overlay = Overlay(self._vault, self._copy, lent)
        return overlay if lent and overlay.works() else None

    def _as_lent(self, path: str, after: State | None) -> State | None:
        """What was lent at a path, which is hashed only now, and so must not have changed since."""
        if not (self.overlay and (was := self.overlay.lent.get(path))):
            return None
        if stat.S_ISDIR(was.st_mode):
            return State(kind="folder", mode=was.st_mode & 0o777)
        with suppress(OSError):
            state, found = at_once(state_of(self._vault, path)), self._vault.lstat(path)
            if state == after or (found and stamp_of(found) == stamp_of(was)):
                return state
        raise applying.changed_meanwhile([path])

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
                if not apply_overlay.is_whiteout(found):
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
                if self.overlay:
                    os.chmod(file, 0o600)
                    self.overlay.unmark(file)
                os.chmod(file, mode | stat.S_IRUSR)
        state = at_once(state_of(self._copy, path))
        if state and state.kind == "special":
            is_lent = self.overlay and path in self.overlay.lent
            if path in self._was or is_lent or self.policy.rule(path).guarded:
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
