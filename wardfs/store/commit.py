"""One atomic commit, in three steps.

1. Prepare: hash, and spool the new vault files. A failure here changes nothing.
2. Record: one transaction holds content, versions and ledger. This is the commit point.
3. Follow: memory and the vault catch up. A crash here is rolled forward by `recovery`.
"""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from coven_threads import CONTRACT_HASH
from wardfs.store.catalog import Surface
from wardfs.store.modes import FILE_MODE
from wardfs.store.permit import (
    ANY_EDIT,
    Append,
    Edit,
    Meta,
    Move,
    Permit,
    Release,
    Remove,
    Restat,
    Write,
    event_of,
)
from wardfs.store.store import Store
from wardfs.store.texts.bodies import Body
from wardfs.store.texts.contents import Base
from wardfs.store.texts.history import Peak, Version


@dataclass(slots=True)
class _Step:
    edit: Edit
    old: Surface | None
    new: Surface | None = None
    body: Body | None = None
    appended: bytes = b""  # what `body` still lacks of the new version
    spooled: Path | None = None


class Commit:
    def __init__(self, store: Store, permit: Permit) -> None:
        self._store = store
        self._permit = permit
        self._now = store.clock()
        self._steps = [_Step(edit, store.catalog.get(edit.path)) for edit in permit.edits]

    def run(self, along: Callable[[], None] | None) -> None:
        store, move = self._store, self._permit.move
        # History can redo a surface, but not the move of a free file. So no such move waits for
        # the next sync, and recovery finds its source on disk just as it was announced.
        names = (move.source, move.target) if move and not self._is_a_save(move) else ()
        try:
            for step in self._steps:
                self._prepare(step)
            if names:
                with self._writing():
                    store.mirror.sync_names(*names)
            with store.db.transaction():
                # Removals go last, because a moved file takes its source's peaks with it.
                for step in sorted(self._steps, key=lambda each: isinstance(each.edit, Remove)):
                    self._record(step)
                if move:
                    store.mirror.announce_move(move)
                if along:
                    along()
            for step in self._steps:
                self._remember(step)
            if move:
                store.mirror.move(move.source, move.target, move.exchange)
            if names:
                with suppress(OSError):  # the commit stands, and the move is announced
                    store.mirror.sync_names(*names)
            for step in sorted(self._steps, key=lambda each: each.new is not None):
                self._follow(step)
        finally:
            for step in self._steps:
                if step.spooled:
                    with suppress(OSError):  # the next start clears the spool
                        step.spooled.unlink()

    def _is_a_save(self, move: Move) -> bool:
        """Does one file move, onto a surface?"""
        written = (edit.path for edit in self._permit.edits if isinstance(edit, Write))
        return not move.exchange and move.target in written

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._store.db.failure(error) from error

    def _prepare(self, step: _Step) -> None:
        store, old = self._store, step.old
        match step.edit:
            case Append(data=data) if old:
                step.body, step.appended = store.bodies.of(old), data
            case Write(path=path, data=data, in_place=in_place):
                body = store.bodies.of(old) if old and in_place and not old.is_link else None
                if body and data.startswith(body.data):
                    step.body, step.appended = body, data[len(body.data) :]
                else:
                    step.body = Body(path, data)
                with self._writing():
                    step.spooled = store.mirror.prepare(data, is_link=step.edit.is_link)
            case Restat(path=path, xattr=(name, value)) if old:
                with self._writing():
                    step.spooled = store.mirror.prepare(store.bodies.of(old).data)
                store.mirror.prepare_xattr(path, step.spooled, name, value)

    def _record(self, step: _Step) -> None:
        store, edit, old = self._store, step.edit, step.old
        if isinstance(edit, Append | Write):
            step.new = self._record_version(step, edit)
        elif isinstance(edit, Restat) and old:
            step.new = self._with(old, edit.meta)
            changed = {"mode": oct(step.new.mode)} if step.new.mode != old.mode else {}
            self._log(edit, old.version, old.hash, changed)
        elif old:
            moved_to = edit.moved_to if isinstance(edit, Remove) else None
            self._log(edit, None, None, {"moved_to": moved_to} if moved_to else {})
            store.history.end(edit.path, old.version, self._now)
            store.history.drop_peaks(edit.path)
            store.catalog.delete(edit.path)
        if step.new:
            store.catalog.save(step.new)
        if not isinstance(edit, Release):
            store.mirror.announce(
                edit.path, old.version if old else store.history.latest(edit.path)
            )

    def _record_version(self, step: _Step, edit: Append | Write) -> Surface:
        assert step.body
        store, permit, old, path = self._store, self._permit, step.old, edit.path
        digest, manifest_entry = step.body.hashes(step.appended)
        size = len(step.body.data) + len(step.appended)
        source = edit.moved_from if isinstance(edit, Write) else None
        is_link = isinstance(edit, Write) and edit.is_link
        same = old if old and (old.hash, old.is_link) == (digest, is_link) else None
        if same and permit.mends and not store.is_intact(same):
            same = None
        number = same.version if same else store.history.latest(path) + 1
        content = same.content if same else self._add_content(step, edit, digest)
        seq = self._log(edit, number, digest, self._detail(step, size))
        was = old or self._blank(path)
        mode = FILE_MODE if was.is_link else was.mode
        new = Surface(
            *(path, number, content, digest, size, mode, was.uid, was.gid),
            atime=was.atime,
            mtime=self._now,
            ctime=self._now,
            manifest_entry=manifest_entry,
            signature=b"",
            marker=CONTRACT_HASH,
            seq=seq,
            woven=old.woven if old and not permit.new_threads else self._now,
        )
        if isinstance(edit, Write):
            new = self._with(new, edit.meta)
        new = new._replace(signature=store.key.sign(b"surface", new.signed_part(store.id)))
        if not same:
            store.history.add(
                path, Version(number, content, digest, size, new.mode, seq, self._now)
            )
        if permit.resets_baseline:
            store.history.drop_peaks(path)
        elif old and path in permit.peaks:
            store.history.add_peak(path, Peak(old.content, permit.peaks[path]), self._now)
        if source and not permit.resets_baseline:
            store.history.copy_peaks(source, path)
        return new

    def _detail(self, step: _Step, size: int) -> dict[str, object]:
        assert step.body
        edit, entry = step.edit, self._permit.entry
        detail: dict[str, object] = {"size": size}
        if isinstance(edit, Write) and edit.moved_from:
            detail["moved_from"] = edit.moved_from
        mode = edit.meta.mode if isinstance(edit, Write) else None
        if isinstance(edit, Write) and edit.is_link:
            detail["symlink"] = True
        elif step.old and mode not in (None, step.old.mode):
            detail["mode"] = oct(mode or 0)
        # Audit records need it, and must not change when the text is pruned.
        if entry.proposal or "authorization" in entry.detail:
            whole = hashlib.sha256(step.body.data)
            whole.update(step.appended)
            detail["sha256"] = whole.hexdigest()
        return detail

    def _add_content(self, step: _Step, edit: Append | Write, digest: bytes) -> int:
        store, old = self._store, step.old
        if isinstance(edit, Append):
            assert old
            return store.contents.append(old.content, old.size, edit.data)
        source = store.catalog.get(edit.moved_from) if edit.moved_from else None
        if source and source.hash == digest:
            return source.content
        # A mend cannot build on what is stored: that may be the damage.
        base = old and not self._permit.mends and Base(old.content, store.bodies.of(old).data)
        return store.contents.add(edit.data, base or None)

    def _log(
        self, edit: Edit, version: int | None, digest: bytes | None, detail: Mapping[str, object]
    ) -> int:
        entry, event = self._permit.entry, self._permit.entry.event
        if event == ANY_EDIT or isinstance(edit, Release):
            event = event_of(edit)
        elif isinstance(edit, Remove):
            detail = {**detail, "deleted": True}
        return self._store.ledger.append(
            replace(
                entry,
                event=event,
                path=edit.path,
                version=version,
                hash=digest.hex() if digest else None,
                detail={**entry.detail, **self._permit.details.get(edit.path, {}), **detail},
            )
        )

    def _blank(self, path: str) -> Surface:
        times = (self._now,) * 3
        owner = (os.geteuid(), os.getegid())
        return Surface(path, 0, 0, b"", 0, FILE_MODE, *owner, *times, b"", b"", b"", 0, 0)

    def _with(self, surface: Surface, meta: Meta) -> Surface:
        given = {name: v for name in meta.__slots__ if (v := getattr(meta, name)) is not None}
        return surface._replace(ctime=self._now, **given)

    def _remember(self, step: _Step) -> None:
        store, path = self._store, step.edit.path
        if step.new:
            store.catalog.put(step.new)
        elif step.old:
            store.catalog.drop(path)
            store.bodies.drop(path)
            store.mirror.forget(path)
        if step.body:
            step.body.extend(step.appended)
            store.bodies.put(path, step.body)
            store.bodies.unvouched.discard(path)

    def _follow(self, step: _Step) -> None:
        mirror, edit, new = self._store.mirror, step.edit, step.new
        if isinstance(edit, Release):
            return
        with mirror.following(edit.path):
            if new is None:
                mirror.remove(edit.path, is_link=bool(step.old and step.old.is_link))
            elif step.spooled:
                mirror.install(new, step.spooled, has_xattrs=isinstance(edit, Restat))
            elif isinstance(edit, Restat) and not (new.is_link or edit.path in mirror.behind):
                mirror.restat(new)
            elif not (isinstance(edit, Append) and mirror.append(new, edit.data)):
                mirror.write(new, self._store.bodies.of(new).data)
