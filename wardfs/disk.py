"""Descriptors that are closed again, and files that are written so as to outlast a crash."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path


@contextmanager
def closed_after(descriptor: int) -> Iterator[int]:
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def closed_on_failure(descriptor: int | None) -> Iterator[None]:
    try:
        yield
    except BaseException:
        if descriptor is not None:
            os.close(descriptor)
        raise


def opened_folder(folder: Path) -> AbstractContextManager[int]:
    return closed_after(os.open(folder, os.O_RDONLY | os.O_DIRECTORY))


def sync_folder(folder: Path) -> None:
    with opened_folder(folder) as descriptor:
        os.fsync(descriptor)


def create(file: Path, data: bytes, mode: int, *, sync: bool = True) -> None:
    """Write a file that does not exist yet, with that mode whatever the umask."""
    with open(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as out:
        os.fchmod(out.fileno(), mode)
        out.write(data)
        out.flush()
        if sync:
            os.fsync(out.fileno())


def replace(file: Path, data: bytes, mode: int, *, sync: bool = True) -> None:
    """Write a file whole or not at all. Its name is on disk once its folder is synced."""
    (draft := file.with_name(f".{file.name}.new")).unlink(missing_ok=True)
    try:
        create(draft, data, mode, sync=sync)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
