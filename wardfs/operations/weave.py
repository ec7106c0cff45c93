"""The weave, a folder at a time, and the threads of one surface."""

from collections.abc import Sequence
from contextlib import suppress

from blake3 import blake3

from coven_threads import Frayed, FrayReason, Other, Snapped, SnapReason, StrandKind
from wardfs import paths
from wardfs.gate.gate import Gate
from wardfs.gate.integrity import strands
from wardfs.messages import timestamp, views
from wardfs.operations.call import Call, Done, Steps
from wardfs.operations.editing import no_surface
from wardfs.store.store import Store
from wardfs.text import folded

_LARGEST_SHOWN = 4 << 20
_HARMS: dict[object, views.Harm] = {
    FrayReason.CONTENT_HASH_MISMATCH: "changed",
    Other("the file is gone"): "deleted",
    SnapReason.REVOKED: "frozen",
}


def tension_of(store: Store, path: str) -> views.Tension:
    if (trouble := store.tensions.get(path)) is None:
        return "Holds"
    return "Frayed" if isinstance(trouble.tension, Frayed) else "Snapped"


def _harm(store: Store, path: str) -> tuple[views.Harm | None, str | None]:
    """What has happened to a damaged file, and when that was found."""
    if (trouble := store.tensions.get(path)) is None:
        return None, None
    tension = trouble.tension
    when = timestamp((tension.at if isinstance(tension, Snapped) else tension.detected_at).ns)
    if not store.catalog.get(path):
        return "planted", when
    return _HARMS.get(tension.reason, "failed"), when


def weave(call: Call, query: views.Weave) -> Steps:
    """List a folder's part of the weave. A damaged file comes first, however deep it lies."""
    gate, store, top = call.gate, call.store, query.folder or ""
    damaged = {path for path, _ in store.tensions.items() if paths.is_within(path, top)}
    names = damaged.union(surface.path for surface in store.catalog.below(top))
    words, start = folded(query.words).split(), len(top) + bool(top)
    rows: dict[tuple[str, bool], list[str]] = {}
    tiers = {}
    for done, path in enumerate(names):
        if not words or all(word in folded(path) for word in words):
            end = -1 if words or path in damaged else path.find("/", start)
            rows.setdefault((path, False) if end < 0 else (path[:end], True), []).append(path)
            tiers[path] = gate.policy.rule(path, is_link=store.catalog.is_link(path)).tier
        if not done % 50:
            yield done, len(names)

    def place(row: tuple[str, bool]) -> tuple[object, ...]:
        is_frayed = tension_of(store, row[0]) == "Frayed"
        return row[0] not in damaged, is_frayed, min(map(tiers.__getitem__, rows[row])), row[::-1]

    page = sorted(rows, key=place)[query.skip :][: query.limit]
    found = [_weft(store, gate, path, rows[path, is_folder]) for path, is_folder in page]
    return Done(views.Cloth(rows=found, total=len(rows)))


def _weft(store: Store, gate: Gate, path: str, files: Sequence[str]) -> views.Weft:
    is_folder = files[0] != path
    rules = list(map(gate.policy.rule, files))
    kinds = {rule.writers: rule for rule in rules}.values()
    sizes = [surface.size for surface in map(store.catalog.get, files) if surface]
    harm, harmed_at = (None, None) if is_folder else _harm(store, path)
    return views.Weft(
        path=path,
        is_folder=is_folder,
        files=len(files),
        size=sum(sizes) if sizes else None,
        tension="Holds" if is_folder else tension_of(store, path),
        harm=harm,
        harmed_at=harmed_at,
        tiers=sorted({rule.tier for rule in rules}),
        is_kept=all(rule.keep is not None for rule in rules),
        admission=all(rule.admission for rule in rules),
        writers=sorted({name for rule in kinds for name in gate.threads.writers(rule)}),
    )


def threads_of(call: Call, query: views.Threads) -> Done:
    gate, store, path = call.gate, call.store, query.path
    gate.inspector.glance(path)
    if query.deep:
        gate.inspector.inspect(path)
    surface, trouble = store.catalog.get(path), store.tensions.get(path)
    if not (surface or trouble):
        raise no_surface(store, gate.policy, path)
    faults: list[strands.Fault] = []
    if trouble:
        faults = strands.faults(store, surface) if surface else [strands.PLANTED]
    failed = {fault.strand: f"It {fault.words}." for fault in faults}
    if strands.CHANGED in faults:
        failed[StrandKind.CONTENT_HASH] = "The file in the vault has other bytes."
    tension = trouble.tension if trouble else None
    for kind in StrandKind:
        if isinstance(tension, Frayed) and tension.strand == gate.threads.id_of(path, kind.value):
            failed.setdefault(kind, "It failed earlier, and counts as frayed until it is repaired.")
    evidence = surface and {
        StrandKind.CONTENT_HASH: f"blake3 {surface.hash.hex()}",
        StrandKind.SIGNATURE: store.key.fingerprint,
        StrandKind.MANIFEST_ENTRY: surface.manifest_entry.hex(),
        StrandKind.AUDIT_TRAIL: f"ledger event {surface.seq}",
        StrandKind.SERIALIZATION_MARKER: surface.marker.hex(),
    }
    in_vault = None
    if strands.CHANGED in faults or not surface:
        with suppress(OSError):
            data = store.vault.read(path, _LARGEST_SHOWN + 1)
            in_vault = data if len(data) <= _LARGEST_SHOWN else None
    threads = gate.threads.of(path, gate.policy.rule(path))
    knot = views.Knot(
        weft=_weft(store, gate, path, [path]),
        version=surface.version if surface else None,
        ids={each.writer: str(each.id) for each in threads},
        strands=[
            views.Strand(
                kind=kind.value, evidence=evidence[kind] if evidence else "", fault=failed.get(kind)
            )
            for kind in StrandKind
        ],
        channels=[channel.value for channel in threads[0].holds_under],
        message=trouble.message if trouble else None,
        detected_on=tension.channel.value if tension else None,
        is_revoked=isinstance(tension, Snapped) and tension.reason == SnapReason.REVOKED,
        in_vault=in_vault,
        in_vault_hash=None if in_vault is None else blake3(in_vault).hexdigest(),
    )
    return Done(knot)
