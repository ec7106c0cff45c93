"""Makes the mount's state anew from an earlier daemon's journal, before any call is served.

After a death, the journal may lack that daemon's last change. The intents say what it was, and
the nodes are then checked against the tree, which has the last word.
"""

import errno
import itertools
import logging
import os
import stat
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from blake3 import blake3

from wardfs import paths
from wardfs.errors import WardError
from wardfs.fs.calls import renaming
from wardfs.fs.calls.listing import Listing
from wardfs.fs.calls.opening import PASSED_FLAGS
from wardfs.fs.changes import identity
from wardfs.fs.door import DoorHandle
from wardfs.fs.filesystem import Filesystem, backing_of
from wardfs.fs.handles import FreeHandle, Handle, LostHandle, TextHandle, is_writing
from wardfs.fs.handover.codec import Codec
from wardfs.fs.handover.recording import Recorder, pin_name
from wardfs.fs.nodes import UNCOUNTED, Kind, Likeness, NewFile, Node
from wardfs.fs.saves.handle import SurfaceHandle
from wardfs.fs.saves.save import SaveState
from wardfs.fs.saves.staged import Committed
from wardfs.gate.change import Meta, Process, SaveRef, Writer
from wardfs.gate.tree import Body, Surface
from wardfs.keeper.journal import Call, Reading

log = logging.getLogger(__name__)

_HANDLES_OF_A_DAEMON = 1 << 32


