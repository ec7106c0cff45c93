"""A familiar that will not stop: `python flooders.py NAME TIMES`, in the ward or by its socket.

Each flooder yields once for every attempt. After TIMES of them the script prints a line, and goes
on until its standard input closes. It then prints how often it got each answer.
"""

import errno
import itertools
import json
import os
import resource
import select
import socket
import sys
from collections import Counter, deque
from contextlib import suppress

KEPT = []  # descriptors, open until the end


def answer(call, *arguments):
    try:
        call(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "ok"


def save(path, data, flags=os.O_CREAT | os.O_TRUNC):
    out = os.open(path, os.O_WRONLY | flags)
    try:
        os.write(out, data)
    finally:
        os.close(out)


def keep(path, flags):
    KEPT.append(os.open(path, flags))
    return KEPT[-1]


def identical_refusals(n):
    return answer(save, "protected/soul.md", b"x")


def different_refusals(n):
    with open("/proc/self/comm", "w") as name:
        name.write(f"tool{n}")
    path = "protected/soul.md" if n % 3 else f"protected/{n:0200}.md"
    return answer(save, path, b"x")


def different_proposals(n):
    return answer(save, f"reviewed/{n}.md", os.urandom(2000).hex().encode())


def superseding_proposals(n):
    return answer(save, "reviewed/rules.md", b"rules\n" + b"a" * (n + 1))


def large_proposals(n):
    return answer(save, f"reviewed/{n}.md", os.urandom(1 << 20))


def open_files(n):
    path, flags = [("free/a", os.O_RDONLY), ("kept/notes.md", os.O_RDWR), ("free", 0)][n % 3]
    return answer(keep, path, flags)


def deleted_files(n):
    def keep_and_delete():
        os.mknod(path := f"free/{n}")
        keep(path, os.O_PATH)
        os.unlink(path)

    return answer(keep_and_delete) if len(KEPT) < 19_000 else answer(os.stat, "free/a")


def open_versions(n):
    def rewrite_and_keep():
        save("logged/text.md", b"%9d" % n + bytes(1 << 20))
        keep("logged/text.md", os.O_RDONLY)

    return answer(rewrite_and_keep)


def open_listings(n):
    return answer(lambda: KEPT.append(listing := os.scandir("free/many")) or next(listing))


def held_appends(n):
    return answer(lambda: os.write(keep("reviewed/large.md", os.O_WRONLY | os.O_APPEND), b"more"))


LINKS = deque()


def _connect(most=1000):
    """Never waits, and hangs up its oldest connection once it has `most`."""
    link = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
    if link.connect_ex("control.sock"):
        link.close()
        select.select([], [], [], 0.001)
        return None
    LINKS.append(link)
    if len(LINKS) > most:
        LINKS.popleft().close()
    return link


def _asking(*requests):
    def flood(n):
        if link := _connect():
            request = json.dumps(requests[n % len(requests)]).replace("#", str(n))
            return answer(link.send, json.dumps({"request": request}).encode() + b"\n")
        return None

    return flood


def idle_connections(n):
    return _connect() and "ok"


def slow_connections(n):
    link = _connect()
    for each in itertools.islice(reversed(LINKS), 20):
        with suppress(OSError):
            each.send(b"[" * 3000)
    return link and "ok"


def huge_connections(n):
    if link := _connect(20):
        link.settimeout(5)
        with suppress(OSError):
            for _ in range(200):
                link.sendall(b"[]," * 350_000)
            return "all taken"
        return "cut off"
    return None


unread_answers = _asking({"op": "show", "path": "reviewed/large.md"})
long_queries = _asking({"op": "verify"}, {"op": "status"}, {"op": "log", "limit": 1000})
unsigned_commands = _asking({"op": "rm", "path": "#.md"}, {"op": "upload", "length": 1 << 26})


def main(name, times, user=None):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    if user:
        os.setuid(int(user))
    answers = Counter()
    for n in itertools.count():
        if told := globals()[name](n):
            answers[told] += 1
            if answers.total() == int(times):
                print(flush=True)
        if select.select([sys.stdin], [], [], 0)[0]:
            break
    print(json.dumps(answers), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
