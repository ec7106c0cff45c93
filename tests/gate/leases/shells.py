"""A shell that stays under `wardfs as-owner`, and runs a line at a time."""

import subprocess
from contextlib import contextmanager

EACH_LINE = 'echo ready; while read -r line; do eval "$line" </dev/null >&2; echo $?; done'


class LeasedShell:
    def __init__(self, process):
        self.process = process

    def works(self, line):
        print(line, file=self.process.stdin, flush=True)
        return self.process.stdout.readline() == "0\n"

    def end(self):
        """What it, and then `as-owner`, printed on standard error."""
        return self.process.communicate(timeout=60)[1]


@contextmanager
def leased(ward, *options):
    command = ["wardfs", "as-owner", *options, "--", "bash", "-c", EACH_LINE]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=ward.dir, env=ward.env, text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "ready\n", process.stderr.read()
            yield LeasedShell(process)
        finally:
            process.kill()


def undo_as_told(ward, told, expect=0):
    command = told.rpartition("To take this back: ")[2].splitlines()[0]
    done = ward.shell(command, cwd=ward.base if " -C " in command else ward.dir)
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout


def last_commit(ward, path):
    return [e for e in ward.client.log(path) if e.decision == "permitted" and e.hash][-1]
