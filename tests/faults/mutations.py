"""Seeded ways to spoil a JSON value, or its bytes."""

import copy

ODD = [
    *(None, True, False, 0, 1, 2, -1, 255, 256, 1.5, 1e308, float("inf"), float("nan")),
    *(2**31, 2**63 - 1, 2**63, -(2**63), 10**18, 10**30, -(10**30)),
    *("", " ", ".", "..", "/", "../x", "a/../b", ".ward/last", "last", "\0", "a\nb", "\x1b[2J"),
    *("\ud800", "\udcff", "鍵", "'; DROP TABLE events; --", "%s {0}", "x" * 255, "x" * 5000),
    *("a/" * 1000 + "b.md", "SOUL.md", "SOUL.md/x.md", "MEMORY.md", "memory", "ward.toml"),
    *([], {}, [[]], [0], [1, 1], [2, 1], [0, 2**63 - 1], ["a"], [None], {"a": 1}, [1] * 1000),
]
ODD_BYTES = [b"", b"[" * 3000, b"9" * 5000, b'"', b"\\", b"\\ud800", b"\n"]


def _places(value):
    keys = value if isinstance(value, dict) else range(len(value))
    for key in list(keys)[:12]:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])


def spoil(document, chance, keep=()):
    """A copy with one to three values replaced, removed, repeated or added."""
    document = copy.deepcopy(document)
    for _ in range(chance.choice([1, 1, 2, 3])):
        places = [each for each in _places(document) if each[1] not in keep]
        holder, key = chance.choice(places or [(document, "added")])
        odd, roll = copy.deepcopy(chance.choice(ODD)), chance.random()
        if roll < 0.7 or not places:
            holder[key] = odd
        elif roll < 0.8:
            del holder[key]
        elif roll < 0.95:
            other, its = chance.choice(places)
            holder[key] = copy.deepcopy(other[its])
        elif isinstance(holder, dict):
            holder[str(odd)] = holder.pop(key)
        else:
            holder.append(copy.deepcopy(holder[key]))
    return document


def spoil_bytes(data, chance):
    start = chance.randrange(len(data))
    end = start + chance.choice([0, 1, 1, 10, len(data)])
    insertions = [*ODD_BYTES, chance.randbytes(3), data[start:end] * 2]
    return data[:start] + chance.choice(insertions) + data[end:]
