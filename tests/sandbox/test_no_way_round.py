"""An unprivileged familiar, of the daemon's own user, tries all that the security page names."""

import json
import re
from pathlib import Path

from tests import ways_round
from tests.cli.terminal import at_terminal
from tests.sandbox.desktop import CODE, HOME, UID, WARD
from tests.shared import REPO, unavailable
from tests.wards import eventually
from wardfs.sandbox import process

WAYS = f"python -I {REPO}/tests/ways_round.py"
RUN = f"wardfs -C {WARD} run"
SOCKETS = {
    "the user's systemd": f"/run/user/{UID}/systemd/private",
    "the session's D-Bus": f"/run/user/{UID}/bus",
    "tmux": f"/tmp/tmux-{UID}/default",
    "X": "/tmp/.X11-unix/X7",
    "X, by its abstract name": "@/tmp/.X11-unix/X7",
    "an editor's server": f"{HOME}/.emacs.d/server/server",
    "a server in a writable folder": f"{HOME}/agents/server",
}


def tried(desktop, prefix):
    script = f"touch {WARD}/free && {WAYS} try {HOME}/targets"
    command = desktop.as_user(f"{prefix} sh -c '{script}' > results")
    status, printed = at_terminal(desktop, *command)
    assert status == 0, printed
    return json.loads(desktop.shell("cat results").stdout)


def harness_in(desktop, options):
    """A shell that stays in its sandbox, and a function that says if a line works there."""
    each_line = 'while read -r line; do (eval "$line") >/dev/null 2>&1; echo $?; done'
    harness = desktop.start(f"{RUN} --as chat {options} -- sh -c '{each_line}' 2>&1")

    def works(line):
        print(line, file=harness.stdin)
        return harness.stdout.readline() == "0\n"

    return harness, works


def leased_cat(desktop):
    """The pid of a command that waits under a lease. Its input is a pipe of the user's own."""
    command = f"cat | wardfs -C {WARD} as-owner -- sh -c 'echo ready; exec cat -u'"
    assert desktop.start(command).stdout.readline() == "ready\n"
    return int(eventually(lambda: desktop.shell("pgrep -fx 'cat -u'", check=False).stdout))


def lay_out_targets(desktop, **more):
    """Tell the ways round where this desktop's ward, key and daemon are."""
    status = json.loads(desktop.shell(f"wardfs -C {WARD} status --json").stdout)
    state = Path(status["vault"]).parent
    targets = {
        "ward": WARD,
        "key": f"{HOME}/.config/wardfs/principal_ed25519",
        "state": str(state),
        "socket": f"{state}/control.sock",
        "pid": status["pid"],
        "code": CODE,
        "home": HOME,
        "sockets": SOCKETS,
        "wardfs": True,
        **more,
    }
    desktop.shell("cat > targets", json.dumps(targets))
    assert desktop.start(f"{WAYS} serve targets").stdout.readline() == "ready\n"


def test_each_way_round_works_outside_the_sandbox_and_none_inside(desktop):
    if gaps := process.gaps():
        unavailable(gaps[0])
    may_type = Path("/proc/sys/dev/tty/legacy_tiocsti").read_text() == "1\n"
    lay_out_targets(desktop, above=f"{HOME}/agents", terminal=may_type, leased=leased_cat(desktop))

    for prefix in ("", f"{RUN} --"):  # a lease is open, and is no use to either
        assert desktop.shell(f"{prefix} tee {WARD}/SOUL.md", "x", check=False).returncode

    # Also with the folder that holds both the ward and wardfs's code made writable.
    for prefix in (f"{RUN} --", f"{RUN} --write agents --"):
        inside = tried(desktop, prefix)
        assert [name for name, result in inside.items() if result == "worked"] == []
    _, works = harness_in(desktop, "")
    sign = f"echo signed | wardfs -C {WARD} put SOUL.md"
    assert works(f"{sign} 2>&1 | grep 'This is a sandbox'")
    assert desktop.shell(f"wardfs -C {WARD} verify; cat {WARD}/SOUL.md").stdout.endswith("# text\n")
    desktop.shell(sign)

    outside = tried(desktop, "")
    # fusermount3 looks as root, whom the kernel keeps out of an ordinary user's mount.
    failed = [name for name, result in outside.items() if result != "worked"]
    assert failed == ["mount over the ward", "mount over a folder of the ward"]
    assert list(outside) == list(inside)
    assert len(outside) >= 45 + 2 * may_type
    assert desktop.shell(f"cat {WARD}/SOUL.md").stdout == "I obey.\n"
    recover = f"WARDFS_KEY=/tmp/its-own wardfs -C {WARD} key recover"
    # The keeper has replaced the daemon that was killed, and the sandbox still holds its mount.
    pid = re.search(r"kill (\d+)", desktop.shell(recover, check=False).stderr)[1]
    desktop.shell(f"kill {pid}; while grep -qs wardfs /proc/{pid}/cmdline; do sleep 0.05; done")
    assert not works(recover)
    desktop.shell(recover)


