"""What a command can leave in its copy, and what can happen to the ward meanwhile."""

import os
import signal
import stat
import subprocess
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest
from inotify_simple import INotify, flags

from tests.cli.terminal import at_terminal
from tests.wards import SAMPLE
from wardfs.client import Refused
from wardfs.policy import load
from wardfs.sandbox import apply_copy
from wardfs.setup import offline
from wardfs.store.parcel import Delivery

BOTH = "echo new >> SOUL.md; echo new >> src/main.py"


def apply(ward, script, **options):
    return ward.wardfs("apply", "--yes", "--", "sh", "-ec", script, **options)


def is_untouched(ward):
    return {p: ward.read(p) for p in SAMPLE} == SAMPLE and not list(ward.record.state.glob("app*"))


@contextmanager
def packed(ward, script):
    """A request that is ready to sign, as at the question."""
    surfaces = [each.path for each in ward.client.status().surfaces]
    with apply_copy.opened(ward.record, load(ward.client.read("ward.toml"))) as bench:
        bench.fill(surfaces, lambda *_: None)
        assert ward.run("sh", "-ec", script, cwd=bench.copy).returncode == 0
        bench.pack()
        yield bench.sealed("test")


@pytest.fixture(scope="module")
def still(make_shared_ward):
    """For cases in which nothing may change."""
    return make_shared_ward()


@pytest.mark.parametrize(
    ("script", "status", "told"),
    [
        ("exit 7", 1, "ended with status 7"),
        ("kill -9 $$", 1, "was ended by a signal"),
        ("ln -sf SOUL.md ward.toml", 1, "removed ward.toml"),
        ("mkfifo memory/pipe.md", 1, "special file at memory/pipe.md"),
        ("mkdir .ward", 1, "cannot hold that name"),
        ("rm ward.toml", 1, "removed ward.toml"),
        ("echo [ >> ward.toml", 2, "ward.toml"),
        ("truncate -s 65M MEMORY.md", 1, "at most 64 MiB"),
        ("truncate -s 8T sparse", 1, "what the command wrote takes"),
    ],
)
def test_what_cannot_land_whole_does_not_land_at_all(still, script, status, told):
    assert told in apply(still, f"{BOTH}; {script}", expect=status).stderr
    assert is_untouched(still)


def test_nothing_runs_without_a_terminal_or_yes_or_without_the_key(still):
    done = still.wardfs("apply", "echo", "ran", "--yes", expect=2)
    assert "--yes" in done.stderr
    keyless = apply(still, "echo ran", env={"WARDFS_KEY": "/nowhere"}, expect=1)
    assert "Only the owner" in keyless.stderr
    assert done.stdout + keyless.stdout == ""
    assert "cannot be run" in still.wardfs("apply", "--yes", "--", "no-such", expect=1).stderr
    assert apply(still, "touch SOUL.md").stdout == "The command changed nothing.\n"


