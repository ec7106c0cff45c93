"""What screens add to an append, and blame against git's: `python -m tests.benchmark.provenance`.

Screens run in the daemon, so their own time is set against that of an append through the mount.
"""

import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.wards import MountedWard
from wardfs.gate.rules import screens

VERSIONS = 10_000
LINES = {"ASCII": ("- Ida likes trains. " * 10)[:199], "Chinese": "\u7528\u6237\u559c" * 22 + "."}


def median(work, times):
    taken = []
    for _ in range(times):
        began = time.perf_counter()
        work()
        taken.append(time.perf_counter() - began)
    return statistics.median(taken)


def screen_cost(ward):
    for name, line in LINES.items():
        data = f"{line}\n".encode()
        for size in (4 << 10, 32 << 20):
            path, text = f"memory/{name}{size}.md", bytearray(b"- an older line\n" * (size // 16))
            ward.client.put(path, bytes(text))
            with (ward.dir / path).open("ab", buffering=0) as file:
                whole = median(lambda data=data: file.write(data), 1000)
            own = median(
                lambda p=path, t=text, d=data: screens.run(screens.Changed.by_append(p, t, d)), 1000
            )
            print(f"screens, {name}, {size:,} B: {own * 1e6:.0f} us, +{own / (whole - own):.1%}")


def histories(chance):
    """Each gives the next text from the last one's lines."""

    def appending(lines, n):
        lines.append(f"- fact {n} is {chance.random()}\n")

    def editing(lines, n):
        if len(lines) < 300 or n % 4 == 0:
            appending(lines, n)
        else:
            lines[chance.randrange(len(lines))] = f"- changed {n} to {chance.random()}\n"

    def stamping(lines, n):
        lines[:1] = [f"Last updated: {n}\n"]
        appending(lines, n)

    return {"appends": appending, "edits": editing, "both-ends": stamping}


def blame_cost(ward, base):
    for name, change in histories(random.Random(1)).items():
        path, lines, repository = f"{name}.md", [], base / name
        subprocess.run(["git", "init", "-q", "-b", "main", repository], check=True)
        git = ["git", "-C", repository]
        with subprocess.Popen([*git, "fast-import", "--quiet"], stdin=subprocess.PIPE) as importer:
            for n in range(VERSIONS):
                change(lines, n)
                text = "".join(lines).encode()
                (ward.dir / "x.tmp").write_bytes(text)
                os.rename(ward.dir / "x.tmp", ward.dir / path)
                commit = f"commit refs/heads/main\ncommitter a <a@b> {n} +0000\ndata 0\n"
                importer.stdin.write(f"{commit}M 644 inline {path}\ndata {len(text)}\n".encode())
                importer.stdin.write(text + b"\n")
        ours = median(lambda path=path: ward.wardfs("blame", path), 3)
        theirs = median(
            lambda g=git, p=path: ward.run(*g, "blame", "main", "--", p, timeout=600), 1
        )
        print(
            f"blame, {name}: {ours:.2f} s, and git {theirs:.2f} s: {ours / theirs:.2f}", flush=True
        )


def main():
    with tempfile.TemporaryDirectory() as base:
        ward = MountedWard(Path(base), {"SOUL.md": "I am Wren.\n"})
        try:
            screen_cost(ward)
            blame_cost(ward, Path(base))
        finally:
            ward.clean_up()


if __name__ == "__main__":
    main()
