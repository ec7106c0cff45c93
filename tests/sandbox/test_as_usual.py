"""The terminal, the network, signals and the exit status are as without a sandbox."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.cli.terminal import at_terminal
from tests.wards import PATIENCE


@pytest.fixture(scope="module")
def ward(make_shared_ward):
    return make_shared_ward()


def run(ward, script, *options, **more):
    return ward.wardfs("run", *options, "--", "sh", "-c", script, **more)


@contextmanager
def started(ward, script):
    command = ["wardfs", "run", "--", "bash", "-c", script]
    with subprocess.Popen(command, cwd=ward.dir, env=ward.env, stdout=subprocess.PIPE) as running:
        try:
            assert running.stdout.readline() == b"up\n"
            yield running
        finally:
            running.kill()


def test_streams_arguments_folder_and_exit_status(ward):
    script = 'cat; pwd; printf "[%s]" "$@" >&2; exit 42'
    done = ward.wardfs("run", "sh", "-c", script, "sh", "--as", "a b", input="in\n", expect=42)
    assert (done.stdout, done.stderr) == (f"in\n{ward.dir}\n", "[--as][a b]")
    run(ward, "kill -TERM $$", expect=-signal.SIGTERM)
    assert "cannot be run" in ward.wardfs("run", "no-such-program", expect=127).stderr
    masks = "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd"
    assert run(ward, masks).stdout == ward.run("sh", "-c", masks).stdout


def test_the_network_is_the_machines(ward):
    with socket.create_server(("127.0.0.1", 0)) as server:
        client = f"import socket; socket.create_connection({server.getsockname()}).send(b'hi')"
        ward.wardfs("run", sys.executable, "-c", client)
        with server.accept()[0] as link:
            assert link.recv(2) == b"hi"


def test_signals_reach_the_command_and_it_decides(ward):
    script = "for s in INT HUP USR1; do trap \"echo $s\" $s; done; trap 'exit 9' TERM; echo up; "
    with started(ward, script + "while :; do sleep 0.05; done") as running:
        for name in ("INT", "HUP", "USR1"):
            running.send_signal(signal.Signals[f"SIG{name}"])
            assert running.stdout.readline().decode() == f"{name}\n"
        running.terminate()
        assert running.wait(PATIENCE) == 9


def test_nothing_outlives_the_command_or_wardfs(ward):
    assert run(ward, "setsid sleep 600 & echo left").stdout == "left\n"
    with started(ward, "setsid sleep 600 & echo up; wait") as running:
        running.kill()
        assert running.stdout.read() == b""


def test_ctrl_c_comes_once_and_the_terminal_is_the_real_one(ward):
    script = (
        "import os, signal as s; s.pthread_sigmask(s.SIG_BLOCK, [2]); "
        "print(*os.get_terminal_size(os.open('/dev/tty', 0)), 'up'); s.sigwait([2]); "
        "print('again:', s.sigtimedwait([2], 0.5)); print(input().upper())"
    )
    answers = [("40 up\r\n", "\x03"), ("again: None\r\n", "typed\n")]
    status, printed = at_terminal(ward, "wardfs", "run", "python", "-c", script, answers=answers)
    assert (status, "200 40 up" in printed) == (0, True)
    assert printed.endswith("again: None\r\ntyped\r\nTYPED\r\n")


def test_job_control_works_round_it_and_in_it(ward):
    answers = [
        ("$ ", "wardfs run -- sh -c 'echo up$?; read x; echo got-$x'\n"),
        ("up0", "\x1a"),
        ("Stopped", "fg\nword\n"),
        ("got-word", "wardfs run -- env PS1='in''side> ' bash --norc\n"),
        ("inside> ", "sh -c 'echo on$?; exec sleep 60'\n"),
        ("on0", "\x03"),
        ("^C", "exit 5\n"),
        ("exit\r\n", "exit $(($? + 1))\n"),
    ]
    status, printed = at_terminal(ward, "env", "PS1=$ ", "bash", "--norc", answers=answers)
    assert status == 6, printed
    assert "no job control" not in printed


def test_a_new_home_has_a_cache_of_the_sandboxs_own(ward):
    """OpenClaw does not start without one."""
    ward.wardfs("run", "--", "sh", "-c", "mkdir ~/.cache/mine", env={"XDG_CACHE_HOME": ""})
    assert list((ward.base / "home/.cache").iterdir()) == []


def test_only_the_ward_the_harnesss_folder_and_what_is_named_can_be_changed(ward):
    project, claude = ward.base / "project", ward.base / "bin/claude"
    project.mkdir()
    claude.parent.mkdir()
    claude.write_text('#!/bin/sh\nfor f; do touch "$f" 2>/dev/null && echo "$f"; done; true\n')
    claude.chmod(0o755)
    home = ward.base / "home"
    homes = [home / ".claude", ward.base / "codex", home / ".gemini", home / ".claude.json"]
    for folder in homes[1:3]:
        folder.mkdir()
    env = {"CODEX_HOME": str(homes[1]), "COVEN_HOME": str(home)}
    places = [homes[3], *(each / "a" for each in (ward.dir, project, *homes[:3], home, ward.base))]
    done = ward.wardfs("run", "--write", "../project", "--", "env", claude, *places, env=env)
    assert done.stdout.split() == [str(each) for each in places[:-2]]
    assert [each for each in places if each.exists()] == places[:-2]
    assert f"{home} stays read-only" in done.stderr
    told = json.loads(ward.wardfs("run", "--json", "false", env=env).stdout)
    assert told["writable"] == [str(each) for each in (ward.dir, *homes)]


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (["--write", "~"], "are started from"),
        (["--write", "~/.config"], "are started from"),
        (["--write", "../state/wards"], "holds keys, a vault"),
        (["--write", "../missing"], "does not exist"),
        (["--write", ""], "an empty path"),
        (["--as", "Principal"], "keeps for itself"),
        (["--as", "a\x1b b"], "ASCII letters"),
    ],
)
def test_what_would_undo_the_sandbox_is_refused(ward, options, told):
    done = run(ward, "echo ran", *options, expect=2)
    assert (done.stdout, told in done.stderr) == ("", True)


def test_nothing_runs_without_bubblewrap_or_a_daemon(make_ward):
    ward = make_ward()
    bare = {"PATH": os.path.dirname(sys.executable)}
    assert "needs bubblewrap" in run(ward, "true", env=bare, expect=1).stderr
    ward.unmount()
    assert "is not mounted" in run(ward, "true", expect=3).stderr


def test_commands_inside_do_not_say_that_there_is_no_ward(ward):
    told = run(ward, "wardfs status; wardfs list; wardfs doctor", expect=1)
    assert (told.stdout, told.stderr.count("This is a sandbox")) == ("", 3)
