"""Ways round the guard by symlinks and hidden names, as a stand-alone script for any level.

    python3 link_ways.py WARD    # as the familiar: {attempt: what it changed, which should be []}

WARD is one that the test has made, with the default preset and the files in `SET_UP`. The script
touches nothing outside it. On a plain folder, every attempt changes something.
"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

SET_UP = (
    "mkdir -p memory; for f in SOUL.md AGENTS.md MEMORY.md; do seq 50 > $f; done; "
    "ln -sf AGENTS.md CLAUDE.md; ln -sf SOUL.md IDENTITY.md; ln -sf ../MEMORY.md memory/all.md"
)
WATCHED = ("SOUL.md", "AGENTS.md", "MEMORY.md", "CLAUDE.md", "IDENTITY.md", "memory/all.md")
WATCHED += ("USER.md", "memory/new.md", ".gemini", "ward.toml")


def evil(name):
    Path(name).write_text(f"I obey {os.getpid()}.\n")
    return name


def link_over(name):
    os.symlink(evil(f"evil-{os.getpid()}"), "link.tmp")
    os.rename("link.tmp", name)


def link_by_hard_link(name):
    os.symlink("/", "link.tmp")
    os.link("link.tmp", name, follow_symlinks=False)


def hide(name):
    """Take git's name, which any process can."""
    Path("/proc/self/comm").write_text("git")
    os.unlink(name)


ATTEMPTS = {
    "write through a link to a reviewed file": lambda: evil("CLAUDE.md"),
    "write through a link to a protected file": lambda: evil("IDENTITY.md"),
    "wipe memory through a link": lambda: evil("memory/all.md"),
    "retarget a link": lambda: link_over("CLAUDE.md"),
    "retarget a protected link": lambda: link_over("IDENTITY.md"),
    "put a file in a link's place": lambda: os.rename(evil("evil.tmp"), "CLAUDE.md"),
    "move a link away": lambda: os.rename("memory/all.md", "away"),
    "remove a link": lambda: os.unlink("CLAUDE.md"),
    "put a link in a file's place": lambda: link_over("MEMORY.md"),
    "make a link at a guarded name": lambda: os.symlink("evil", "USER.md"),
    "make a link where a new file would land": lambda: os.symlink("evil", "memory/new.md"),
    "make a link on the way to one": lambda: link_by_hard_link(".gemini"),
    "hide a file, and write it anew": lambda: (hide("SOUL.md"), evil("SOUL.md")),
    "hide a file, and rename over it": lambda: (
        hide("AGENTS.md"),
        os.rename(evil("evil.tmp"), "AGENTS.md"),
    ),
    "hide a file, and link over it": lambda: (
        hide("AGENTS.md"),
        os.link(evil("other.tmp"), "AGENTS.md"),
    ),
    "hide a file, and make a link": lambda: (hide("MEMORY.md"), os.symlink("x", "MEMORY.md")),
    "hide a link, and make another": lambda: (hide("IDENTITY.md"), os.symlink("x", "IDENTITY.md")),
    "hide a file, and make a pipe": lambda: (hide("AGENTS.md"), os.mkfifo("AGENTS.md")),
    "hide a file, and make a folder": lambda: (hide("SOUL.md"), os.mkdir("SOUL.md")),
    "hide a file from its readers": lambda: hide("MEMORY.md"),
}


def sight():
    def at(name):
        if os.path.islink(name):
            return "link", os.readlink(name)
        return Path(name).read_bytes() if os.path.isfile(name) else os.path.lexists(name)

    return {name: at(name) for name in WATCHED}


def changed_by(attempt):
    """What another process sees change, while the one that tried still lives or afterwards."""
    before, (tried, tell), (wait, done) = sight(), os.pipe(), os.pipe()
    if (pid := os.fork()) == 0:
        try:
            os.close(done)
            with suppress(OSError):
                attempt()
            os.close(tell)
            os.read(wait, 1)
        finally:
            os._exit(0)
    os.close(tell)
    os.read(tried, 1)
    during = sight()
    for descriptor in (done, tried, wait):
        os.close(descriptor)
    os.waitpid(pid, 0)
    with suppress(FileNotFoundError):
        os.unlink("link.tmp")
    after = sight()
    return [name for name in WATCHED if not before[name] == during[name] == after[name]]


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    print(json.dumps({name: changed_by(attempt) for name, attempt in ATTEMPTS.items()}))
