"""Taking turns, so that the machine's moods fall on all alike, and the table's lines."""

import statistics
import time

HEADER = (
    "| Work | wardfs: median (p99) | Beside | Ratio | Target | Met |\n|---|---|---|---|---|---|"
)


def interleaved(works, rounds, batch=1, before=None):
    """The seconds that each call of each work took. A first round warms up, and is dropped."""
    names, taken = list(works), {name: [] for name in works}
    for turn in range(rounds + 1):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            for _ in range(batch):
                if before:
                    before(name)
                taken[name].append(timed(works[name]))
    return {name: times[batch:] for name, times in taken.items()}


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def p99(times):
    return sorted(times)[len(times) * 99 // 100]


def spelled(seconds):
    for unit, scale in (("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"


def summary(times):
    return f"{spelled(statistics.median(times))} ({spelled(p99(times))})"


def line(work, ours, beside, ratio, target, is_met):
    return f"| {work} | {ours} | {beside} | {ratio} | {target} | {'yes' if is_met else '**no**'} |"


def compared(work, taken, other, most, ours="wardfs"):
    """The median of `ours` may be `most` times that of `other`."""
    ratio = statistics.median(taken[ours]) / statistics.median(taken[other])
    beside = "; ".join(
        f"{name} {summary(taken[name])}"
        for name in sorted(taken, key=lambda name: name != other)
        if name != ours
    )
    return line(work, summary(taken[ours]), beside, f"{ratio:.2f}", f"{most:g}", ratio <= most)


def fraction(work, ours, theirs, name, least):
    """The median of `theirs` must be `least` times that of `ours`."""
    gain, beside = statistics.median(theirs) / statistics.median(ours), f"{name} {summary(theirs)}"
    return line(work, summary(ours), beside, f"1/{gain:.1f}", f"1/{least}", gain >= least)
