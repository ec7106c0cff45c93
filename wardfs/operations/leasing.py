"""Opening and ending leases, and saying what was done under one."""

import json
from collections.abc import Generator, Sequence
from dataclasses import replace

from wardfs import disk, libc, paths
from wardfs.errors import BadInput, NoDaemon, Refused
from wardfs.gate.leases.book import Leases
from wardfs.gate.leases.terms import Running, Terms, Unlocked
from wardfs.messages import leases, timestamp
from wardfs.operations.call import Call, Done, Progress, Steps
from wardfs.operations.history import lease_changes
from wardfs.policy import POLICY_FILE
from wardfs.text import argument, some, visible


def as_owner(call: Call, command: leases.AsOwner) -> Done:
    book, caller = call.gate.leases, call.writer
    _check(call, command.paths)
    git_files = _texts(command.git_files)
    try:
        pidfd = libc.pidfd_open(command.pid)
    except OSError:
        raise _no_sandbox() from None
    with disk.closed_on_failure(pidfd):
        if not call.gate.writers.is_sandbox_of(command.pid, caller.process.pid):
            raise _no_sandbox()
        lease = Running(
            *(book.next_id(), command.paths, call.store.clock(), command.command),
            *(command.pid, pidfd, git_files, command.has_seen),
        )
        if command.has_seen:
            book.git_files.remember(git_files)
        return _open(call, lease, f"as-owner {command.command}")


def unlock(call: Call, command: leases.Unlock) -> Done:
    _check(call, command.paths)
    now = call.store.clock()
    lease = Unlocked(call.gate.leases.next_id(), command.paths, now, now + command.seconds * 10**9)
    return _open(call, lease, f"unlock {' '.join(map(argument, command.paths or ['.']))}")


def lock(call: Call, command: leases.Lock) -> Steps:
    """End the leases of `unlock`, and sum up each. With none open, sum up one that ran out."""
    book = call.gate.leases
    book.end_those_run_out()
    ending = [
        each
        for each in book.live()
        if (command.commands_too or isinstance(each, Unlocked))
        and any(_overlap(a, b) for a in each.paths or [""] for b in command.paths or [""])
    ]
    told = [book.untold, *ending] if book.untold else ending
    book.untold = None
    try:
        if ending:
            numbers = [each.id for each in ending]
            call.store.ledger.append(call.writer.entry("lease", "locked", leases=numbers))
    finally:
        for lease in ending:
            book.end(lease, "the owner ended it")
    summaries = []
    for lease in told:
        summaries.append((yield from _summary(call, lease.id)))
    return Done(summaries)


def _overlap(one: str, other: str) -> bool:
    return paths.is_within(one, other) or paths.is_within(other, one)


def summarize(call: Call, query: leases.Summarize) -> Steps:
    book = call.gate.leases
    if (lease := book.running.get(query.lease)) and not lease.is_alive():
        book.end(lease, "its command ended")
    return Done((yield from _summary(call, query.lease)))


def seen_by_owner(call: Call, query: leases.SeenByOwner) -> Done:
    return Done(call.gate.leases.git_files.seen())


def described(lease: Running | Unlocked) -> leases.Lease:
    is_timed = isinstance(lease, Unlocked)
    return leases.Lease(
        id=lease.id,
        kind="unlock" if is_timed else "as-owner",
        paths=list(lease.paths),
        since=timestamp(lease.since),
        until=timestamp(lease.until) if isinstance(lease, Unlocked) else None,
        command=lease.command if isinstance(lease, Running) else None,
    )


def last_run_out(book: Leases) -> str | None:
    """Sum up an unlock that ran out by itself, until the owner next opens or ends a lease."""
    if not ((lease := book.untold) and lease.changed):
        return None
    return (
        f"Lease {lease.id} has run out, and changed {some(list(lease.changed))}. "
        f"To take this back: wardfs undo --lease {lease.id}"
    )


def _open(call: Call, lease: Running | Unlocked, reason: str) -> Done:
    said = described(lease)
    detail = said.model_dump(exclude={"id", "since"}, exclude_none=True) | {"lease": lease.id}
    entry = call.writer.entry("lease", "opened", reason)
    call.gate.leases.open(lease, replace(entry, detail={**entry.detail, **detail}))
    return Done(said)


def _summary(call: Call, number: int) -> Generator[Progress, None, leases.Summary]:
    found = yield from lease_changes.summary(call.store, number)
    known: list[Terms] = [*call.gate.leases.ended, *call.gate.leases.live()]
    turned_down = next((each.turned_down for each in known if each.id == number), {})
    return found.model_copy(update={"turned_down": dict(turned_down)})


def _check(call: Call, names: Sequence[str]) -> None:
    if not call.mounted:
        raise NoDaemon(f"A lease needs a mounted ward. Run {call.record.command('mount')}.")
    if not call.writer.is_unconfined:
        raise Refused("No lease can be had from inside `wardfs run`. Ask the owner.")
    store, policy = call.store, call.gate.policy
    for path in names:
        if path == POLICY_FILE:
            raise Refused("No lease covers ward.toml. Change it with `wardfs edit ward.toml`.")
        if store.catalog.get(path) or store.catalog.names_in(path):
            continue
        folder, name = paths.split(path)
        alike = [each for each in store.catalog.names_in(folder) if each.lower() == name.lower()]
        if alike:
            meant = visible(paths.join(folder, alike[0]))
            raise BadInput(f"There is no guarded file {visible(path)}. Did you mean {meant}?")
        if not (policy.rule(path).guarded or policy.leads_to_surface(path)):
            raise BadInput(f"{visible(path)} is not guarded, so anyone can write it already.")


def _texts(said: bytes) -> dict[str, str]:
    try:
        return {name: "" + text for name, text in json.loads(said).items()}
    except (ValueError, AttributeError, TypeError, RecursionError):
        raise BadInput("`git_files` must be a JSON object of texts.") from None


def _no_sandbox() -> Refused:
    return Refused(
        "Nothing was run: the daemon cannot tell the command from other processes, as when it "
        "runs in another container. Run this where the daemon runs, or use `wardfs unlock`."
    )
