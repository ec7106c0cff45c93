import os

from tests.shared import REPO
from tests.wards import populate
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


def test_it_ends_by_offering_setup(user):
    """Its installing and its tour are stood in for, and `script` is the terminal."""
    stand_ins = {
        "mount/quickstart": (REPO / "mount/quickstart").read_text(),
        "mount/setup.sh": "checkout=$PWD venv=$PWD\nset_up() { :; }\nfuse_works() { :; }\n"
        'wardfs() { echo "ran $*"; }\n',
        "mount/tour": "#!/bin/sh\n",
    }
    populate(user.base, stand_ins)
    user.shell("chmod +x mount/*")
    for answer, runs in (("\n", True), ("n\n", False)):
        said = user.run("script", "-qec", "mount/quickstart", "/dev/null", input=answer).stdout
        assert ("See that plan now?" in said, "ran setup" in said) == (True, runs)
    done = user.run("mount/quickstart", "DIR")
    assert (done.stdout, done.stderr.endswith("wardfs setup\n")) == ("ran protect DIR\n", True)