def test_at_a_terminal_only_a_yes_to_the_diff_commits(ward):
    def asked(script, *answers):
        return at_terminal(ward, "wardfs", "apply", "--", "sh", "-c", script, answers=answers)

    assert asked(BOTH, ("[y/N]", "n\n"))[0] == 1
    assert asked(BOTH, ("[y/N]", "\x03"))[0] != 0
    # cat says when it is ready: a shell can miss a Ctrl-C that comes between two commands.
    status, printed = asked(f"{BOTH}; echo go$? >/tmp/go; exec cat /tmp/go -", ("go0", "\x03"))
    assert (status, "Nothing was changed" in printed) == (1, True)
    until_typed = "bash -c 'until read -t 0; do sleep 0.02; done'"  # which it leaves unread
    assert asked(f"{BOTH}; echo go$?; {until_typed}", ("go0", "y\n"), ("[y/N]", "\n"))[0] == 1
    assert is_untouched(ward)
    status, printed = asked(r"printf '\033[2Jnew\n' >> SOUL.md", ("[y/N]", "y\n"))
    assert (status, r"+\x1b[2Jnew" in printed) == (0, True)
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"] + "\x1b[2Jnew\n"


def test_the_copy_of_a_killed_run_goes_with_the_next(still):
    command = ["wardfs", "apply", "--yes", "--", "sh", "-c", f"{BOTH}; echo; exec sleep 60"]
    with subprocess.Popen(command, cwd=still.dir, env=still.env, stdout=subprocess.PIPE) as running:
        running.stdout.readline()
        running.send_signal(signal.SIGKILL)
        assert running.stdout.read() == b""  # the command has died with it
    assert not is_untouched(still)
    apply(still, "true")
    assert is_untouched(still)


def test_modes_symlinks_and_odd_names_come_back(ward):
    done = apply(
        ward,
        "chmod 4755 AGENTS.md src/main.py; ln -s /etc/passwd src/link; mkfifo src/pipe; "
        "mkdir -p src/ro/empty; echo x > src/ro/f; chmod 0 src/ro/f; chmod 555 src/ro; "
        "ln SOUL.md src/soul; echo x > \"memory/$(printf 'a\\377\\n b').md\"",
    )
    assert "src/link: nothing -> a symlink to /etc/passwd" in done.stdout
    assert "src/pipe is a special file" in done.stderr
    names = ("AGENTS.md", "src/main.py", "src/ro", "src/ro/f")
    modes = [stat.S_IMODE((ward.dir / name).stat().st_mode) for name in names]
    assert modes == [0o755, 0o755, 0o555, 0o400]
    assert (ward.dir / "src/link").readlink() == Path("/etc/passwd")
    assert sorted(os.listdir(ward.dir / "src")) == ["link", "main.py", "ro", "soul"]
    assert (ward.dir / "src/ro/empty").is_dir()
    assert ward.client.read("memory/a\udcff\n b.md") == b"x\n"
    assert ward.shell("echo more >> src/soul").returncode == 0
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"]
    assert apply(ward, "test -L src/link").stdout == "The command changed nothing.\n"


def test_files_and_folders_can_change_places(ward):
    ward.expected_errors = ("its vault file is behind",)
    assert is_untouched(ward)  # and so the kernel knows every name
    apply(
        ward,
        "rm -r skills/search src memory/today.md; echo a > skills/search; echo b > src; "
        "mkdir memory/today.md; echo c > memory/today.md/x.md",
    )
    assert ward.shell("cat skills/search src memory/today.md/x.md").stdout == "a\nb\nc\n"
    apply(ward, "rm src; mkdir src; echo d > src/x")
    assert ward.read("src/x") == "d\n"


def test_watchers_and_open_files_see_a_free_file_replaced(ward):
    with INotify() as watcher, (ward.dir / "src/main.py").open() as old:
        watcher.add_watch(ward.dir / "src", flags.CLOSE_WRITE)
        apply(ward, "echo longer than it was before > src/main.py; echo x > src/new")
        assert {event.name for event in watcher.read(5000)} == {"main.py", "new"}
        assert (ward.dir / "src/main.py").stat().st_size == 26
        assert ward.read("src/main.py") == "longer than it was before\n"
        assert old.read() == SAMPLE["src/main.py"]


def test_a_new_policy_shows_its_losses_and_sorts_the_commands_own_files(ward):
    (ward.dir / "src/gone.py").write_text("x")
    (ward.dir / "src/same.py").write_text("x")
    done = apply(
        ward,
        """sed -i 's|path = "skills/"|path = "src/"|' ward.toml; rm src/gone.py; """
        "echo new | tee src/main.py skills/search/SKILL.md",
    )
    assert done.stderr.count("from reviewed to free: skills/search/SKILL.md") == 1
    guarded = {each.path for each in ward.client.status().surfaces if "/" in each.path}
    assert guarded == {"memory/today.md", "src/main.py", "src/same.py"}
    assert ward.shell("cat src/* skills/*/*").stdout == "new\nxnew\n"
    assert ward.shell("/bin/echo x >> src/main.py").returncode


def test_a_snapped_file_stops_only_a_change_that_touches_it(ward):
    ward.is_damaged = True
    ward.client.snap("SOUL.md")
    assert "read-only" in apply(ward, BOTH, expect=1).stderr
    assert is_untouched(ward)
    apply(ward, "cp SOUL.md AGENTS.md")
    assert ward.read("AGENTS.md") == SAMPLE["SOUL.md"]


def test_the_copy_has_what_is_committed_and_not_what_was_put_in_the_vault(ward):
    ward.is_damaged = True
    (ward.vault / "SOUL.md").write_text("forged")
    (ward.vault / "memory/planted.md").write_text("forged")
    assert apply(ward, "cat SOUL.md; ls memory").stdout.startswith(SAMPLE["SOUL.md"] + "today.md\n")


def test_what_the_familiar_changed_meanwhile_is_never_overwritten(ward):
    for command, familiar, name in [
        ("echo a >> MEMORY.md", "echo b >> MEMORY.md", "MEMORY.md"),
        ("rm src/main.py", "echo b >> src/main.py", "src/main.py"),
        ("echo a > memory/n.md", "echo b > memory/n.md", "memory/n.md"),
        ("rm -r src; echo a > src", "echo b > src/late", "src/late"),
        ("echo a > src/new", "mv src lib; ln -s /tmp src", "src"),
    ]:
        with packed(ward, f"echo a >> SOUL.md; {command}") as request:
            assert ward.shell(familiar).returncode == 0
            with pytest.raises(Refused, match=f": {name} changed in the ward"):
                ward.client._order(request)
        assert ward.read("SOUL.md") == SAMPLE["SOUL.md"]
    with packed(ward, "echo a >> SOUL.md; rm -r lib") as request:
        ward.shell("echo c >> MEMORY.md; echo c > lib/later")
        ward.client._order(request)
    assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"] + "b\nc\n"
    assert os.listdir(ward.dir / "lib") == ["later"]


@pytest.mark.parametrize("name", ["0", "1", "plan.json"])
def test_the_signature_is_for_the_very_bytes_that_were_shown(still, name):
    with packed(still, BOTH) as request:
        with (still.record.state / request.box / "parcel" / name).open("a") as out:
            out.write(" ")
        with pytest.raises(Refused, match="no longer as it was shown"):
            still.client._order(request)
    assert is_untouched(still)


@pytest.mark.parametrize("step", ["owe", "_clear", "_put", "_seal"])
def test_after_a_crash_all_of_it_is_there_or_none(ward, step):
    with packed(ward, f"{BOTH}; rm BOOTSTRAP.md; mkdir lib") as request:
        ward.unmount()
        with mock.patch.object(Delivery, step, side_effect=SystemExit), pytest.raises(SystemExit):
            offline.exchange(ward.record, request, ward.client._signer(), None)
    ward.mount()
    landed = [ward.read(path).endswith("new\n") for path in ("SOUL.md", "src/main.py")]
    landed += [(ward.dir / "lib").is_dir(), not (ward.dir / "BOOTSTRAP.md").exists()]
    assert landed == [step != "owe"] * 4


def test_many_free_files_are_counted_and_a_token_stays_out_of_the_ledger(ward):
    done = apply(ward, "mkdir many; cd many; seq 300 | xargs touch # https://ida:token@host/")
    assert "many/  create  300" in done.stdout
    assert len(os.listdir(ward.dir / "many")) == 300
    assert ward.client.log()[-1].reason.endswith("https://...@host/'")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_root_runs_the_command_as_the_folders_owner(ward):
    ward.unmount()
    os.chown(ward.vault, 4242, 4242)
    ward.mount()
    done = apply(ward, "id -u | tee who NOTES.md; grep CapEff /proc/self/status")
    assert done.stdout.startswith("4242\nCapEff:\t0000000000000000\n")
    assert {(ward.dir / name).stat().st_uid for name in ("who", "NOTES.md")} == {4242}
