"""The benchmark runs. Its figures mean nothing at this size, so none is looked at."""

import sys

from tests.shared import REPO
from wardfs import mountpoint


def test_every_row_is_measured_and_is_in_the_docs(fuse, need, user):
    need("bindfs", "git")
    done = user.run(
        sys.executable, "-m", "tests.benchmark", "--quick", "--dir", user.base, cwd=REPO
    )
    assert (done.returncode, done.stderr) == (0, "")

    def targets(text):
        rows = (line.split(" | ") for line in text.splitlines())
        return [row[4] for row in rows if len(row) == 6]

    documented = targets((REPO / "docs/reference/performance.md").read_text())
    on_request = ("flat", "1/10", "1/2")
    assert targets(done.stdout) == [each for each in documented if each not in on_request]
    assert not [place for place, _ in mountpoint.mounts() if place.is_relative_to(user.base)]