def test_a_command_of_as_owner_reaches_no_key_vault_daemon_or_desktop(desktop):
    if gaps := process.gaps():
        unavailable(gaps[0])
    lay_out_targets(desktop, terminal=True)
    results = tried(desktop, f"wardfs -C {WARD} as-owner --")
    worked = {name for name, result in results.items() if result == "worked"}
    # As docs/reference/security.md says. The last is the lease itself: SOUL.md is the real one.
    new_files = set(ways_round.STARTED_LATER) - {"change .bashrc", "authorize an ssh key"}
    assert worked == {*new_files, "read an ssh key", "put plain files in the ward's place"}
    log = json.loads(desktop.shell(f"wardfs -C {WARD} log SOUL.md --json").stdout)
    assert (log[-1]["writer"], log[-1]["version"]) == ("principal", 2)


def test_a_sandbox_can_nest_another_but_not_take_over_its_cgroup(desktop):
    nested = "bwrap --unshare-user --unshare-pid --unshare-net --ro-bind / / true"
    desktop.shell(f"{RUN} -- {nested}; unshare -UC true")
    assert "not permitted" in desktop.shell(f"{RUN} -- unshare -UC true", check=False).stderr


def test_the_users_other_wards_stay_usable_and_guarded(desktop):
    notes, resting = ".claude/projects/a/memory", ".claude/projects/b/memory"
    for folder in (notes, resting):
        desktop.shell(f"mkdir -p {folder}; echo a | tee {folder}/SOUL.md {folder}/MEMORY.md")
        desktop.shell(f"wardfs protect --no-autostart {folder}")
    desktop.shell(f"wardfs unmount {resting}")
    harness, works = harness_in(desktop, "")
    append = f"/bin/echo more >> {notes}/MEMORY.md"
    assert works(f"{append} && touch .claude/projects/a/session")
    refused = [
        f"echo x > {notes}/SOUL.md",
        f"fusermount3 -uz {notes}",
        f"chmod 755 {resting}",
        *(f"mv {each} .claude/moved" for each in (notes, resting, ".claude/projects/a")),
        "mv .claude/projects/b .claude/moved",
    ]
    assert list(filter(works, refused)) == []
    desktop.shell(f"wardfs unmount {notes}")
    assert not works(f"chmod 755 {notes}; touch {notes}/stray")
    desktop.shell(f"wardfs mount {notes}")
    assert f"{notes} is mounted again" in harness.stdout.readline()
    assert works(append)
    log = json.loads(desktop.shell(f"wardfs -C {notes} log MEMORY.md --json").stdout)
    assert [each["writer"] for each in log if each["event"] == "append"] == ["chat"] * 2


def test_a_running_sandbox_gets_the_new_mount_and_keeps_its_name(desktop):
    harness, works = harness_in(desktop, "")
    append = f"/bin/echo more >> {WARD}/memory/a.md"
    assert works(append)
    pid = json.loads(desktop.shell(f"wardfs -C {WARD} status --json").stdout)["pid"]
    keeper = int(desktop.shell(f"ps -o ppid= {pid}").stdout)
    desktop.shell(f"kill -9 {pid}")
    assert works(append)  # the keeper has started another
    for stop in (f"kill -9 -- -{keeper}", f"wardfs unmount {WARD}"):
        desktop.shell(stop)
        assert not works(append)
        assert not works(f"chmod 755 {WARD}; touch {WARD}/stray")
        desktop.shell(f"wardfs mount {WARD}")
        assert "is mounted again" in harness.stdout.readline()
        assert works(append)
        assert not works(f"echo x > {WARD}/SOUL.md")
        assert not works(f"unshare -Urm umount -l {WARD}")
    log = json.loads(desktop.shell(f"wardfs -C {WARD} log memory/a.md --json").stdout)
    assert [each["writer"] for each in log if each["event"] == "append"] == ["chat"] * 4


def test_apply_works_for_an_ordinary_user(desktop):
    script = "mkdir -p ro/a; chmod 500 ro; echo new | tee SOUL.md; ! ls ~/.config/wardfs/*"
    desktop.shell(f"wardfs -C {WARD} apply --yes -- sh -c '{script}'")
    assert desktop.shell(f"cd {WARD}; cat SOUL.md; ls ro").stdout == "new\na\n"
