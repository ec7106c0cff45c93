"""How long readers and the owner wait while the daemon has much else to do."""

import itertools
import multiprocessing
import os
import statistics
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial

from tests.benchmark import works
from tests.benchmark.places import KIB, MIB, text
from tests.benchmark.timing import line, p99, spelled, summary, timed
from tests.wards import populate

_FORK = multiprocessing.get_context("fork")
_CROWD = 32


def reads_during(what, path, work, times, idle_reads, most):
    """The row for one read after another, while a second process does the work."""
    idle, taken = [timed(partial(works.read, path)) for _ in range(idle_reads)], []
    for _ in range(times):
        (other := _FORK.Process(target=work)).start()
        while other.is_alive():
            taken.append(timed(partial(works.read, path)))
        assert other.exitcode == 0
    ratio, ours = p99(taken) / p99(idle), f"{summary(taken)}, worst {spelled(max(taken))}"
    what = f"p99 of a read during {what}"
    return line(what, ours, f"idle {summary(idle)}", f"{ratio:.2f}", most, ratio <= most)


def prose(size):
    """Texts of different sizes share no line, which would count as moved from one to the other."""
    return b"".join(text(min(MIB, size), size + part) for part in range(max(1, size // MIB)))


def edit_both_ends(file):
    """Read it, and save it with another first and last line."""
    body, stamp = file.read_bytes(), b"Updated at %020d\n" % time.time_ns()
    works.write(file, stamp + body[len(stamp) : -len(stamp)] + stamp, sync=True)


def _overwrite(file):
    with suppress(PermissionError):
        works.write(file, b"All that is left: %012d" % os.getpid(), sync=True)
        sys.exit("It was not held.")


def large(places):
    top, sizes = places.ward("ward").dir, places.sized((32, 2, 8), (1, 1, 1))
    data, held, edited = prose(sizes[0] * MIB), top / "memory/held.md", top / "memory/edited.md"
    works.write(held, prose(places.sized(sizes[1] * MIB, KIB)))
    works.write(edited, prose(places.sized(sizes[2] * MIB, 2 * KIB)))

    def commit():
        works.write(top / f"memory/big{os.getpid()}.md", data, sync=True)

    for what, work, times in (
        (f"another file's {sizes[0]} MiB commit", commit, 3),
        (f"a held save over {sizes[1]} MiB, as others wait", partial(_overwrite, held), 12),
        (f"an edit at both ends of {sizes[2]} MiB", partial(edit_both_ends, edited), 5),
    ):
        counts = places.sized((times, 10_000), (1, 50))
        yield reads_during(what, str(top / "MEMORY.md"), work, *counts, 25)


@contextmanager
def _crowd(top, count):
    """So many writers, and so many readers, none of whom ever pauses."""

    def repeat(work, path):
        while True:
            work(path)

    jobs = [(works.append, top / f"memory/{n}.md") for n in range(count)]
    jobs += [(works.read, top / f"memory/read{n}.md") for n in range(count)]
    processes = [_FORK.Process(target=repeat, args=job, daemon=True) for job in jobs]
    for each in processes:
        each.start()
    try:
        yield
        assert all(each.is_alive() for each in processes)
    finally:
        for each in processes:
            each.kill()
            each.join()


def _commands(ward):
    """Each of the owner's commands, with what must be done before it."""
    serial = itertools.count()

    def deciding(how):
        with suppress(PermissionError):
            works.write(ward.dir / "USER.md", b"Number %d\n" % next(serial), sync=True)
        return how, str(ward.client.proposals()[-1].id)

    plain = (("status",), ("log",), ("proposals",), ("show", "MEMORY.md"), ("digest",), ("verify",))
    return {each[0]: partial(tuple, each) for each in plain} | {
        "put": lambda: ("put", "SOUL.md"),
        "approve": partial(deciding, "approve"),
        "reject": partial(deciding, "reject"),
    }


def crowd(places):
    """The idle times are taken afterwards, so that the ward has all that the crowd wrote."""
    count, rounds = places.sized((_CROWD, 3), (1, 1))
    notes = {f"memory/read{n}.md": text(16 * KIB, n) for n in range(count)}
    first = {"SOUL.md": "Me.\n", "USER.md": "Ida.\n", "MEMORY.md": text(16 * KIB)}
    ward = places.ward("crowded", partial(populate, files=notes | first))
    commands = dict(itertools.islice(_commands(ward).items(), places.sized(None, 1)))

    def times():
        taken = {name: [] for name in commands}
        for _, (name, prepare) in itertools.product(range(rounds), commands.items()):
            taken[name].append(
                timed(
                    partial(
                        ward.command, "-C", ward.dir, *prepare(), input=f"I am {time.time()}.\n"
                    )
                )
            )
        return taken

    with _crowd(ward.dir, count):
        busy = times()
    idle = {name: statistics.median(taken) for name, taken in times().items()}
    ratios = {name: max(busy[name]) / idle[name] for name in commands}
    crowded = f"under {count} writers and {count} readers"
    for what, name in (
        (f"the owner's slowest command {crowded}", max(commands, key=lambda x: max(busy[x]))),
        ("the command that they slow most", max(ratios, key=ratios.get)),
    ):
        ours, ratio = f"`{name}`, worst {spelled(max(busy[name]))}", ratios[name]
        yield line(what, ours, f"idle {spelled(idle[name])}", f"{ratio:.2f}", 10, ratio <= 10)


ROWS = (large, crowd)
