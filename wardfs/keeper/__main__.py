"""`python -m wardfs.keeper STATE FRONT MODE [FD]`. On FD it writes `ready`, or why it is not."""

import os
import sys

from wardfs.keeper.children import Children
from wardfs.keeper.process import Keeper
from wardfs.keeper.readiness import Readiness


def main(state: str, front: str, mode: str, report_to: str | None = None) -> int:
    if report_to:
        os.set_inheritable(int(report_to), False)
    children = Children(state, mode, is_system=front != state)
    return Keeper(front, children, Readiness(int(report_to) if report_to else None)).run()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
