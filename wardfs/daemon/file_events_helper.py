"""The helper that `wardfs.fs.file_events` describes. It runs as a bare script, to start quickly."""

import os
import sys


def main() -> None:
    fields = sys.stdin.buffer.read().split(b"\0")
    for call, path in zip(fields[::2], fields[1::2], strict=False):
        try:
            if call == b"unlink":
                os.unlink(path)
            elif call == b"rmdir":
                os.rmdir(path)
            elif call == b"mkdir":
                os.mkdir(path)
            elif call == b"create":
                os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL))
            else:
                os.utime(path, follow_symlinks=False)
                descriptor = os.open(path, os.O_WRONLY | os.O_NOFOLLOW)
                os.ftruncate(descriptor, os.fstat(descriptor).st_size)
                os.close(descriptor)
        except OSError:
            continue  # the name has changed again, through the mount, and watchers saw that


if __name__ == "__main__":
    main()
