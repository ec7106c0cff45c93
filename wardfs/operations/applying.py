"""What a command did to a copy of the ward, as one change: all of it, or none."""

import json
import stat
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from io import BytesIO
from pathlib import Path

from blake3 import blake3

from wardfs import paths
from wardfs.errors import BadInput, OverLimit, Refused
from wardfs.gate import adoption, moves
from wardfs.gate.authority import Principal
from wardfs.gate.change import Change, Order, Writer
from wardfs.gate.gate import Gate
from wardfs.gate.landed import Landed
from wardfs.messages import apply
from wardfs.messages.apply import PLAN, Plan, State, Step
from wardfs.operations.call import Call, Steps, changed, progress
from wardfs.operations.editing import land, owned_like_folder
from wardfs.policy import POLICY_FILE, Policy, load
from wardfs.steps import at_once
from wardfs.store.files.vault import Stamp, Vault, stamp_of
from wardfs.store.modes import LINK_MODE
from wardfs.store.parcel import Delivery, state_of
from wardfs.store.permit import Edit, Meta, Remove, Restat, Write
from wardfs.store.store import Store
from wardfs.text import size, some


def changed_meanwhile(names: list[str]) -> Refused:
    return Refused(
        f"Nothing was changed: {some(names)} changed in the ward while the command ran on its "
        "copy. Run it again."
    )


def policy_after(now: Policy, steps: list[Step], parcel: Vault) -> Policy:
    """The policy that the steps leave in force, if it can be kept with what they leave."""
    policy, carried = now, 0
    for number, step in enumerate(steps):
        if step.path == POLICY_FILE:
            if step.after is None or step.after.kind != "file":
                raise Refused("Nothing was changed: the command removed ward.toml.")
            most = now.limits.policy_bytes
            policy = load(parcel.read(str(number), most + 1), max_bytes=most)
    for number, step in enumerate(steps):
        if found := parcel.lstat(str(number)):
            if why := adoption.unguardable(policy, step.path, found):
                raise Refused(f"Nothing was changed. As the command left it, {why}")
            carried += found.st_size * moves.is_guarded(policy, step.path, found)
    if carried > policy.limits.staged_bytes:
        raise OverLimit(
            f"Nothing was changed: that is over {size(policy.limits.staged_bytes)} of guarded "
            "files at once. Do it in steps, or raise max_staged_bytes under [wardfs] in ward.toml."
        )
    return policy


