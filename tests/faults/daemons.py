"""Starting a daemon in a tenth of the time, for tests that kill it often.

Run as a script, this imports the daemon's code once, and then forks the real daemon for each
state folder that it reads on standard input.
"""

import json
import os
import signal
import subprocess
import sys
import traceback
from contextlib import suppress


class Starter:
    def __init__(self):
        command = [sys.executable, "-P", "-X", "utf8", __file__]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._parent = subprocess.Popen(command, cwd="/", text=True, **pipes)

    def start(self, ward):
        asked = [str(ward.record.state), str(ward.record.log), ward.env]
        print(json.dumps(asked), file=self._parent.stdin, flush=True)
        pid, said = json.loads(self._parent.stdout.readline())
        assert said == "ready", said
        ward.pid = pid
        ward.rewind_watchdog()

    def close(self):
        self._parent.stdin.close()
        self._parent.stdout.close()
        self._parent.wait()


def kill(ward):
    """It may be dead already."""
    with suppress(ProcessLookupError):
        ward.kill()
    with ward.record.locked(60):
        ward.pid = None


def _serve():
    from wardfs.daemon.__main__ import main

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for line in sys.stdin:
        state, log, environment = json.loads(line)
        ours, theirs = os.pipe()
        if not (pid := os.fork()):
            try:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                os.environ.clear()
                os.environ.update(environment)
                out = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
                for stream in range(3):
                    os.dup2(out, stream)
                os._exit(main(state, str(theirs)))
            except BaseException:
                traceback.print_exc()
                os._exit(1)
        os.close(theirs)
        with open(ours) as report:
            print(json.dumps([pid, report.read().lstrip("\0")]), flush=True)


if __name__ == "__main__":
    _serve()
