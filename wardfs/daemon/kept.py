"""`python -m wardfs.daemon.kept STATE MODE FD`: a daemon, as the keeper at FD's other end runs it.

Keepers outlive upgrades, so this name and these arguments must stay.
"""

import gc
import logging
import os
import resource
import sys
from contextlib import suppress
from pathlib import Path

from wardfs import libc
from wardfs.errors import NoDaemon, WardError
from wardfs.keeper.children import UNIT


def main(state: str, mode: str, descriptor: str) -> int:
    """Returns the exit status. EX_CONFIG says that starting again would not help."""
    libc.hide_memory()
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"  # no stranger's code, and no search for it
    gc.disable()
    from wardfs.daemon import log_file, mounting, process
    from wardfs.daemon.handover import CannotResume, held_store
    from wardfs.daemon.keeper_link import Dismissed, KeeperLink
    from wardfs.home import Record

    gc.freeze()  # modules live for ever, and no collection need look at them again
    gc.enable()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    keeper, folder = KeeperLink(int(descriptor), is_unit=mode == UNIT), Path(state)
    log_file.keep_for(folder, mode)
    try:
        with suppress(WardError, OSError):  # it is met again, when it can be mended or told of
            mounting.prepare(Record.read(folder))
        keeper.wait_for_turn()
        return int(not process.run(held_store.record(folder, keeper), keeper))
    except Dismissed:
        return 0
    except (WardError, OSError) as error:
        logging.error("%s", error)
        keeper.failed(str(error))
        is_first_of_unit = mode == UNIT and not keeper.is_successor
        is_lasting = is_first_of_unit and not isinstance(error, NoDaemon | OSError)
        return os.EX_CONFIG if is_lasting or isinstance(error, CannotResume) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
