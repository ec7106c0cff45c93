"""Long work, written as a generator that yields between its steps so that the mount is served."""

from collections.abc import Generator, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")
Y = TypeVar("Y")

Work = Generator[None, None, T]


class Stepper(Generic[Y, T]):
    """Takes a generator's steps as it is iterated over, and then has its `result`."""

    result: T

    def __init__(self, work: Generator[Y, None, T]) -> None:
        self._steps = self._keeping_result(work)
        self.close = self._steps.close

    def __iter__(self) -> Iterator[Y]:
        return self._steps

    def _keeping_result(self, work: Generator[Y, None, T]) -> Generator[Y, None, None]:
        self.result = yield from work


def at_once(work: Generator[Y, None, T]) -> T:
    """Take all the steps, and return the result."""
    for _ in (stepper := Stepper(work)):
        pass
    return stepper.result
