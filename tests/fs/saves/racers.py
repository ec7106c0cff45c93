"""Programs that race on one file: racers.py ROLE FILE ARGUMENT."""

import json
import os
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

ROUNDS = 60


def version(word, number):
    """It names its own length, so that a mix of two or a part of one shows."""
    lines = 200 + number * 997 % 3000
    return f"{word} {number} {lines}\n".encode() * lines


def append(file, name):
    with open(file, "ab", buffering=0) as out:
        for number in range(200):
            out.write(f"{name} {number}\n".encode())


def save(file, word):
    """In pieces, by each route in turn."""
    for number in range(ROUNDS):
        data, route = version(word, number), number % 3
        target = f"{file}.{os.getpid()}.tmp" if route == 2 else file
        with suppress(PermissionError):
            with open(target, "r+b" if route == 1 else "wb", buffering=0) as out:
                for start in range(0, len(data), 4000):
                    out.write(data[start : start + 4000])
                out.truncate()
            if route == 2:
                os.replace(target, file)


def read(file, stop):
    """Prints how often it read each first line, or `torn`."""
    seen = Counter()
    while not os.path.exists(stop):
        data = Path(file).read_bytes()
        first = data.partition(b"\n")[0] + b"\n"
        is_whole = len(first.split()) == 3 and data == first * int(first.split()[2])
        seen[first.decode().strip() if is_whole else "torn"] += 1
    print(json.dumps(seen))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
