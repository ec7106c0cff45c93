"""From a `.weave` file to a mounted ward with the same content and tension."""

import json
import os
import stat
import uuid
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from coven_threads import Frayed, Holds, Other, Snapped, StrandKind, Thread
from coven_threads.envelope import Envelope, EnvelopeError, import_weave
from wardfs import mountpoint, paths
from wardfs.errors import BadInput
from wardfs.gate.integrity.threads import writers_of
from wardfs.gate.rules import links
from wardfs.operations.adopting import adopt_all
from wardfs.operations.exporting import set_tensions
from wardfs.policy import POLICY_FILE, Limits, Policy, PolicyError, Rule, load
from wardfs.setup import transfer
from wardfs.setup.backup import archive, new_ward
from wardfs.setup.backup.new_ward import Owner
from wardfs.setup.backup.weave_export import SEAL_KEY, WeaveSeal, digest_of
from wardfs.setup.first_writer import founder
from wardfs.setup.protect import Stage
from wardfs.store import store
from wardfs.store.modes import LINK_MODE
from wardfs.store.tensions import Trouble
from wardfs.text import size, visible

_BY_HAND = "Save the texts under `surfaces` in a folder, and run `wardfs protect` on that."


@dataclass(frozen=True, slots=True)
class Parcel:
    """A `.weave` file that has passed every check."""

    file: Path
    envelope: Envelope
    seal: WeaveSeal | None
    policy: Policy
    troubles: dict[str, tuple[Trouble, StrandKind | None]]

    def rule(self, path: str) -> Rule:
        return self.policy.rule(path, is_link=_is_link(self.seal, path))

    @property
    def free(self) -> list[str]:
        return [path for path in self.envelope.contents if not self.rule(path).guarded]

    @property
    def left_out(self) -> dict[str, str]:
        empty = set(self.envelope.weave.surfaces) - self.envelope.contents.keys()
        before = self.seal.left_out if self.seal else {}
        return before | dict.fromkeys(sorted(empty), "it has threads, but no content")

    @property
    def other_writers(self) -> list[str]:
        """Writers that have threads but are not in ward.toml, which alone says who may write."""
        threads = (t for t in self.envelope.weave.threads if t.surface in self.envelope.contents)
        rule = self.rule
        return sorted({t.writer for t in threads if t.writer not in writers_of(rule(t.surface))})


def read(file: Path, most: int) -> Parcel:
    with new_ward.opened(file) as source, new_ward.refusing(file, "imported"):
        if source.read(len(archive.OPENING)) == archive.OPENING:
            raise BadInput("It is a backup. Give it to `wardfs recover`.")
        if (length := source.seek(0, os.SEEK_END)) > most:
            raise BadInput(
                f"It has {size(length)}, and the limit is {size(most)}. Raise it with --max-bytes."
            )
        source.seek(0)
        data = source.read(length)
        try:
            envelope = import_weave(data)
        except EnvelopeError as error:
            raise BadInput(
                f"It fails the format's checks ({error.kind.value}): {error}.\n"
                "Export the ward again, to a name that ends in .weave."
            ) from error
        seal = None
        if SEAL_KEY in envelope.extra:
            seal = WeaveSeal.checked(envelope.extra[SEAL_KEY], digest_of(json.loads(data)))
        _check_paths(envelope)
        _check_links(envelope, seal)
        policy = _policy(envelope, most)
        return Parcel(file, envelope, seal, policy, _troubles(envelope, seal, policy))


def build(parcel: Parcel, key: Ed25519PrivateKey, stage: Stage, state: Path, owner: Owner) -> str:
    ward_id, contents = str(uuid.uuid4()), parcel.envelope.contents
    by = f"signed by {parcel.seal.fingerprint}" if parcel.seal else "unsigned"
    reason = f"from {parcel.file}, {by}"
    with new_ward.refusing(parcel.file, "imported"):
        _write_files(parcel, state / "vault", owner)
        store.create(state, ward_id, [key.public_key()])
        writer = founder(key, ward_id, "import", reason)
        with closing(store.Store(state)) as opened:
            done = stage("Recording", sum(map(len, contents.values())))
            gate = adopt_all(opened, parcel.policy, writer, done, imported=reason)
            set_tensions(opened, gate, writer, parcel.troubles)
    return ward_id


