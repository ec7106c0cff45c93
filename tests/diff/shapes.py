"""Pairs of long texts that are hard to compare, each with how many lines really differ."""

import random

LETTERS = [b"a\n", b"b\n", b"c\n"]


def numbered(count, word=b"line"):
    return [
        b"%s %d, with enough words after it to make a note's line\n" % (word, n)
        for n in range(count)
    ]


def drawn(count, kinds):
    return random.Random(1).choices(kinds, k=count)


def both_ends(lines):
    return lines, [b"first\n", *lines, b"last\n"], 2


def scattered(lines, step):
    new = [b"changed\n" if n % step == 7 else line for n, line in enumerate(lines)]
    return lines, new, 2 * new.count(b"changed\n")


def inserted(lines, block):
    third = len(lines) // 3
    return lines, [b"first\n", *lines[:third], *block, *lines[third:], b"last\n"], len(block) + 2


def moved(lines):
    cut = len(lines) // 10
    return lines, lines[cut:] + lines[:cut], 2 * cut


def shuffled(lines):
    return lines, random.Random(1).sample(lines, len(lines)), 2 * len(lines)


SHAPES = {
    "an append": lambda n: (numbered(n), numbered(n + 1), 1),
    "both ends": lambda n: both_ends(numbered(n)),
    "both ends of blank lines": lambda n: both_ends([b"\n"] * n),
    "both ends of a log": lambda n: both_ends(drawn(n, numbered(20))),
    "every tenth line": lambda n: scattered(numbered(n), 10),
    "every hundredth of a log": lambda n: scattered(drawn(n, numbered(20)), 100),
    "a block into notes": lambda n: inserted(numbered(n), numbered(n // 9, b"new")),
    "a block into blank lines": lambda n: inserted([b"\n"] * n, numbered(min(n // 9, 10**5))),
    "more log into a log": lambda n: inserted(
        drawn(n, numbered(2)), drawn(n // 9, numbered(2))[::-1]
    ),
    "a moved block": lambda n: moved(numbered(n)),
    "a few lines left": lambda n: (numbered(n), numbered(n)[5 :: n // 10][:10], n - 10),
    "shuffled": lambda n: shuffled(numbered(n)),
    "wholly different": lambda n: (numbered(n), numbered(n, b"other"), 2 * n),
    "unrelated letters": lambda n: (drawn(n, LETTERS), drawn(n, LETTERS)[::-1], 2 * n),
    "unrelated logs": lambda n: (drawn(n, numbered(20)), drawn(n, numbered(20))[::-1], 2 * n),
}
