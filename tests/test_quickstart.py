import os

from tests.shared import REPO
from wardfs import mountpoint


def test_the_tour_runs_to_its_end_and_leaves_nothing_behind(fuse, user):
    (scratch := user.base / "scratch files").mkdir()
    done = user.run(REPO / "mount/tour", env={"TMPDIR": str(scratch)})
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert "That was the tour" in done.stdout
    assert (os.listdir(scratch), user.home.exists()) == ([], False)
    assert not any(place.is_relative_to(scratch) for place, _ in mountpoint.mounts())


def test_where_packages_cannot_be_installed_the_missing_ones_are_named(user):
    script = 'source "$0"; PATH=/nowhere; sh() { /bin/sh "$@"; }; need here:true gone:false'
    done = user.run("bash", "-c", script, REPO / "mount/setup.sh")
    assert (done.returncode, done.stderr.endswith("run this again: gone\n")) == (1, True)
