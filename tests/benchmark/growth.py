"""What must not get slower as files, history and other work grow."""

import os
import statistics
from contextlib import closing
from functools import partial

from blake3 import blake3

from tests.benchmark import works
from tests.benchmark.places import KIB, MIB, text
from tests.benchmark.stalls import reads_during
from tests.benchmark.timing import compared, interleaved, line, spelled, summary
from tests.coven_threads.samples import PERMIT, ask, thread, weave
from tests.wards import populate
from wardfs.client.ward import send_signed
from wardfs.messages import carry
from wardfs.store.events.ledger import Entry
from wardfs.store.store import Store


def _name(number):
    return f"memory/{number % 100}/{number}.md"


def _notes(count, size):
    def fill(folder):
        for number in range(count):
            populate(folder, {_name(number): text(size, number)})
        populate(folder, {"MEMORY.md": text(16 * KIB)})

    return fill


def large_ward(places):
    """Its events are real ones, hashed and signed, but they are written without the mount."""
    surfaces, events = places.sized((50_000, 1_000_000), (20, 100))

    def age(record):
        with closing(Store(record.state)) as store:
            while (head := store.ledger.head()) < events:
                with store.db.transaction():
                    for seq in range(head, min(head + 20_000, events)):
                        where, chain = _name(seq % surfaces), ("bash[812]", "node[790]")
                        said = ("write", "familiar", where, "Mutation", "refused", "a benchmark")
                        store.ledger.append(Entry(*said, uid=1000, chain=chain))

    ward = places.ward("large", _notes(surfaces, KIB), age, is_kept=True)
    return ward, f"{surfaces:,} surfaces and {events:,} events"


def _middling_ward(places):
    count = places.sized(5000, 20)
    if places.sized(False, True):
        return large_ward(places)[0], count
    return places.ward("middling", _notes(count, 16 * KIB), is_kept=True), count


def verdict(places):
    many = places.sized(10_000, 100)
    weaves = {
        name: weave(*(thread(f"note{n}") for n in range(size)))
        for name, size in (("wardfs", many), ("at 4", 4))
    }
    assert all(ask(each, "note3") == PERMIT for each in weaves.values())
    each = {name: partial(ask, woven, "note3") for name, woven in weaves.items()}
    taken = interleaved(each, places.sized(50, 1), 200)
    yield compared(f"a core verdict at {many:,} threads", taken, "at 4", 2)


def scale(places):
    large, what = large_ward(places)
    tops = {"wardfs": large.dir, "new ward": places.ward("small").dir}
    data, folder = text(16 * KIB), f"memory/run{os.getpid()}"
    for top in tops.values():
        populate(top, {f"{folder}/day.md": "\n", f"{folder}/kept.md": data})
    for name, work in (
        ("append", lambda at: works.append(f"{at}/day.md")),
        ("replace", lambda at: works.replace(f"{at}/kept.md", works.edited(data))),
        ("create", works.create),
    ):
        each = {name: partial(work, top / folder) for name, top in tops.items()}
        taken = interleaved(each, places.sized(20, 1), places.sized(20, 2))
        yield compared(f"{name}, at {what}", taken, "new ward", 1.5)


def long(places):
    size, top = places.sized(32, 1), places.ward("ward").dir
    files = {"wardfs": top / "memory/long.md", "4 KiB": top / "memory/short.md"}
    works.write(files["wardfs"], text(MIB) * size)
    works.write(files["4 KiB"], text(4 * KIB))
    each = {name: partial(works.append, file) for name, file in files.items()}
    taken = interleaved(each, places.sized(30, 1), places.sized(10, 2))
    yield compared(f"an append to a {size} MiB surface", taken, "4 KiB", 1.5)


def busy(places):
    ward, count = _middling_ward(places)
    out, path = places.scratch / "out.weave", str(ward.dir / "MEMORY.md")

    def export():
        """The daemon's part. Reads during the rest would only dilute the figure."""
        send_signed(ward.client, carry.Export(file=str(out)))

    verifying = f"`verify` of {count:,} surfaces"
    for what, work in ((verifying, ward.client.verify), ("their export", export)):
        yield reads_during(what, path, work, 1, places.sized(10_000, 50), 10)


def mount(places):
    (ward, count), small = _middling_ward(places), places.ward("small")
    wards = {"wardfs": ward, "start-up": small}

    def hash_all():
        for number in range(count):
            with open(f"{ward.record.vault}/{_name(number)}", "rb") as file:
                blake3(file.read()).digest()

    each = {name: it.mount for name, it in wards.items()} | {"hashing": hash_all}
    taken = interleaved(
        each, places.sized(7, 1), 1, lambda name: name in wards and wards[name].unmount()
    )
    ours, start, hashing = (statistics.median(taken[name]) for name in each)
    beside = f"start-up {spelled(start)}; hashing {spelled(hashing)}"
    ratio, what = (ours - start) / hashing, f"mount {count:,} surfaces of 16 KiB, less start-up"
    yield line(what, summary(taken["wardfs"]), beside, f"{ratio:.2f}", 5, ratio <= 5)


ROWS = (verdict, scale, long, busy, mount)
