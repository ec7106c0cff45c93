"""Prints the time and memory of a diff and a merge: `python -m tests.diff.benchmark [LINES]`.

Memory is measured with `--memory`, in a second and slower run. It leaves out the texts themselves.
"""

import sys
import time
import tracemalloc
from collections import deque

from tests.diff.shapes import SHAPES
from wardfs.diff import hunks, merged

LIMIT = 64 << 20


def measured(work):
    began = time.process_time()
    work()
    seconds = time.process_time() - began
    if "--memory" not in sys.argv:
        return f"{seconds:.3f} s"
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds:.3f} s, {peak / 2**20:.0f} MiB"


def row(name, old, new):
    diff = measured(lambda: deque(hunks(old, new), 0))
    merge = measured(lambda: merged(old, old + b"later\n", new, keeps_lines=True))
    print(f"| {name} | {len(old) / 2**20:.1f} MiB | {diff} | {merge} |", flush=True)


def main():
    """With no number, each text is as large as a guarded file may be."""
    count = next((int(each) for each in sys.argv[1:] if each.isdecimal()), None)
    deque(hunks(b"a", b"b"), 0)  # loads the library
    for name, shape in SHAPES.items():
        lines = count or LIMIT // (1 if "blank" in name else 2 if "letters" in name else 62)
        row(name, *map(joined, shape(lines)[:2]))


def joined(lines):
    return b"".join(b"".join(lines[n : n + 10**5]) for n in range(0, len(lines), 10**5))


if __name__ == "__main__":
    main()