class Application:
    def __init__(self, store: Store, gate: Gate, parcel: Path, digest: str) -> None:
        self._gate, self._store, self._parcel = gate, store, parcel
        try:
            said = (parcel / PLAN).read_bytes()
        except FileNotFoundError:
            raise Refused("Nothing was changed: the copy is gone. Run it again.") from None
        if blake3(said).hexdigest() != digest:
            raise _not_as_shown(PLAN)
        try:
            self.steps = Plan.model_validate(json.loads(said)).steps
        except ValueError:
            raise BadInput("The daemon cannot read that plan. Mount the ward again.") from None
        self.plan = paths.decode(said)
        self._policy_then = gate.policy
        with closing(Vault(parcel)) as contents:
            self._policy = policy_after(gate.policy, self.steps, contents)
        self._texts: dict[str, bytes] = {}
        self._free: dict[str, tuple[Stamp, State | None]] = {}

    def check(self) -> Iterator[None]:
        """Hash the parcel and the ward's files. It takes long, so the mount is served meanwhile."""
        with closing(Vault(self._parcel)) as contents:
            for number, step in enumerate(self.steps):
                if step.after and step.after.kind != "folder":
                    rule = self._policy.rule(step.path, is_link=step.after.kind == "symlink")
                    text = BytesIO() if rule.guarded else None
                    if (yield from state_of(contents, str(number), text)) != step.after:
                        raise _not_as_shown(step.path)
                    if text:
                        self._texts[step.path] = text.getvalue()
                yield from self._current(step.path)
                yield

    def commit(self, writer: Writer, command: str) -> Landed:
        """Make the change in one step, so that nothing comes after the last look at the ward."""
        gate, store = self._gate, self._store
        if gate.policy is not self._policy_then:
            raise changed_meanwhile([POLICY_FILE])
        steps = self._still_to_make()
        edits = tuple(edit for step in steps.values() if (edit := self._edit(step)))
        free = {number: step for number, step in steps.items() if self._is_free(step)}
        change = Change(edits, writer, Order("apply", command))
        delivery = Delivery(store)

        def along() -> None:
            store.ledger.append(change.entry("apply", "permitted", gate.channel))
            delivery.owe()

        try:
            delivery.prepare(self._parcel, free)
            if edits:
                landed = land(
                    self._store, gate, change, along, outdated={step.path for step in free.values()}
                )
            else:
                landed = Landed()
                with store.db.transaction():
                    along()
        except BaseException:
            delivery.discard()
            raise
        landed.warnings += tuple(delivery.finish())
        landed.delivered = list(free.values())
        return landed

    def _current(self, path: str) -> Generator[None, None, State | None]:
        if surface := self._store.catalog.get(path):
            if surface.is_link:
                return State(kind="symlink", hash=surface.hash.hex())
            return State(kind="file", mode=surface.mode & 0o777, hash=surface.hash.hex())
        if (found := self._store.vault.lstat(path)) is None:
            return None
        if path not in self._free or self._free[path][0] != stamp_of(found):
            self._free[path] = stamp_of(found), (yield from state_of(self._store.vault, path))
        return self._free[path][1]

    def _still_to_make(self) -> dict[int, Step]:
        """The steps, less those that the familiar has made too. Any other change of its refuses."""
        wanted = {step.path: step for step in self.steps}
        steps, clashes = {}, set()
        for number, step in enumerate(self.steps):
            if (now := at_once(self._current(step.path))) == step.after:
                continue
            steps[number] = step
            if now != step.before:
                clashes.add(step.path)
            elif step.after and step.after.kind != "folder":  # no folder can stay in its place
                inside = (paths.join(step.path, n) for n in self._store.vault.names(step.path))
                clashes.update(self._strangers(list(inside), wanted))
        written = {f for step in steps.values() if step.after for f in paths.folders_of(step.path)}
        for folder in written - wanted.keys():
            if (now := at_once(self._current(folder))) is None or now.kind != "folder":
                clashes.add(folder)
        if clashes:
            raise changed_meanwhile(sorted(clashes))
        return steps

    def _strangers(self, names: list[str], wanted: dict[str, Step]) -> Iterator[str]:
        for name in names:
            below = (path for path, _ in self._store.vault.walk(name, lambda _: True))
            yield from (path for path in (name, *below) if path not in wanted)

    def _edit(self, step: Step) -> Edit | None:
        path, after = step.path, step.after
        surface = self._store.catalog.get(path)
        if after is None or after.kind == "folder":
            return Remove(path) if surface else None
        if path not in self._texts:
            return Remove(path) if surface and surface.is_link else None  # for what is free there
        mode = LINK_MODE if after.kind == "symlink" else after.mode | stat.S_IRUSR
        is_same_kind = surface and surface.is_link == (mode == LINK_MODE)
        if surface and is_same_kind and surface.hash.hex() == after.hash:
            return Restat(path, Meta(mode))
        meta = Meta(mode) if surface else owned_like_folder(self._store, path, mode)
        return Write(path, self._texts[path], meta)

    def _is_free(self, step: Step) -> bool:
        """Is there a folder, or a free file, to take away or to bring?"""
        if any(state and state.kind == "folder" for state in (step.before, step.after)):
            return True
        if step.after is None:
            return self._store.catalog.get(step.path) is None
        return step.path not in self._texts


def _not_as_shown(name: str) -> Refused:
    return Refused(f"Nothing was changed: {some([name])} is no longer as it was shown to you.")


def apply_parcel(call: Call, command: apply.Apply) -> Steps:
    parcel = call.record.state / command.box / apply.PARCEL
    application = Application(call.store, call.gate, parcel, command.digest)
    yield from progress(application.check(), len(application.steps))
    # The request has only the plan's hash, and `verify` needs the plan to check each file.
    signed = call.writer.authority
    assert isinstance(signed, Principal)
    proof = {**signed.proof, "plan": application.plan}
    writer = replace(call.writer, authority=Principal(proof))
    return changed(call.store, application.commit(writer, command.command))