def _check_paths(envelope: Envelope) -> None:
    for path in envelope.weave.surfaces:
        try:
            paths.checked(path)
        except BadInput:
            raise BadInput(
                f"The path {path[:200]!r} in it leaves the folder, or is no name for a file in a "
                "ward. Do not use this file."
            ) from None
        if path == mountpoint.NOTE:
            raise BadInput(f"It holds {path}, a name that wardfs needs. Rename that, and export.")
        for folder in paths.folders_of(path):
            if folder in envelope.contents:
                raise BadInput(f"It has {visible(folder)} both as a file and as a folder.")


def _is_link(seal: WeaveSeal | None, path: str) -> bool:
    return seal is not None and path in seal.files and seal.files[path].mode == LINK_MODE


def _check_links(envelope: Envelope, seal: WeaveSeal | None) -> None:
    for path, target in envelope.contents.items():
        if _is_link(seal, path) and (path == POLICY_FILE or not links.is_valid(target)):
            raise BadInput(f"It has {visible(path)} as a symlink, which that cannot be.")


def _policy(envelope: Envelope, most: int) -> Policy:
    if not envelope.contents:
        raise BadInput("It has no file content, only threads. Export it again with its content.")
    if POLICY_FILE not in envelope.contents:
        raise BadInput(f"It carries no {POLICY_FILE}, so it has no policy. {_BY_HAND}")
    # The old ward may have raised this limit too, so it rises with the file's.
    limits, data = Limits(), envelope.contents[POLICY_FILE]
    share = limits.weave_bytes // limits.policy_bytes
    if len(data) > (longest := max(limits.policy_bytes, most // share)):
        raise BadInput(
            f"Its {POLICY_FILE} is larger than the limit of {longest:,} bytes. "
            f"To take it, give --max-bytes {len(data) * share}."
        )
    try:
        return load(data, max_bytes=longest)
    except PolicyError as error:
        raise BadInput(f"Its {POLICY_FILE} is not valid.\n{error}\n{_BY_HAND}") from error


def _troubles(
    envelope: Envelope, seal: WeaveSeal | None, policy: Policy
) -> dict[str, tuple[Trouble, StrandKind | None]]:
    """Each surface's trouble. Here all its threads share one tension, so the worst counts."""
    found = {}
    for path in envelope.contents:
        worst = max(envelope.weave.threads_on(path), key=_severity)
        if isinstance(tension := worst.tension, Holds):
            continue
        state = type(tension).__name__.lower()
        if not policy.rule(path, is_link=_is_link(seal, path)).guarded:
            raise BadInput(
                f"{visible(path)} is {state}, but the {POLICY_FILE} beside it leaves it free, so "
                "that could not be kept. Mend it where it came from, and export again."
            )
        extras = seal.files.get(path) if seal else None
        cause = tension.reason.text if isinstance(tension.reason, Other) else tension.reason
        told = f"thread {state}: {path} came so in an import ({getattr(cause, 'value', cause)})"
        strand = tension.strand if isinstance(tension, Frayed) else None
        blamed = next((each.strand_kind for each in worst.strands if each.id == strand), None)
        message = visible(((extras and extras.trouble) or told)[:5000])
        found[path] = Trouble(tension, message), blamed
    return found


def _severity(thread: Thread) -> int:
    return (Holds, Frayed, Snapped).index(type(thread.tension))


def _write_files(parcel: Parcel, vault: Path, owner: Owner) -> None:
    contents = parcel.envelope.contents
    folders = sorted({""}.union(*map(paths.folders_of, contents)))
    for folder in folders:
        os.mkdir(transfer.at(vault, folder), 0o755)
    for path, data in contents.items():
        is_link = _is_link(parcel.seal, path)
        name = transfer.create(vault, path, data, is_link=is_link)
        extras = parcel.seal.files.get(path) if parcel.seal else None
        if not is_link:
            os.chmod(name, extras.mode & 0o777 | stat.S_IRUSR if extras else 0o644)
        if extras and abs(extras.mtime) < 1 << 63:
            os.utime(name, ns=(extras.mtime, extras.mtime), follow_symlinks=False)
    if owner:
        for path in (*folders, *contents):
            os.chown(transfer.at(vault, path), *owner, follow_symlinks=False)