class Resumption:
    def __init__(
        self,
        fs: Filesystem,
        recorder: Recorder,
        journal: Reading,
        codec: Codec,
        save_ref: Callable[[str], SaveRef],
        old_text: Callable[[str, int], bytes | None],
    ) -> None:
        self._fs, self._recorder, self._journal, self._codec = fs, recorder, journal, codec
        self._save_ref, self._old_text = save_ref, old_text
        self._left = journal["left"]
        self._bodies: dict[tuple[str, int], Body] = {}
        self._landed: set[int] = set()  # the handles whose staged text was committed

    def run(
        self, generation: int, kept: Mapping[str, int], resent: Container[Call], *, is_whole: bool
    ) -> None:
        """`is_whole` is false if a call has been failed meanwhile, which may have been a write."""
        fs, journal = self._fs, self._journal
        fs.numbers = itertools.count(generation * _HANDLES_OF_A_DAEMON + 1)
        if self._left:
            with suppress(Exception):  # what a process has read counts without these
                fs.callers.take_details(self._codec.loads(self._left["processes"]))
        self._make_nodes(kept)
        fs.changes.carried_out.update({c: True for c in journal["carried out"] if c in resent})
        for key, (path, before, *facts) in journal["intents"].items():
            with suppress(OSError, WardError):  # the call then meets the same failure
                if identity(fs.tree, path) != before:
                    self._follow(key, path, before, facts, resent)
        for node in list(fs.nodes):
            with suppress(OSError):  # one folder that cannot be read must not end the mount
                self._check(node)
        for number, (kind, node, *facts) in journal["handles"].items():
            with suppress(OSError):  # its node is gone, and each call on it fails
                self._open(number, kind, fs.nodes[node], facts, is_whole)
        for node in list(fs.nodes):
            if node.new_file and not node.handles and node.links:
                fs.lose(*node.links[0])
            fs.nodes.forget(node, 0)

    def _make_nodes(self, kept: Mapping[str, int]) -> None:
        nodes, records = self._fs.nodes, self._journal["nodes"]
        lookups = self._left.get("lookups", {})
        for number, (kind, _, backing, new, like, last, replaced_at, stale) in records.items():
            node = nodes.revive(number, Kind[kind])
            node.lookups = lookups.get(number, UNCOUNTED)
            node.replaced_at, node.stale = replaced_at, stale
            node.last = _surface(last)
            if new:
                node.new_file = NewFile(Meta(*new[0]), self._process(new[1]), *new[2:])
            if like:
                node.likeness = Likeness(self._process(like[0]), *like[1:])
            nodes.set_backing(node, backing)
            if (pin := kept.get(pin_name(number))) is not None:
                nodes.set_pin(node, os.dup(pin))
                self._recorder.kept_pins.add(number)
        for number, (_, links, *_) in records.items():
            for parent, name in links:
                with suppress(OSError):
                    nodes.attach(nodes[parent], name, nodes[number])
        for name in kept.keys() - set(map(pin_name, records)):
            if name.startswith("pin "):
                self._recorder.drop(name)

    def _follow(
        self, key: Any, path: str, before: object, facts: list[Any], resent: Container[Call]
    ) -> None:
        """Catch up with an intent that was carried out."""
        fs = self._fs
        match facts:
            case ["make"] if before is None and key in resent:
                if isinstance(found := fs.tree.find(path), os.stat_result):
                    if stat.S_ISDIR(found.st_mode):
                        fs.file_calls.rmdir(path)
                    else:
                        fs.file_calls.unlink(Writer(), path)
            case ["remove", last]:
                folder, name = paths.split(path)
                if (parent := fs.nodes.at(folder)) and (node := fs.nodes.detach(parent, name)):
                    node.last = _surface(last)
                self._note_carried_out(key, resent)
            case ["rename", target, is_exchange, last, process, knows_source]:
                (above, old), (below, new) = paths.split(path), paths.split(target)
                here, there = fs.nodes.at(above), fs.nodes.at(below)
                if here and there and old in here.children:
                    if other := there.children.get(new):
                        other.last = _surface(last)
                    renaming.move_nodes(fs, (here, old), (there, new), is_exchange=is_exchange)
                self._note_write(target, process, knows_all=knows_source)
                self._note_carried_out(key, resent)
            case ["commit", call, is_all, process, knows_all, is_temporary]:
                self._landed.update([key] if is_all else [])
                self._note_write(path, process, knows_all=knows_all)
                is_kept = fs.gate.policy.rule(path).keep is not None
                if is_temporary and (is_kept or fs.file_calls.is_only_logged(path)):
                    fs.gate.recent.note_birth(path)
                self._note_carried_out(call, resent)

    def _note_carried_out(self, call: Call, resent: Container[Call]) -> None:
        if call in resent:
            self._fs.changes.carried_out[call] = True

    def _note_write(self, path: str, process: Any, *, knows_all: bool) -> None:
        if knows_all and (surface := self._fs.tree.surface(path)):
            self._process(process).seen[path] = surface.version

    def _check(self, node: Node) -> None:
        """Make a node agree with the tree, and the kernel's attributes with the node."""
        fs, path = self._fs, node.path()
        if path and not self._left and node.kind is not Kind.NOTICE:
            found = fs.tree.find(path)
            if isinstance(found, Surface):
                node.new_file = None
            if _is_still(node, found):
                renaming.reclassify(fs, node)
            else:
                for link in list(node.links):
                    fs.lose(*link)
        if not self._left:
            fs.drop_attributes(node)
        if node.links and node.pin is not None and os.fstat(node.pin).st_nlink:
            fs.nodes.set_pin(node, None)  # it did not lose its name after all
        elif not node.links and node.pin is None and node.backing:
            node.stale = True  # nothing holds its inode, whose number another file may take
            fs.nodes.set_backing(node, None)

    def _open(self, number: int, kind: str, node: Node, facts: list[Any], is_whole: bool) -> None:
        fs = self._fs
        if kind == "listing":
            (pid, uid, gid), names = facts
            opener = SimpleNamespace(pid=pid, uid=uid, gid=gid)
            self._recorder.listings[number] = Listing(fs, node, opener, number, names)
            return
        try:
            handle = self._handle(number, kind, node, facts, is_whole)
        except (OSError, WardError) as error:
            log.info("An open file could not be taken over: %s", error)
            handle = LostHandle(node)
        fs.add_handle(handle, number)

    def _handle(
        self, number: int, kind: str, node: Node, facts: list[Any], is_whole: bool
    ) -> Handle:
        fs = self._fs
        match kind, facts:
            case "text", [text]:
                return TextHandle(node, text)
            case "door", [writer, *exchange]:
                return DoorHandle(node, self._writer(writer), fs.answer, fs.changes, *exchange)
            case "free", [flags, writer] if node.kind is Kind.SURFACE:
                return fs.surface_handle(node, flags, self._writer(writer) if writer else Writer())
            case "free", [flags, writer]:
                return FreeHandle(
                    node, self._reopen(node, flags), flags, writer and self._writer(writer)
                )
            case "surface", [flags, writer, _, writing] if node.kind is Kind.FREE and is_writing(
                flags
            ):
                if writing and writing[0] != SaveState.CLEAN.name and number not in self._landed:
                    return LostHandle(node)
                return FreeHandle(node, self._reopen(node, flags), flags, self._writer(writer))
            case "surface", [flags, writer, reading, writing]:
                handle = fs.surface_handle(node, flags, self._writer(writer))
                try:
                    self._resume(number, handle, reading, writing, is_whole)
                except BaseException:
                    handle.discard()
                    raise
                return handle
        return LostHandle(node)

    def _reopen(self, node: Node, flags: int) -> int:
        """Open a free file as it was opened, though its mode may have been made to forbid that."""
        with self._fs.pinned(node) as pin:
            name = f"/proc/self/fd/{pin}"
            with suppress(PermissionError):
                return os.open(name, flags & PASSED_FLAGS | os.O_NONBLOCK)
            mode = stat.S_IMODE(os.fstat(pin).st_mode)
            os.chmod(name, mode | stat.S_IRUSR | stat.S_IWUSR)
            try:
                return os.open(name, flags & PASSED_FLAGS | os.O_NONBLOCK)
            finally:
                os.chmod(name, mode)

    def _resume(
        self, number: int, handle: SurfaceHandle, reading: Any, writing: Any, is_whole: bool
    ) -> None:
        state, error = SaveState.CLEAN, 0
        if writing:
            name, error, of_ref, handle.remakes, meta = writing
            handle.ref = ref = self._save_ref(of_ref[0])
            ref.proposal, ref.append_held, ref.made_private, ref.sole_version = of_ref[1:]
            ref.appends = bool(handle.flags & os.O_APPEND)
            handle.meta, state = Meta(*meta), SaveState[name]
        if number in self._landed:
            handle.meta, handle.remakes = Meta(), False
            return
        source, version, size, handle.save.reads = reading
        source, body = self._snapshot(handle, source)
        base = Committed(version, body.data if body else b"", size)
        handle.reading.resume(base, body, source)
        if (is_whole or state is SaveState.CLEAN) and self._take_details(number, handle, base):
            return
        if state is SaveState.EMPTIED and is_whole:
            handle.save.empty(handle.used)
            handle.reading.account()
        elif state in (SaveState.EMPTIED, SaveState.STAGED):
            handle.lose_text()
        elif state is not SaveState.CLEAN:  # it has been told so, and its text is a proposal
            handle.save.broke(error)
            handle.reading.account()

    def _take_details(self, number: int, handle: SurfaceHandle, base: Committed) -> bool:
        if number not in self._left:
            return False
        try:
            save, details = self._codec.loads(self._left[number])
        except Exception as error:
            log.warning("What an open file had staged could not be read: %r", error)
            return False
        save.base = base
        if save.staged:
            save.staged.base = save.staged.base._replace(text=base.text)
        handle.take_details(save, details)
        return True

    def _snapshot(self, handle: SurfaceHandle, source: Any) -> tuple[Surface | None, Body | None]:
        """The version that it was reading: the newest, if that has only had text appended."""
        if source is None:
            return None, None
        path, version, size, digest = source
        tree = self._fs.tree
        if surface := tree.surface(handle.reading.path or ""):
            body = tree.body(surface)
            if surface.hash == digest or blake3(bytes(body.data[:size])).digest() == digest:
                return surface, body
        if (path, version) not in self._bodies:
            text = self._old_text(path, version)
            if text is None or blake3(text).digest() != digest:
                raise OSError(errno.ESTALE, "its version is gone")
            self._bodies[path, version] = Body(path, text)
        facts = {"path": path, "version": version, "size": size, "hash": digest}
        return _surface(facts), self._bodies[path, version]

    def _process(self, key: Any) -> Process:
        return self._fs.callers.known_as(key)

    def _writer(self, facts: Any) -> Writer:
        key, name, uid, gid, chain, is_unconfined, script = facts
        process = self._process(key)
        return Writer(name, uid, gid, chain, process, is_unconfined=is_unconfined, script=script)


def _surface(facts: Mapping[str, Any] | None) -> Surface | None:
    return Surface._make(facts.get(name, 0) for name in Surface._fields) if facts else None


def _is_still(node: Node, found: Surface | os.stat_result | None) -> bool:
    """Could what is found at a node's name be that node, perhaps with another kind?"""
    if found is None:
        return node.new_file is not None
    is_folder = isinstance(found, os.stat_result) and stat.S_ISDIR(found.st_mode)
    if is_folder or node.kind is Kind.FOLDER:
        return is_folder and node.kind is Kind.FOLDER
    return not node.backing or isinstance(found, Surface) or backing_of(found) == node.backing
