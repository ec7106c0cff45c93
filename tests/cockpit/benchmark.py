"""A page's time with 100,000 events against its time with 100: `python -m tests.cockpit.benchmark`.

Both wards are real mounts, filled by appends to ten notes. Requests to their two cockpits take
turns, so that noise falls on both. It exits 1 if a ratio is over 2.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.cockpit.browsers import at, cockpit_of
from tests.wards import SAMPLE, MountedWard

ROUNDS = 60
NOTE = "memory/0.md"
APPENDS = """
import sys
notes = [open(f"memory/{n}.md", "ab", buffering=0) for n in range(10)]
for n in range(int(sys.argv[1])):
    notes[n % 10].write(b"- note %d\\n" % n)
"""
PAGES = {
    "first page": ("", {}),
    "files": ("files", {}),
    "text": ("text", {"path": "SOUL.md"}),
    "thread": ("thread", {"path": NOTE}),
    "proposals": ("proposals", {}),
    "proposal": ("proposal", {"id": 1}),
    "file": ("file", {"path": NOTE}),
    "compare": ("compare", {"path": NOTE, "to": 2}),
    "ledger": ("ledger", {}),
    "ledger, oldest page": ("ledger", {"before": 60}),
    "ledger of one file": ("ledger", {"path": "SOUL.md"}),
    "ledger, common word": ("ledger", {"q": "append"}),
    "ledger, rare word": ("ledger", {"q": "protected"}),
    "ledger, held only": ("ledger", {"kind": "held"}),
}


@contextmanager
def filled(events, files=SAMPLE):
    with tempfile.TemporaryDirectory() as base:
        ward = MountedWard(Path(base), files)
        try:
            ward.shell("echo x >> SOUL.md; echo x >> AGENTS.md")
            while (lacking := events - ward.client.log(limit=1)[0].seq) > 0:
                ward.rewind_watchdog()
                command = [sys.executable, "-c", APPENDS, str(min(lacking, 1000))]
                subprocess.run(command, cwd=ward.dir, check=True)
            with cockpit_of(ward) as cockpit:
                yield ward, cockpit
        finally:
            ward.clean_up()


def seconds(ward, cockpit, page, values, *, whole=False):
    """With `whole`, until the page has nothing more to look for."""
    ward.rewind_watchdog()
    began = time.perf_counter()
    answer = cockpit.get(at(ward, page, **values), x_wants="rest" if whole else "page")
    taken = time.perf_counter() - began
    assert answer.status == 200
    if whole and "data-unfinished" in answer.text:
        taken += seconds(ward, cockpit, page, values, whole=True)
    return taken


def medians(wards, page, values):
    rounds = [[seconds(*each, page, values) for each in wards] for _ in range(ROUNDS)]
    return [1000 * statistics.median(times) for times in zip(*rounds, strict=True)]


def main():
    worst = 0
    with filled(100_000) as large, filled(100) as small:
        print(f"{'ms':24}{100:>8,}{100_000:>9,}  ratio")
        for name, (page, values) in PAGES.items():
            few, many = medians((small, large), page, values)
            worst = max(worst, many / few)
            print(f"{name:24}{few:8.1f}{many:9.1f}{many / few:7.2f}", flush=True)
        large[1].post(at(large[0], "recheck"))
        print(f"checking the whole chain: {seconds(*large, 'ledger', {}, whole=True):.1f} s")
        print(f"a digest of all events: {seconds(*large, '', {}, whole=True):.2f} s")
        rare = PAGES["ledger, rare word"]
        print(f"searching all events: {seconds(*large, *rare, whole=True):.2f} s")
    notes = {f"memory/{n}.md": "a note\n" for n in range(5000)}
    with filled(0, SAMPLE | notes) as wide, filled(0) as narrow:
        few, many = medians((narrow, wide), "", {})
        print(f"first page: {few:.1f} ms, and with 5,000 notes {many:.1f} ms")
    return worst > 2


if __name__ == "__main__":
    sys.exit(main())
