"""A process that makes each call that it is sent on a guarded file and on its plain twin.

It reads a JSON list a line, of a call's name, a handle's number and the call's arguments, and
answers with the two results. A call that fails gives the name of its errno.
"""

import errno
import fcntl
import json
import os
import sys


def lock(descriptor):
    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


CALLS = {
    "read": lambda descriptor, size: os.read(descriptor, size).decode(),
    "write": lambda descriptor, text: os.write(descriptor, text.encode()),
    "seek": os.lseek,
    "truncate": os.ftruncate,
    "fsync": os.fsync,
    "close": os.close,
    "lock": lock,
    "unlock": lambda descriptor: fcntl.flock(descriptor, fcntl.LOCK_UN),
}


def attempt(call, *arguments):
    try:
        return call(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]


def main():
    handles = {}
    for line in sys.stdin:
        name, number, *arguments = json.loads(line)
        if name == "open":
            flags, files = arguments
            results = handles[number] = [attempt(os.open, file, flags, 0o644) for file in files]
        else:
            results = [attempt(CALLS[name], each, *arguments) for each in handles[number]]
        print(json.dumps(results), flush=True)


if __name__ == "__main__":
    main()
