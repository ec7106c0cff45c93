"""What must grow no faster than the ward: `python -m tests.benchmark.tenfold [ROW...]`.

Each command runs on a ward and on one of ten times the size, through the command line and a real
mount. A command's start-up, which would flatter the ratio, is measured on an empty ward and taken
off both. The long histories are committed by the gate, but without the mount or a sync.
"""

import argparse
import os
import resource
import signal
import statistics
import subprocess
import tempfile
from collections import defaultdict
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from tests.benchmark.places import Places, git, text
from tests.benchmark.timing import HEADER, compared, interleaved, line, spelled, timed
from tests.wards import populate
from wardfs.gate.change import Append, Change, Writer
from wardfs.gate.gate import Gate
from wardfs.store.store import Store

LOG = "memory/log.md"
MOST = 12
TURNS = ("empty", "small") * 2 + ("large",) + ("empty", "small") * 2


def _processor_time(ward):
    """That of the ward's daemon, and of all the programs that this process has waited for."""
    fields = Path(f"/proc/{ward.pid}/stat").read_text().rpartition(")")[2].split()
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    daemon = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return daemon + children.ru_utime + children.ru_stime


def _cost(ward, work):
    before = _processor_time(ward)
    return timed(work), _processor_time(ward) - before


def _in_proportion(what, costs):
    """The verdict goes by the clock. On a busy machine, only the processor's ratio means much."""
    large, small, start = (
        [statistics.median(each) for each in zip(*costs[name], strict=True)]
        for name in ("large", "small", "empty")
    )
    ratio, of_processor = ((a - c) / (b - c) for a, b, c in zip(large, small, start, strict=True))
    ours = f"{spelled(large[0])}, CPU {spelled(large[1])}"
    beside = f"a tenth {spelled(small[0])}" + (
        f"; start-up {spelled(start[0])}" if start[0] else ""
    )
    return line(what, ours, beside, f"{ratio:.1f}, CPU {of_processor:.1f}", MOST, ratio <= MOST)


def _sizes(places, full):
    return {"large": places.sized(full, full // 50), "small": places.sized(full, full // 50) // 10}


def _appended_to(places):
    """Wards with one note of many appends."""

    def age(count, record):
        with closing(Store(record.state)) as store:
            store.db.rows("PRAGMA synchronous = OFF")
            gate, writer = Gate(store), Writer()
            for number in range(count):
                gate.submit(Change((Append(LOG, b"- %d %s" % (number, text(72, number))),), writer))
            store.settle()

    sizes = _sizes(places, 100_000) | {"empty": 2}
    fill = partial(populate, files={LOG: "# Log\n"})
    return sizes["large"], {
        name: places.ward(f"appends{count}", fill, partial(age, count), is_kept=True)
        for name, count in sizes.items()
    }


def _command(places, what, *arguments):
    count, wards = _appended_to(places)
    out, costs = places.scratch / "out", defaultdict(list)
    arguments = [out if each == "FILE" else each for each in arguments]
    for name in TURNS:
        ward = wards[name]
        costs[name].append(_cost(ward, partial(ward.command, "-C", ward.dir, *arguments)))
        out.unlink(missing_ok=True)
    return _in_proportion(f"{what}, {count:,} appends", costs)


def verify(places):
    yield _command(places, "`verify`", "verify")


def backup(places):
    yield _command(places, "`backup`", "backup", "FILE")


def others(places):
    """At a tenth of the size some of these take little more than start-up, so ratios are rough."""
    yield _command(places, "`export`", "export", "FILE")
    yield _command(places, "`log --grep`", "log", "--grep", "- 1 ")
    yield _command(places, "`digest`", "digest", "--since", "10 years ago")
    yield _command(places, "`prune --dry-run` of a version", "prune", "--dry-run", f"{LOG}@2")


def rm(places):
    """Each deletion is held, and joins one proposal. Each turn has a new ward, with cold caches."""

    def notes(count, folder):
        populate(folder, {f"memory/old/{n}.md": text(512, n) for n in range(count)})

    sizes, costs = _sizes(places, 10_000), defaultdict(list, empty=[(0, 0)])
    for turn, name in enumerate(each for each in TURNS if each in sizes):
        ward = places.ward(f"notes{turn}", partial(notes, sizes[name]))
        rules = ward.client.read("ward.toml")  # or the last tenth would be refused, as a flood
        ward.client.put("ward.toml", rules.replace(b"# max_proposals = 1", b"max_proposals = 2"))
        remove = partial(subprocess.run, ["rm", "-r", ward.dir / "memory/old"], capture_output=True)
        costs[name].append(_cost(ward, remove))
        (proposal,) = ward.client.proposals()
        assert proposal.files == sizes[name], proposal
        ward.client.reject(proposal)
    yield _in_proportion(f"`rm -r` of {sizes['large']:,} kept notes", costs)


def apply(places):
    """Each pull brings one commit, which changes a guarded file and a free one."""
    count = places.sized(20_000, 1000)
    kinds = {"none": (0, False), "ignored": (count, False), "tracked": (count, True)}

    def clone(name, folder):
        files, is_tracked = kinds[name]
        free = {f"src/{n % 200}/{n}.js": text(5000, n % 100) + b"%d" % n for n in range(files)}
        origin = places.scratch / f"origin-{name}"
        first = {"SOUL.md": "I am Wren.\n", "news": "", ".gitignore": "" if is_tracked else "src\n"}
        populate(origin, first | (free if is_tracked else {}))
        for step in (("init", "-q"), ("add", "."), ("commit", "-qm", "first"), ("repack", "-qd")):
            git(origin, *step)
        git(origin, "clone", "-q", "--no-local", origin, folder)
        populate(folder, {} if is_tracked else free)

    def commit(name):
        for file in ("SOUL.md", "news"):
            with (places.scratch / f"origin-{name}" / file).open("a") as out:
                out.write("More.\n")
        git(places.scratch / f"origin-{name}", "commit", "-qam", "more")

    def pull(ward):
        before = (ward.dir / "SOUL.md").read_text()
        ward.command("-C", ward.dir, "apply", "--yes", "--", "git", "pull", "-q", "--ff-only")
        assert (ward.dir / "SOUL.md").read_text() == f"{before}More.\n"

    wards = {name: places.ward(f"apply-{name}", partial(clone, name)) for name in kinds}
    taken = interleaved({name: partial(pull, it) for name, it in wards.items()}, 5, 1, commit)
    for name in ("ignored", "tracked"):
        what = f"`apply -- git pull` beside {count:,} free files, {name} by git"
        yield compared(what, {each: taken[each] for each in ("none", name)}, "none", 2, name)


ROWS = {row.__name__: row for row in (verify, backup, rm, apply, others)}


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmark.tenfold", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--quick", action="store_true", help="small sizes, to see that it runs")
    parser.add_argument("--dir", type=Path, help="keep the large wards there for next time")
    options = parser.parse_args()
    if unknown := set(options.rows) - ROWS.keys():
        parser.error(f"there is no row {min(unknown)}. Choose from {', '.join(ROWS)}")
    print(HEADER)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it unmounts
    with ExitStack() as stack:
        base = options.dir or stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp"))
        places = stack.enter_context(closing(Places(Path(base).resolve(), options.quick)))
        for name in options.rows or ROWS:
            for said in ROWS[name](places):
                print(said, flush=True)


if __name__ == "__main__":
    main()
