"""Large folders of free files are lent to the command, and the outcome is that of a copy."""

import os
import subprocess
from contextlib import contextmanager

import pytest

from tests.sandbox.desktop import WARD
from tests.sandbox.test_apply import apply
from tests.shared import lengthy, unavailable
from tests.wards import SAMPLE
from wardfs.client import Refused
from wardfs.policy import load
from wardfs.sandbox import apply_copy

LARGE = "x" * (3 << 20)
FILES = {
    **SAMPLE,
    **dict.fromkeys(("lib/large", ".git/large", "loose.bin"), LARGE),
    **{name: f"{name}\n" for name in ("lib/a", "lib/sub/b", "lib/sub/deep/c", "lib/pkg/AGENTS.md")},
    **dict.fromkeys((".git/config", ".git/hooks/post-merge", ".git/HEAD"), "git\n"),
}


@pytest.fixture(scope="module")
def large(make_shared_ward, need):
    need("bwrap")
    ward = make_shared_ward(FILES)
    assert ward.shell("ln -s a lib/link; mkfifo lib/pipe").returncode == 0
    with bench_of(ward, ["true"]) as bench:
        if bench.overlay is None:
            unavailable("bubblewrap cannot make an overlay here")
    return ward


@contextmanager
def bench_of(ward, lend_to):
    surfaces = [each.path for each in ward.client.status().surfaces if each.version]
    with apply_copy.opened(ward.record, load(ward.client.read("ward.toml"))) as bench:
        bench.fill(surfaces, lambda *_: None, lend_to)
        yield bench


def run_on(bench, script):
    """What the script prints, when it is run on the copy as `apply` would lay that out."""
    how = ["--bind", bench.copy]
    if bench.overlay:
        lower, upper, work = bench.overlay.layers
        how = ["--overlay-src", lower, "--overlay", upper, work]
    command = ["bwrap", "--dev-bind", "/", "/", *how, "/mnt", "--chdir", "/mnt", "sh", "-ec"]
    return subprocess.run([*command, script], check=True, capture_output=True, timeout=60).stdout


@pytest.mark.parametrize(
    "script",
    [
        "echo more >> lib/a; chmod 444 lib/sub/b; touch lib/sub/deep/c; ln -sf sub lib/link",
        "rm lib/a loose.bin; rm -r lib/sub; echo new >> lib/pkg/AGENTS.md",
        "rm -r lib .git src",
        "rm -r lib/sub; mkdir -p lib/sub/deep; echo lib/sub/b > lib/sub/b; chmod 0 lib/sub",
        "rm -r lib/sub lib/a; echo file > lib/sub; mkdir lib/a; echo x > lib/pipe",
        "mv lib/sub moved; mv lib/a src; ln lib/large also; mv -T skills/search lib/sub",
        "rm -r lib; ln -s src lib; rm .git/config; mv .git/hooks hooks",
    ],
)
def test_the_command_sees_and_leaves_what_it_would_on_a_copy(large, script):
    listing = "find . -printf '%p %y %m %l\\n' | sort"
    outcomes = []
    for lend_to in (["sh"], None):
        with bench_of(large, lend_to) as bench:
            assert ("lib/large" in bench.copied) == (lend_to is None)
            seen = run_on(bench, f"{listing}; {script}; {listing}")
            bench.pack()
            outcomes.append((seen, bench.steps))
    assert outcomes[0] == outcomes[1]
    assert outcomes[0][1]
    assert (large.vault / "lib/a").read_text() == "lib/a\n"


def test_a_lent_file_that_the_familiar_changes_too_is_never_overwritten(large):
    for command, familiar in [
        ("echo ours >> lib/mine", "echo theirs >> lib/mine"),
        ("rm lib/mine", "echo theirs >> lib/mine"),
        ("echo ours >> lib/mine", "rm lib/mine"),
    ]:
        large.shell("echo first > lib/mine")
        with bench_of(large, ["sh"]) as bench:
            run_on(bench, command)
            large.shell(familiar)
            with pytest.raises(Refused, match="lib/mine changed in the ward"):
                bench.pack()


def test_what_git_would_run_stays_as_it_was_at_the_start(large):
    with bench_of(large, ["git"]) as bench:
        assert ".git/large" in bench.overlay.lent
        assert ".git/hooks" not in bench.overlay.lent
        assert large.shell("echo late > .git/config").returncode == 0
        assert run_on(bench, "cat .git/config") == b"git\n"


def test_only_a_lent_folder_cannot_be_renamed_and_the_way_round_is_named(large):
    rename = ["perl", "-e", "rename($ARGV[0], 'renamed') or die $!"]
    hidden = ["perl", "-e", "rename('li'.'b/su'.'b', 'renamed') or die $!"]
    assert "add --copy" in large.wardfs("apply", "--yes", "--", *hidden, expect=1).stderr
    large.wardfs("apply", "--yes", "--copy", "--", *hidden)
    with bench_of(large, [*rename, "pkg"]) as bench:
        run_on(bench, "perl -e \"rename('lib/pkg', 'a') and rename('skills', 'b') or die\"")
    large.shell("mv renamed lib/sub")


def test_a_change_lands_with_none_of_the_overlays_marks_and_a_planted_file_is_not_seen(make_ward):
    ward = make_ward(FILES)
    ward.unmount()
    if os.geteuid() == 0:  # so that the command runs as another user
        subprocess.run(["chown", "-R", "4242:4242", ward.vault], check=True)
    (ward.vault / "lib/sub/AGENTS.md").write_text("planted")
    ward.mount()
    script = "cd -P li?; stat -fc %T .; ls su?; echo more >> a; chmod 444 a; echo new >> ../SOUL.md"
    printed = apply(ward, script).stdout
    assert printed.startswith("overlayfs\nb\ndeep\n")
    assert (ward.read("lib/a"), os.listxattr(ward.vault / "lib/a")) == ("lib/a\nmore\n", [])
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"] + "new\n"
    assert not list(ward.record.state.glob("app*"))


def test_where_no_overlay_can_be_made_all_is_copied(large, tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'Unknown option --overlay-src' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with bench_of(large, ["true"]) as bench:
        assert (bench.overlay, "lib/large" in bench.copied) == (None, True)


@lengthy
def test_an_ordinary_user_is_lent_folders_too(large, desktop):
    desktop.shell(f"cd {WARD}; mkdir -p lib/sub; head -c 3M /dev/zero > lib/a; echo b > lib/sub/b")
    script = "cd li?; stat -fc %T .; cd su?; echo more >> b; chmod 444 b; cd ..; rm a"
    done = desktop.shell(f"wardfs -C {WARD} apply --yes -- sh -ec 'cd {WARD}; {script}'")
    assert done.stdout.startswith("overlayfs\n")
    assert desktop.shell(f"cd {WARD}/lib; ls; cat sub/b").stdout == "sub\nb\nmore\n"
