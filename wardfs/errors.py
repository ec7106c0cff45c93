"""The one error tree. Each kind carries its exit status and the errno that the mount gives."""

import errno


class WardError(Exception):
    """A failure whose message names the thing, the cause and the next step."""

    exit_code = 1
    errno = errno.EIO


class Refused(WardError):
    """The gate, or the daemon, said no."""

    errno = errno.EACCES


class Held(Refused):
    """The change did not land, and is kept as a proposal."""

    def __init__(self, message: str, proposal: int) -> None:
        super().__init__(message)
        self.proposal = proposal


class ReadOnly(Refused):
    """The surface is snapped."""

    errno = errno.EROFS


class OverLimit(Refused):
    """A limit in `[wardfs]` would be passed."""

    errno = errno.EFBIG


class DiskFull(WardError):
    """There is no room left for the store or the vault."""

    errno = errno.ENOSPC


class Unwritable(WardError):
    """The store may be sound, but its disk fails, or another program has locked it."""


class StoreReadOnly(Unwritable):
    """The store's disk or files are read-only."""

    errno = errno.EROFS


class StoreBroken(WardError):
    """The store is missing or damaged."""


class NewerStore(StoreBroken):
    """A later release wrote it."""


class BadInput(WardError):
    """The command line, a file or a request is wrong. Nothing was changed."""

    exit_code = 2
    errno = errno.EINVAL


class NoDaemon(WardError):
    """The ward's daemon does not answer."""

    exit_code = 3
